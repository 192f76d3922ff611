//! A camera frame to a network's input: convert, resize, normalise and reorder to planar `f16`.
//! It runs as one kernel and as four, and compares their results and times.

mod support;

use anyhow::{Result, ensure};
use matx::f16;
use matx::imaging::{Clamp, ColorSpace, Linear, Sampler, nv12_to_rgb, resize, rgb_to_nv12};
use matx::interop::image::from_image;
use matx::prelude::*;

const FRAME: [usize; 2] = [2160, 3840];
const INPUT: [usize; 2] = [640, 640];

/// To the statistics of ImageNet.
fn normalise([r, g, b]: [u8; 3]) -> [f16; 3] {
    let scaled = |level: u8, mean: f32, deviation: f32| {
        f16::from_f32((f32::from(level) - mean) * (1.0 / deviation))
    };
    [scaled(r, 123.675, 58.395), scaled(g, 116.28, 57.12), scaled(b, 103.53, 57.375)]
}

fn to_planes(
    planar: &mut Tensor<f16, 3>,
    pixels: Expr<impl Op<Item = [f16; 3]>>,
) -> matx::Result<()> {
    let [mut red, mut green, mut blue] = planar.view_mut().unstack()?;
    (&mut red, &mut green, &mut blue).assign(apply!(|[r, g, b]: [f16; 3]| (r, g, b), pixels)).run()
}

fn run() -> Result<()> {
    let (picture, space) =
        (from_image(Device::global()?, &support::test_picture(FRAME))?, ColorSpace::default());
    let (y, uv) = rgb_to_nv12(&picture, space)?;
    let (y, uv) = (y.to_tensor()?, uv.to_tensor()?);

    // A GPU takes too little time over one frame to measure well.
    let frames = if y.device().is_gpu() { 100 } else { 1 };
    let mut fused = Tensor::zeros([3, INPUT[0], INPUT[1]])?;
    support::timed(&format!("{frames} frames in one kernel each"), || {
        (0..frames).try_for_each(|_| {
            let source = Sampler::new(nv12_to_rgb(&y, &uv, space)?, Linear, Clamp)?;
            to_planes(&mut fused, apply!(normalise, resize(source, INPUT)?))
        })
    })?;

    let (mut rgb, mut small) = (Tensor::zeros(FRAME)?, Tensor::zeros(INPUT)?);
    let (mut scaled, mut stepwise) = (Tensor::zeros(INPUT)?, Tensor::zeros(fused.shape())?);
    support::timed(&format!("{frames} frames in four kernels each"), || {
        (0..frames).try_for_each(|_| {
            rgb.assign(nv12_to_rgb(&y, &uv, space)?).run()?;
            small.assign(resize(Sampler::new(&rgb, Linear, Clamp)?, INPUT)?).run()?;
            scaled.assign(apply!(normalise, &small)).run()?;
            to_planes(&mut stepwise, scaled.view().expr())
        })
    })?;
    ensure!(fused.equals(&stepwise)?, "the results differ");
    println!("both give the same {fused:?}");
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::finish(run())
}
