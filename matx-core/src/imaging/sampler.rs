//! Reading an array between and beyond its elements.

use super::axis::Axis;
use super::bytes::{blend_bytes, has_bytes};
use super::filter::{LIMIT, interpolate, split};
use super::{Border, Filter, Pixel};
use crate::engine::{Check, Lanes, Mode, on_gpu};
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

    /// Whether each point has the value of the nearest element.
    #[doc(hidden)]
    #[inline(always)]
    fn is_nearest(&self) -> bool {
        false
    }

    /// The value at a point, as floats in the pixels' own scale.
    fn sample(&self, at: [f32; N]) -> <Self::Pixel as Pixel>::Float;

    /// The value at a point, rounded to a pixel. For an 8-bit image, a [`Sampler`]'s linear filter
    /// works in integers: the result is within 0.53 of a level, and halves round up.
    #[inline(always)]
    fn pixel(&self, at: [f32; N]) -> Self::Pixel {
        Pixel::from_float(self.sample(at))
    }

    /// [`pixel`](Sample::pixel) at each of a run of points, given axis by axis, on the CPU. A run
    /// much like it will soon start at `ahead`.
    #[doc(hidden)]
    #[inline(always)]
    fn pixels<M: Mode>(
        &self,
        points: &[Lanes<f32, M>; N],
        _ahead: [f32; N],
    ) -> Lanes<Self::Pixel, M> {
        each_in_turn(self, points)
    }
}

#[inline(always)]
fn each_in_turn<S: Sample<N>, M: Mode, const N: usize>(
    source: &S,
    points: &[Lanes<f32, M>; N],
) -> Lanes<S::Pixel, M> {
    Lanes::from_fn(
        #[inline(always)]
        // SAFETY: the lanes are those of `M`.
        |lane| source.pixel(core::array::from_fn(|k| unsafe { points[k].get(lane) })),
    )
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
    pub(super) source: O,
    filter: F,
    border: B,
    axes: [Axis; N],
}

impl<O, F, B, const N: usize> Sampler<O, F, B, N>
where
    O: Op<Item: Pixel, Rank = [usize; N]>,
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

    /// The two pixels of an image from this position on, and the two below them.
    #[inline(always)]
    pub(super) fn corners(&self, top: i32, left: i32) -> [[O::Item; 2]; 2] {
        macro_rules! corner {
            ($i:literal, $j:literal) => {{
                let mut taps = [self.locate(N - 1, left.wrapping_add($j)); N];
                taps[0] = self.locate(0, top.wrapping_add($i));
                self.fetch(taps)
            }};
        }
        [[corner!(0, 0), corner!(0, 1)], [corner!(1, 0), corner!(1, 1)]]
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
    fn is_nearest(&self) -> bool {
        self.filter.into() == Filter::Nearest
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

    #[inline(always)]
    fn pixel(&self, at: [f32; N]) -> O::Item {
        if const { N != 2 || !has_bytes::<O::Item>() } || self.filter.into() != Filter::Linear {
            return Pixel::from_float(self.sample(at));
        }
        let ((top, down), (left, across)) = (split::<2>(at[0]), split::<2>(at[N - 1]));
        let corners = self.corners(top, left);
        match on_gpu() {
            true => blend_bytes::<_, true>(down, across, corners),
            false => blend_bytes::<_, false>(down, across, corners),
        }
    }

    #[inline(always)]
    fn pixels<M: Mode>(&self, points: &[Lanes<f32, M>; N], ahead: [f32; N]) -> Lanes<O::Item, M> {
        if const { N != 2 } || self.filter.into() != Filter::Linear {
            return each_in_turn(self, points);
        }
        self.linear_run(points, ahead)
    }
}
