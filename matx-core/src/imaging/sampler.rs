//! Reading an array between and beyond its elements.

use super::border::Axis;
use super::filter::{LIMIT, blend, interpolate, split};
use super::{Border, Filter, Pixel};
use crate::engine::{Check, Lanes, Mode, Strided};
use crate::error::Result;
use crate::nodes::{Inputs, sized};
use crate::{Op, Operand, Rank, Visitor, ensure};

/// Something with `N` axes that has a value at any point: a [`Sampler`], or a texture's.
///
/// Coordinates are in the order of the axes, so `[y, x]` for an image, and the centres of pixels are
/// at whole numbers. Any coordinate is safe: one beyond ±2²⁴ counts as that limit, and NaN as -2²⁴.
pub trait Sample<const N: usize>: Inputs {
    /// The type of the elements.
    type Pixel: Pixel;
    /// Whether it is a hardware texture. It only steers tuning.
    #[doc(hidden)]
    const IS_TEXTURE: bool = false;

    /// The length of each axis.
    fn shape(&self) -> [usize; N];

    /// The value at a point, as floats in the pixels' own scale.
    fn sample(&self, at: [f32; N]) -> <Self::Pixel as Pixel>::Float;

    /// The value at a point, rounded to a pixel.
    #[inline(always)]
    fn pixel(&self, at: [f32; N]) -> Self::Pixel {
        Pixel::from_float(self.sample(at))
    }

    /// [`pixel`](Sample::pixel) at each of a run of points, on the CPU.
    #[doc(hidden)]
    #[inline(always)]
    fn pixels<M: Mode>(&self, points: &Lanes<[f32; N], M>) -> Lanes<Self::Pixel, M> {
        points.map(
            #[inline(always)]
            |at| self.pixel(at),
        )
    }
}

/// Samples a tensor, a view or an expression. It is `Copy`, so a `move` closure can capture it.
///
/// ```
/// use matx::imaging::{Clamp, Linear, Sampler};
/// use matx::prelude::*;
///
/// let picture = Tensor::from_vec([1, 3], vec![0u8, 100, 200])?;
/// let source = Sampler::new(&picture, Linear, Clamp)?;
/// let mut shifted = Tensor::zeros([1, 3])?;
/// shifted.assign(apply_idx(move |[y, x]| source.pixel([y as f32, x as f32 + 0.25]))).run()?;
/// assert_eq!(shifted.to_vec()?, [25, 125, 200]);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Sampler<O, F, B, const N: usize> {
    source: O,
    filter: F,
    border: B,
    axes: [Axis; N],
}

impl<O, F, B, const N: usize> Sampler<O, F, B, N>
where
    O: Op<Item: Pixel, Rank = [usize; N]>,
    F: Into<Filter> + Copy + Send + Sync,
    B: Into<Border<O::Item>> + Copy + Send + Sync,
    [usize; N]: Rank,
{
    /// Samples `source`, which has one to three axes. An expression is evaluated at each tap.
    ///
    /// # Errors
    /// If an axis is empty, or longer than the 2²⁴ that an `f32` coordinate can address.
    pub fn new(
        source: impl Operand<Node = O, Shape = [usize; N]>,
        filter: F,
        border: B,
    ) -> Result<Self> {
        let (source, shape) = sized(source)?;
        ensure!(
            shape.iter().all(|len| (1..=LIMIT).contains(len)),
            "cannot sample shape {shape:?}: each axis needs 1 to {LIMIT} elements"
        );
        Ok(Sampler {
            source,
            filter,
            border,
            axes: shape.map(|len| Axis::new(len, &border.into())),
        })
    }

    #[inline(always)]
    pub(super) fn locate(&self, axis: usize, position: i32) -> (usize, bool) {
        self.axes[axis].locate(position, &self.border.into())
    }

    /// The pixel at what `locate` gave for each axis. It has no branch, so loads overlap.
    #[inline(always)]
    pub(super) fn fetch(&self, taps: [(usize, bool); N]) -> O::Item {
        let (mut index, mut inside) = ([0; N], true);
        for k in 0..N {
            (index[k], inside) = (taps[k].0, inside & taps[k].1);
        }
        // SAFETY: `locate` keeps to the source's own size.
        let pixel = unsafe { self.source.eval_inside(index, Check::NEW) };
        match self.border.into() {
            Border::Constant(fill) => core::hint::select_unpredictable(inside, pixel, fill),
            _ => pixel,
        }
    }
}

