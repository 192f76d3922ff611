//! The node of the warps: each element samples a source at one point.

use super::Sample;
use crate::engine::{Access, Binder, Check, Cursor, Lanes, Mode};
use crate::error::Result;
use crate::nodes::Gather;
use crate::{Op, Rank, Visitor};

/// `source` at the points of `points`.
#[derive(Clone, Copy)]
pub(super) struct Resampled<S, F, const N: usize> {
    pub source: S,
    pub points: Gather<(), [usize; N], F>,
}

impl<S: Sample<N>, F, const N: usize> Op for Resampled<S, F, N>
where
    F: Fn(&(), [usize; N]) -> [f32; N] + Copy + Send + Sync,
    [usize; N]: Rank,
{
    type Item = S::Pixel;
    type Rank = [usize; N];

    #[inline(always)]
    fn size(&self) -> [usize; N] {
        self.points.size()
    }

    #[inline(always)]
    fn eval(&self, index: [usize; N]) -> S::Pixel {
        self.source.pixel(self.points.eval(index))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        self.source.visit(visitor);
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.reads.textured |= S::IS_TEXTURE;
        self.points.bind(binder)?;
        binder.computed(self)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode>(&self, cursor: Cursor<R, M>) -> impl Fn(usize) -> S::Pixel {
        // SAFETY: the points are bound, and the caller asks only for lanes of `M`.
        unsafe {
            let (point, mut sampled) = (self.points.lanes(cursor), Lanes::<S::Pixel, M>::uninit());
            if const { matches!(M::ACCESS, Access::Host) } {
                sampled = self.source.pixels(&Lanes::from_fn(&point));
            }
            #[inline(always)]
            move |lane| {
                if const { matches!(M::ACCESS, Access::Host) } {
                    sampled.get(lane)
                } else {
                    self.source.pixel(point(lane))
                }
            }
        }
    }

    fn label(&self, check: Check) -> Option<&'static str> {
        self.points.label(check)
    }
}
