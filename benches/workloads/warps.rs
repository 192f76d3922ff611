//! A turn of 10° about the centre with slight perspective, and a resize, sampled linearly and clamped.

use std::array::from_fn;
use std::fmt::Debug;

use anyhow::Result;
use matx::Tolerance;
use matx::imaging::{
    Channel, Clamp, Homography, Linear, Pixel, Sampler, Texture, resize, warp_perspective,
};
use matx::math::Close;
use matx::prelude::*;

use super::harness::{Workload, bits, filled};

/// From an output pixel to a source pixel.
fn backward([height, width]: [usize; 2]) -> [[f64; 3]; 3] {
    let ((sin, cos), x, y) =
        (10f64.to_radians().sin_cos(), width as f64 / 2.0, height as f64 / 2.0);
    let shift = |sign: f64| [[1.0, 0.0, sign * x], [0.0, 1.0, sign * y], [0.0, 0.0, 1.0]];
    let product = |a: [[f64; 3]; 3], b: [[f64; 3]; 3]| {
        from_fn(|i| from_fn(|j| (0..3).map(|k| a[i][k] * b[k][j]).sum()))
    };
    product(
        product(shift(1.0), [[cos, -sin, 0.0], [sin, cos, 0.0], [1e-5, 5e-6, 1.0]]),
        shift(-1.0),
    )
}

fn pixel<P: Pixel>(k: usize) -> P {
    P::from_channels(|channel| Channel::from_f32(bits(1, k).to_le_bytes()[channel].into()))
}

fn reference<P: Pixel>(shape @ [_, width]: [usize; 2], k: usize) -> P {
    let [x, y, w] = backward(shape)
        .map(|row| row[0] * (k % width) as f64 + row[1] * (k / width) as f64 + row[2]);
    sampled(shape, [y / w, x / w])
}

fn sampled<P: Pixel>([height, width]: [usize; 2], [y, x]: [f64; 2]) -> P {
    let taps = |at: f64, len: usize| {
        [0.0, 1.0].map(|d| {
            (
                (at.floor() + d).clamp(0.0, len as f64 - 1.0) as usize,
                1.0 - (at.floor() + d - at).abs(),
            )
        })
    };
    P::from_channels(|channel| {
        let value =
            |i: usize, j: usize| f64::from(pixel::<P>(i * width + j).channel(channel).to_f32());
        let row = |i| taps(x, width).map(|(j, weight)| weight * value(i, j)).iter().sum::<f64>();
        Channel::from_f32(
            taps(y, height).map(|(i, weight)| weight * row(i)).iter().sum::<f64>() as f32
        )
    })
}

pub fn exact<P: Pixel + Close + Debug>(shape: [usize; 2]) -> Result<Workload> {
    let (image, matrix) = (filled(shape, pixel::<P>)?, Homography(backward(shape)).inverse()?);
    // An `f32` coordinate is off by up to 0.002 here, and neighbours differ by up to 255.
    let expected = (Tolerance::new(0.0, 1.0), |k| reference(shape, k));
    Workload::checked(2 * size_of::<P>() * image.len(), shape, expected, move |out| {
        out.assign(warp_perspective(Sampler::new(&image, Linear, Clamp)?, matrix, shape)?).run()
    })
}

/// A resize from three quarters of each side.
pub fn enlarge<P: Pixel + Close + Debug>(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let from = shape.map(|len| len / 4 * 3);
    let image = filled(from, pixel::<P>)?;
    let point = |k: usize| [k / width, k % width].map(|at| (at as f64 + 0.5) * 0.75 - 0.5);
    let expected = (Tolerance::new(0.0, 1.0), |k| sampled(from, point(k)));
    Workload::checked(
        size_of::<P>() * (image.len() + height * width),
        shape,
        expected,
        move |out| out.assign(resize(Sampler::new(&image, Linear, Clamp)?, shape)?).run(),
    )
}

pub fn texture(shape: [usize; 2]) -> Result<Workload> {
    let texture = Texture::array(&filled(shape, pixel::<[u8; 4]>)?, Linear, Clamp)?;
    let (matrix, expected) = (
        Homography(backward(shape)).inverse()?,
        (Tolerance::new(0.0, 2.0), |k| reference(shape, k)),
    );
    Workload::checked(8 * shape[0] * shape[1], shape, expected, move |out| {
        out.assign(warp_perspective(texture.sampler(), matrix, shape)?).run()
    })
}
