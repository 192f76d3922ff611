//! Resizing, in which a position that should be whole is.

use core::array::from_fn;

use super::filter::LIMIT;
use super::resampled::resampled;
use super::{Pixel, Sample};
use crate::engine::speculate;
use crate::error::Result;
use crate::math::fma;
use crate::nodes::{Captured, gather, sized};
use crate::{Expr, Op, Operand, Rank, ensure};

/// Half of an output pixel, in source pixels, with 64 bits after the point and rounded up. Its
/// multiples err by under 2⁻³⁹, and one that is not whole is at least 2⁻²⁵ from being so.
#[derive(Clone, Copy)]
struct HalfStep([u32; 3]);

impl HalfStep {
    fn new(from: usize, to: usize) -> HalfStep {
        let step = ((from as u128) << 63).div_ceil(to.max(1) as u128);
        HalfStep([64, 32, 0].map(|shift| (step >> shift) as u32))
    }

    /// The source pixel under the centre of output pixel `index`, and how far across it that is.
    #[inline(always)]
    fn locate(self, index: i32) -> (f32, f32) {
        let ([whole, high, low], halves) = (self.0, (index as u32) << 1 | 1);
        let times = |part: u32| u64::from(halves).wrapping_mul(part.into());
        let fixed = times(high).wrapping_add(times(low) >> 32);
        let pixel = halves.wrapping_mul(whole).wrapping_add((fixed >> 32) as u32);
        (pixel as i32 as f32, (fixed as u32 >> 8) as i32 as f32)
    }
}

/// OpenCV's `resize`, for one to three axes: the outer edges of both arrays line up. Give the
/// sampler a [`Clamp`](super::Clamp) border to match OpenCV. To shrink without aliasing, give it the filter
/// [`Area`](super::Area).
///
/// ```
/// use matx::imaging::{Clamp, Linear, Sampler, resize};
/// use matx::prelude::*;
///
/// let ramp = Tensor::from_vec([2], vec![0u8, 100])?;
/// assert_eq!(resize(Sampler::new(&ramp, Linear, Clamp)?, [4])?.to_vec()?, [0, 25, 75, 100]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// From `from` pixels to `to`, the nearest to pixel `x` is `(2x + 1) * from / (2 * to)`, exactly.
///
/// # Errors
/// If an axis is longer than 2²⁴.
pub fn resize<S: Resize<[usize; N]>, const N: usize>(
    source: S,
    shape: [usize; N],
) -> Result<Expr<impl Op<Item = S::Resized, Rank = [usize; N]>>>
where
    [usize; N]: Rank,
{
    source.resized(shape)
}

/// What [`resize`] takes: any [`Sample`], or the sampler of an image with the filter [`Area`](super::Area).
pub trait Resize<R: Rank> {
    /// The type of the pixels.
    type Resized: Pixel;

    #[doc(hidden)]
    fn resized(self, shape: R) -> Result<Expr<impl Op<Item = Self::Resized, Rank = R>>>;
}

impl<S: Sample<N>, const N: usize> Resize<[usize; N]> for S
where
    [usize; N]: Rank,
{
    type Resized = S::Pixel;

    fn resized(
        self,
        shape: [usize; N],
    ) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; N]>>> {
        by_points(self, shape)
    }
}

fn by_points<S: Sample<N>, const N: usize>(
    source: S,
    shape: [usize; N],
) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; N]>>>
where
    [usize; N]: Rank,
{
    let from = source.shape();
    let steps: [HalfStep; N] = from_fn(|k| HalfStep::new(from[k], shape[k]));
    let scales: [[f32; 2]; N] = from_fn(|k| {
        let scale = from[k] as f64 / shape[k] as f64;
        [scale as f32, (scale - f64::from(scale as f32)) as f32]
    });
    let is_long = usize::from(from.iter().chain(&shape).any(|&len| len > LIMIT / 2));
    resampled(
        "resize",
        source,
        shape,
        #[inline(always)]
        move |index| {
            from_fn(|k| {
                let ((pixel, across), [high, low]) = (steps[k].locate(index[k]), scales[k]);
                if source.is_nearest() {
                    // A coordinate just short of halfway could round to it.
                    pixel
                } else if speculate(is_long, !0, 0) != 0 {
                    pixel + fma(across, 1.0 / 16_777_216.0, -0.5)
                } else {
                    // This is quicker, and as good where floats hold halves: the product has twice
                    // the digits that it is rounded to, so a whole position comes out whole.
                    let centre = index[k] as f32 + 0.5;
                    fma(centre, high, centre * low) - 0.5
                }
            })
        },
    )
}

/// Each of a list of boxes in an image, resized to one `[height, width]`, in one kernel.
///
/// A box is `[top, left, bottom, right]`, along the pixels' edges, so that the whole image is
/// `[0, 0, height, width]`. It may be fractional, flipped, or partly outside.
///
/// ```
/// use matx::imaging::{Clamp, Linear, Sampler, resize_crops};
/// use matx::prelude::*;
///
/// let picture = Tensor::from_vec([2, 2], vec![0u8, 10, 20, 30])?;
/// let boxes = Tensor::from_vec([2], vec![[1.0, 0.0, 2.0, 2.0], [0.0, 2.0, 2.0, 0.0]])?;
/// let crops = resize_crops(Sampler::new(&picture, Linear, Clamp)?, &boxes, [1, 2])?;
/// assert_eq!(crops.to_vec()?, [20, 30, 20, 10]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the boxes have no shape of their own, or a side is longer than 2²⁴.
pub fn resize_crops<S: Sample<2>, X: Operand<Item = [f32; 4], Shape = [usize; 1]>>(
    source: S,
    boxes: X,
    size @ [height, width]: [usize; 2],
) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; 3]>>> {
    ensure!(
        height.max(width) <= LIMIT,
        "cannot resize crops to {size:?}: the longest axis is {LIMIT}"
    );
    let ((boxes, [count]), parts) = (sized(boxes)?, size.map(|len| 1.0 / len as f32));
    Ok(gather(
        "resize_crops",
        (Captured(source), boxes),
        [count, height, width],
        #[inline(always)]
        move |(source, boxes), [number, row, column]| {
            let edges = boxes.eval([number]);
            let at = |k: usize, index: usize| {
                fma(index as i32 as f32 + 0.5, (edges[k + 2] - edges[k]) * parts[k], edges[k] - 0.5)
            };
            source.0.pixel([at(0, row), at(1, column)])
        },
    ))
}
