//! A camera's whole path as one expression: from a raw Bayer mosaic through white balance, demosaicing, denoising,
//! undistortion and sharpening to a smaller picture.

mod develop;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};
use develop::{Camera, develop};
use image::{DynamicImage, GrayImage, Rgb};
use matx::imaging::Bayer;
use matx::interop::image::{from_image, to_image};
use matx::prelude::*;

/// Develops a raw frame, and prints its kernels and its time.
#[derive(Parser)]
struct Options {
    /// The mosaic, as a grey PNG. Without it, a 4K frame is made from a test picture
    input: Option<PathBuf>,
    /// The colours of its first two pixels, and of the two below them
    #[arg(long, default_value = "rggb", ignore_case = true)]
    pattern: Pattern,
    /// The gain of red
    #[arg(long, default_value = "1.8")]
    red: f32,
    /// The gain of blue
    #[arg(long, default_value = "1.5")]
    blue: f32,
    /// The lens's radial distortion, at a focal length of the frame's width
    #[arg(long, default_value = "-0.2", allow_hyphen_values = true)]
    k1: f64,
    /// That of the output. Without it, a third of the frame's
    #[arg(long, value_name = "WxH", value_parser = support::parse_size)]
    size: Option<[usize; 2]>,
    #[arg(short, long, default_value = "camera.png")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Pattern {
    Rggb,
    Grbg,
    Gbrg,
    Bggr,
}

impl Pattern {
    fn bayer(self) -> Bayer {
        [Bayer::Rggb, Bayer::Grbg, Bayer::Gbrg, Bayer::Bggr][self as usize]
    }

    /// Which of `[r, g, b]` each of the four pixels has.
    fn colours(self) -> [usize; 4] {
        [[0, 1, 1, 2], [1, 0, 2, 1], [1, 2, 0, 1], [2, 1, 1, 0]][self as usize]
    }
}

/// What a noisy sensor behind the lens would record of the test picture.
fn test_mosaic(options: &Options) -> GrayImage {
    let (picture, mut random) = (support::test_picture([720, 1280]), fastrand::Rng::with_seed(1));
    GrayImage::from_fn(3840, 2160, |x, y| {
        let (u, v) = ((f64::from(x) - 1919.5) / 3840.0, (f64::from(y) - 1079.5) / 3840.0);
        let scale = (0..4)
            .fold(1.0, |scale: f64, _| 1.0 / (1.0 + options.k1 * (u * u + v * v) * scale * scale));
        let seen =
            |at: f64, len: f64| (3840.0 * at * scale + len / 2.0).clamp(0.0, len - 1.0) as u32 / 3;
        let colour = options.pattern.colours()[(y % 2 * 2 + x % 2) as usize];
        let level = f32::from(picture[(seen(u, 3840.0), seen(v, 2160.0))][colour]);
        [(level / [options.red, 1.0, options.blue][colour] + 8.0 * random.f32() - 3.5) as u8].into()
    })
}

fn run(options: &Options) -> Result<()> {
    for gain in [options.red, options.blue] {
        ensure!(gain > 0.0 && gain.is_finite(), "a gain is a positive number, not {gain}");
    }
    let mosaic = match options.input.as_deref().map(support::reading::read_image).transpose()? {
        Some(picture) if is_grey(&picture) => picture.into_luma8(),
        Some(_) => bail!("a mosaic is grey, but this picture is in colour"),
        None => test_mosaic(options),
    };
    let raw = from_image(Device::global()?, &mosaic)?;
    let size = options.size.unwrap_or(raw.shape().map(|len| len.div_ceil(3)));
    support::check_size(size)?;
    let gains = options.pattern.colours().map(|colour| [options.red, 1.0, options.blue][colour]);
    let camera = Camera { pattern: options.pattern.bayer(), gains, k1: options.k1 };
    let mut picture = Tensor::zeros(size)?;
    println!("{}", picture.assign(develop(&raw, camera, size)?).describe()?);
    // A GPU takes too little time over one frame to measure well.
    let frames = if raw.device().is_gpu() { 100 } else { 1 };
    support::timed_each(
        &format!("a frame of {}x{}", mosaic.width(), mosaic.height()),
        frames,
        || picture.assign(develop(&raw, camera, size)?).run(),
    )?;
    support::write_image(&options.output, to_image::<Rgb<u8>>(&picture)?)
}

/// An editor may have saved it with three equal channels.
fn is_grey(picture: &DynamicImage) -> bool {
    picture.to_rgb8().pixels().all(|&Rgb([r, g, b])| r == g && g == b)
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
