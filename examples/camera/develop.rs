//! The pipeline.

use matx::imaging::{
    Area, Bayer, Clamp, Linear, Mirror, Pixel, Sampler, bilateral_filter, convolve, demosaic,
    resize, undistort,
};
use matx::prelude::*;

/// What is known of the camera.
#[derive(Clone, Copy)]
pub struct Camera {
    pub pattern: Bayer,
    /// Those of its first two pixels, and of the two below them.
    pub gains: [f32; 4],
    /// The lens's radial distortion, at a focal length of the frame's width.
    pub k1: f64,
}

const SHARPEN: [[f32; 3]; 3] = [[-0.125; 3], [-0.125, 2.0, -0.125], [-0.125; 3]];

/// A mosaic as a picture of this size.
pub fn develop(
    raw: &Tensor<u8, 2>,
    Camera { pattern, gains, k1 }: Camera,
    size: [usize; 2],
) -> matx::Result<Expr<impl Op<Item = [u8; 3], Rank = [usize; 2]>>> {
    let balanced = apply!(
        move |level, i, j| {
            let [even, odd] = if i % 2 == 0 { [gains[0], gains[1]] } else { [gains[2], gains[3]] };
            u8::from_float(level.to_float() * if j % 2 == 0 { even } else { odd })
        },
        raw,
        index(0),
        index(1)
    );
    let rgb = demosaic(balanced, pattern, Linear)?;
    let calm = bilateral_filter(rgb, 5, 30.0, 2.0, Mirror)?;
    let [height, width] = raw.shape().map(|len| len as f64);
    let camera =
        [[width, 0.0, (width - 1.0) / 2.0], [0.0, width, (height - 1.0) / 2.0], [0.0, 0.0, 1.0]];
    let straight = undistort(Sampler::new(calm, Linear, Clamp)?, camera, &[k1, 0.0, 0.0, 0.0])?;
    let sharp = convolve(straight, SHARPEN, Mirror)?;
    Ok(resize(Sampler::new(sharp, Area, Clamp)?, size)?)
}
