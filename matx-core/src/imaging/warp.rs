//! Lazy operators in which each output pixel samples the source at one point.

use super::resampled::resampled;
use super::{Homography, Sample, image};
use crate::error::Result;
use crate::math::fma;
use crate::{Expr, Op, Operand, Rank, apply};

/// OpenCV's `warpPerspective`: `matrix` maps the source onto an output of this `[height, width]`.
///
/// ```
/// use matx::imaging::{Constant, Homography, Linear, Sampler, warp_perspective};
/// use matx::prelude::*;
///
/// let picture = Tensor::from_vec([2, 2], vec![1u8, 2, 3, 4])?;
/// let source = Sampler::new(&picture, Linear, Constant(0))?;
/// let turned = warp_perspective(source, Homography::rotation(90.0, [2, 2]), [2, 2])?;
/// assert_eq!(turned.to_vec()?, [2, 4, 1, 3]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the matrix is singular, or an axis is longer than 2²⁴.
pub fn warp_perspective<S: Sample<2>>(
    source: S,
    matrix: Homography,
    shape: [usize; 2],
) -> Result<image!(S::Pixel)> {
    let backward = matrix.backward()?;
    resampled(
        "warp_perspective",
        source,
        shape,
        #[inline(always)]
        move |index| backward.perspective(index),
    )
}

/// OpenCV's `warpAffine`: `matrix` is the first two rows of a [`Homography`].
///
/// # Errors
/// If the matrix is singular, or an axis is longer than 2²⁴.
pub fn warp_affine<S: Sample<2>>(
    source: S,
    matrix: [[f64; 3]; 2],
    shape: [usize; 2],
) -> Result<image!(S::Pixel)> {
    let backward = Homography([matrix[0], matrix[1], [0.0, 0.0, 1.0]]).backward()?;
    resampled(
        "warp_affine",
        source,
        shape,
        #[inline(always)]
        move |index| backward.affine(index),
    )
}

/// OpenCV's `resize`, for one to three axes: the outer edges of both arrays line up. Give the
/// sampler a [`Clamp`](super::Clamp) border to match OpenCV. Shrinking does not blur first.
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
/// # Errors
/// If an axis is longer than 2²⁴.
pub fn resize<S: Sample<N>, const N: usize>(
    source: S,
    shape: [usize; N],
) -> Result<Expr<impl Op<Item = S::Pixel, Rank = [usize; N]>>>
where
    [usize; N]: Rank,
{
    let scales: [f32; N] =
        core::array::from_fn(|k| (source.shape()[k] as f64 / shape[k] as f64) as f32);
    resampled(
        "resize",
        source,
        shape,
        #[inline(always)]
        move |index| core::array::from_fn(|k| fma(index[k] as f32 + 0.5, scales[k], -0.5)),
    )
}

/// OpenCV's `remap`: each pixel shows the source at that pixel's `x` and `y`, which broadcast together.
pub fn remap<S, X, Y>(source: S, x: X, y: Y) -> image!(S::Pixel)
where
    S: Sample<2>,
    X: Operand<Item = f32, Shape = [usize; 2]>,
    Y: Operand<Item = f32, Shape = [usize; 2]>,
{
    apply!(move |x, y| source.pixel([y, x]), x.node().expr(), y.node().expr())
}
