//! Small filter kernels.

use super::filter::{add_tap, is_finite};
use super::{Border, Image, Nearest, Pixel, Sample, Sampler, image};
use crate::error::Result;
use crate::nodes::gather;

/// OpenCV's `filter2D`: each pixel is the weighted sum of those under the kernel, whose element
/// `[H / 2][W / 2]` lies on it. As there, the kernel is not mirrored, and integers saturate.
///
/// ```
/// use matx::imaging::{Clamp, convolve};
/// use matx::prelude::*;
///
/// let ramp = Tensor::from_vec([1, 4], vec![0.0f32, 1., 4., 9.])?;
/// assert_eq!(convolve(&ramp, [[-1.0, 0.0, 1.0]], Clamp)?.to_vec()?, [1., 4., 8., 5.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// It reads `H * W` pixels for each, so it suits kernels up to about 9×9.
///
/// # Errors
/// If an axis of the image is empty, or longer than 2²⁴.
pub fn convolve<P: Pixel, X: Image<P>, B, const H: usize, const W: usize>(
    image: X,
    kernel: [[f32; W]; H],
    border: B,
) -> Result<image!(P)>
where
    B: Into<Border<P>> + Copy + Send + Sync,
{
    let source = Sampler::new(image, Nearest, border)?;
    Ok(gather(
        "convolve",
        source,
        source.shape(),
        #[inline(always)]
        move |source, index| {
            let tap = |axis: usize, offset: usize, len: usize| {
                source.locate(axis, index[axis].wrapping_add(offset).wrapping_sub(len / 2) as i32)
            };
            let mut sum = P::Float::from_channels(|_| 0.0);
            for (i, row) in kernel.iter().enumerate() {
                for (j, &weight) in row.iter().enumerate() {
                    let value = source.fetch([tap(0, i, H), tap(1, j, W)]).to_float();
                    sum = Pixel::from_channels(|k| {
                        add_tap(
                            const { is_finite::<P>() },
                            sum.channel(k),
                            weight,
                            value.channel(k),
                        )
                    });
                }
            }
            P::from_float(sum)
        },
    ))
}
