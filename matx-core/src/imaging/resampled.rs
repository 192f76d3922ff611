//! The node of the warps: each element samples a source at one point.

use core::array::from_fn;

use super::Sample;
use super::filter::LIMIT;
use crate::engine::{Access, Binder, ByLane, Check, Cursor, Depth, Lanes, Mode, speculate};
use crate::error::Result;
use crate::{Expr, Op, Rank, Visitor, ensure};

/// How many rows ahead the CPU is told of what will be read.
const PREFETCH_ROWS: i32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Resampled<S, F, const N: usize> {
    name: &'static str,
    source: S,
    shape: [usize; N],
    point: F,
    /// All bits, or none for an axis that broadcasts.
    masks: [usize; N],
}

/// An array of this shape, which shows `source` at the point that `point` gives for each index.
pub(super) fn resampled<S: Sample<N>, F, const N: usize>(
    name: &'static str,
    source: S,
    shape: [usize; N],
    point: F,
) -> Result<Expr<Resampled<S, F, N>>>
where
    F: Fn([i32; N]) -> [f32; N] + Copy + Send + Sync,
{
    ensure!(
        shape.iter().all(|&len| len <= LIMIT),
        "cannot {name} to shape {shape:?}: the longest axis is {LIMIT}"
    );
    let masks = shape.map(|len| if len == 1 { 0 } else { !0 });
    Ok(Expr(Resampled { name, source, shape, point, masks }))
}

impl<S: Sample<N>, F: Fn([i32; N]) -> [f32; N], const N: usize> Resampled<S, F, N> {
    /// The pixels of a run on the CPU, from index `first` on.
    #[inline(always)]
    fn run<M: Mode>(&self, first: [i32; N]) -> Lanes<S::Pixel, M> {
        let mut points = from_fn(|_| Lanes::<f32, M>::uninit());
        for lane in 0..M::LANES {
            let mut index = first;
            index[N - 1] = first[N - 1].wrapping_add(lane as i32 & self.masks[N - 1] as i32);
            for (axis, coordinate) in points.iter_mut().zip((self.point)(index)) {
                // SAFETY: the lanes are those of `M`.
                unsafe { axis.slot(lane).write(coordinate) };
            }
        }
        let below = |k: usize| first[k].wrapping_add(if k + 2 == N { PREFETCH_ROWS } else { 0 });
        self.source.pixels(&points, (self.point)(from_fn(below)))
    }
}

impl<S: Sample<N>, F, const N: usize> Op for Resampled<S, F, N>
where
    F: Fn([i32; N]) -> [f32; N] + Copy + Send + Sync,
    [usize; N]: Rank,
{
    type Item = S::Pixel;
    type Rank = [usize; N];

    #[inline(always)]
    fn size(&self) -> [usize; N] {
        self.shape
    }

    #[inline(always)]
    fn eval(&self, index: [usize; N]) -> S::Pixel {
        self.source.pixel((self.point)(from_fn(|k| index[k] as i32)))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        self.source.visit(visitor);
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.reads.textured |= S::IS_TEXTURE;
        binder.computed(self)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = S::Pixel> {
        // Without the masks, neighbouring lanes share most of their arithmetic.
        let masks: [usize; N] = from_fn(|k| speculate(self.masks[k], !0, !0));
        let own = move |index: R| from_fn(|k| (index[R::N.wrapping_sub(N) + k] & masks[k]) as i32);
        let mut sampled = Lanes::<S::Pixel, M>::uninit();
        if const { matches!(M::ACCESS, Access::Host) } {
            sampled = self.run(own(cursor.index(0)));
        }
        #[inline(always)]
        move |lane| {
            if const { matches!(M::ACCESS, Access::Host) } {
                // SAFETY: the caller asks only for lanes of `M`.
                unsafe { sampled.get(lane) }
            } else {
                self.source.pixel((self.point)(own(cursor.index(lane))))
            }
        }
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(self.name)
    }
}
