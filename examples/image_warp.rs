//! Warps a picture as OpenCV's `warpPerspective` does, with the warp written as a closure.

mod support;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use image::{DynamicImage, ImageBuffer};
use matx::imaging::{Border, Channel, Filter, Homography, Pixel, Sampler, Texture};
use matx::interop::image::{ImagePixel, from_image, to_image};
use matx::prelude::*;

fn warp<S: Sample<2>>(source: S, matrix: Homography) -> Result<Tensor<S::Pixel, 2>> {
    let (backward, [height, width]) = (matrix.backward()?, source.shape());
    let mut warped = Tensor::zeros([height, width])?;
    support::timed(&format!("warped {width}x{height}"), || {
        warped
            .assign(apply!(move |i, j| source.pixel(backward.at([i, j])), index(0), index(1)))
            .run()
    })?;
    Ok(warped)
}

/// Warps a picture. The output has the input's size and channels.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG file. Without it, a test picture is used
    input: Option<PathBuf>,
    /// An anticlockwise turn about the centre
    #[arg(long, value_name = "DEG", default_value = "30", allow_hyphen_values = true)]
    rotate: f64,
    /// The matrix from source to output pixels, whose centres are at whole numbers
    #[arg(long, value_name = "h11,...,h33", allow_hyphen_values = true, conflicts_with = "rotate", value_parser = parse_matrix)]
    homography: Option<Homography>,
    #[arg(long, default_value = "linear")]
    filter: FilterName,
    /// What lies outside. Constant is black, and reflect repeats the edge pixel
    #[arg(long, default_value = "constant")]
    border: BorderName,
    /// Sample through a hardware texture, whose linear weights have 8 bits
    #[arg(long)]
    texture: bool,
    #[arg(short, long, default_value = "warped.png")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum FilterName {
    Nearest,
    Linear,
    Cubic,
}

#[derive(Clone, Copy, ValueEnum)]
enum BorderName {
    Constant,
    Clamp,
    Wrap,
    Reflect,
}

fn parse_matrix(text: &str) -> Result<Homography> {
    let entries =
        text.split(',').map(|entry| entry.trim().parse()).collect::<Result<Vec<f64>, _>>()?;
    ensure!(entries.len() == 9, "it needs 9 numbers, not {}", entries.len());
    Ok(Homography(entries.as_chunks().0.try_into()?))
}

fn process<P>(picture: ImageBuffer<P, Vec<P::Subpixel>>, options: &Options) -> Result<()>
where
    P: ImagePixel<Element: Pixel>,
    DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
{
    let picture = from_image(Device::global()?, &picture)?;
    let matrix =
        options.homography.unwrap_or(Homography::rotation(options.rotate, picture.shape()));
    let filter = [Filter::Nearest, Filter::Linear, Filter::Cubic][options.filter as usize];
    let black = Border::Constant(Pixel::from_channels(|_| Channel::from_f32(0.0)));
    let border = [black, Border::Clamp, Border::Wrap, Border::Reflect][options.border as usize];
    let warped = match options.texture {
        true => warp(Texture::array(&picture, filter, border)?.sampler(), matrix)?,
        false => warp(Sampler::new(&picture, filter, border)?, matrix)?,
    };
    support::write_image(&options.output, to_image::<P>(&warped)?)
}

fn run(options: &Options) -> Result<()> {
    let picture = match &options.input {
        Some(path) => support::reading::read_image(path)?,
        None => support::test_picture([480, 640]).into(),
    };
    match picture {
        DynamicImage::ImageLuma8(picture) => process(picture, options),
        DynamicImage::ImageRgb8(picture) => process(picture, options),
        DynamicImage::ImageLumaA8(_) | DynamicImage::ImageRgba8(_) => {
            process(picture.into_rgba8(), options)
        }
        DynamicImage::ImageLuma16(picture) => process(picture, options),
        DynamicImage::ImageRgb16(picture) => process(picture, options),
        other => process(other.into_rgba16(), options),
    }
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
