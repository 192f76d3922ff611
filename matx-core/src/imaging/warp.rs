//! Lazy operators in which each output pixel samples the source at one point.

use super::resampled::resampled;
use super::{Homography, Sample, image};
use crate::error::Result;
use crate::nodes::Captured;
use crate::{Op, Operand, apply};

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

/// OpenCV's `remap`: each pixel shows the source at that pixel's `x` and `y`, which broadcast together.
pub fn remap<S, X, Y>(source: S, x: X, y: Y) -> image!(S::Pixel)
where
    S: Sample<2>,
    X: Operand<Item = f32, Shape = [usize; 2]>,
    Y: Operand<Item = f32, Shape = [usize; 2]>,
{
    let (x, y, source) = (x.node().expr(), y.node().expr(), Captured(source).expr());
    apply!(|x, y, source| source.pixel([y, x]), x, y, source)
}