impl<O: Op, F: Copy + Send + Sync, B: Copy + Send + Sync, const N: usize> Inputs
    for Sampler<O, F, B, N>
{
    fn visit(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.source);
    }
}

impl<O, F, B, const N: usize> Sample<N> for Sampler<O, F, B, N>
where
    O: Op<Item: Pixel, Rank = [usize; N]>,
    F: Into<Filter> + Copy + Send + Sync,
    B: Into<Border<O::Item>> + Copy + Send + Sync,
    [usize; N]: Rank,
{
    type Pixel = O::Item;

    #[inline(always)]
    fn shape(&self) -> [usize; N] {
        self.source.size()
    }

    #[inline(always)]
    fn sample(&self, at: [f32; N]) -> <O::Item as Pixel>::Float {
        interpolate(
            self.filter.into(),
            at,
            #[inline(always)]
            |axis, position| self.locate(axis, position),
            #[inline(always)]
            |taps| self.fetch(taps),
        )
    }

    /// In one loop, the loads would keep the compiler from vectorising the arithmetic on either side
    /// of them. So for the usual case, each of the three stages has its own.
    #[inline(always)]
    fn pixels<M: Mode>(&self, points: &Lanes<[f32; N], M>) -> Lanes<O::Item, M> {
        if const { N != 2 } || self.filter.into() != Filter::Linear {
            return points.map(
                #[inline(always)]
                |at| self.pixel(at),
            );
        }
        macro_rules! each_lane {
            (|$lane:ident| $value:expr) => {
                Lanes::<_, M>::from_fn(
                    #[inline(always)]
                    // SAFETY: the lanes are those of `M`.
                    |$lane| unsafe { $value },
                )
            };
        }
        // A tap is its position, with the top bit set if that stands for a pixel outside.
        let has_fill = matches!(self.border.into(), Border::Constant(_));
        macro_rules! along {
            ($axis:expr) => {{
                let at = each_lane!(|lane| points.get(lane)[$axis]);
                let tap = |first: i32| {
                    let (position, inside) = self.locate($axis, first);
                    position as u32 | u32::from(!inside && has_fill) << 31
                };
                let first = each_lane!(|lane| split::<2>(at.get(lane)).0);
                let taps = [
                    each_lane!(|lane| tap(first.get(lane))),
                    each_lane!(|lane| tap(first.get(lane).wrapping_add(1))),
                ];
                (taps, each_lane!(|lane| split::<2>(at.get(lane)).1))
            }};
        }
        let ((rows, down), (columns, across)) = (along!(0), along!(N - 1));
        let mut corners =
            [[Lanes::<O::Item, M>::uninit(), Lanes::uninit()], [Lanes::uninit(), Lanes::uninit()]];
        for lane in 0..M::LANES {
            // Vectorising this loop would only add shuffles to the same loads.
            let lane = crate::marker!(pure "scalar", lane);
            for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let unpacked =
                    |tap: u32| ((tap & !(u32::from(has_fill) << 31)) as usize, tap >> 31 == 0);
                // SAFETY: the lanes are those of `M`.
                unsafe {
                    let mut taps = [unpacked(columns[j].get(lane)); N];
                    taps[0] = unpacked(rows[i].get(lane));
                    corners[i][j].slot(lane).write(self.fetch(taps));
                }
            }
        }
        each_lane!(|lane| Pixel::from_float(blend::<<O::Item as Pixel>::Float, _, 2>(
            down.get(lane),
            #[inline(always)]
            |i| {
                blend::<_, _, 2>(
                    across.get(lane),
                    #[inline(always)]
                    |j| Strided::<_, [usize; 0]>::read(corners[i as usize][j as usize].at(lane)),
                )
            }
        )))
    }
}
