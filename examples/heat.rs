//! Heat spreading through a plate whose edges let none out. Each step is one kernel, and many are one graph.

mod support;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use image::Rgb;
use matx::imaging::{Clamp, Pixel, stencil};
use matx::interop::image::{from_image, to_image};
use matx::prelude::*;

/// The most steps of a replay. An even number leaves each plate where it was, so one graph serves every replay.
const STEPS_A_REPLAY: usize = 50;

type Plate = Tensor<f32, 2>;

fn step(now: &mut Plate, next: &mut Plate) -> matx::Result<()> {
    let flow = stencil(&*now, Clamp, |[[_, n, _], [w, c, e], [_, s, _]]| n + w + e + s - 4.0 * c)?;
    next.assign(&*now + 0.2 * flow).run()?;
    std::mem::swap(now, next);
    Ok(())
}

/// Lets heat spread, and draws the temperatures from black through red to white.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG whose brightness is the first temperature. Without it, hot squares are used
    input: Option<PathBuf>,
    #[arg(long, value_name = "WxH", default_value = "1024x768", value_parser = support::parse_size, conflicts_with = "input")]
    size: [usize; 2],
    #[arg(long, default_value = "1000")]
    steps: usize,
    #[arg(short, long, default_value = "heat.png")]
    output: PathBuf,
}

fn run(options: &Options) -> Result<()> {
    let (device, side) = (Device::global()?, options.size[0].div_ceil(5));
    support::check_size(options.size)?;
    let plate: Plate = match &options.input {
        Some(path) => from_image(device, &support::reading::read_image(path)?.to_luma32f())?,
        None => matx::from_fn(options.size, move |[i, j]| (i / side % 2 * (j / side % 2)) as f32)
            .to_tensor()?,
    };
    let (shape, before) = (plate.shape(), plate.mean().item()?);
    // The first step on a GPU loads its kernel, which is not to be timed.
    step(&mut Tensor::zeros(shape)?, &mut Tensor::zeros(shape)?)?;
    let mut graph =
        device.record((plate, Tensor::zeros(shape)?, options.steps), |(now, next, left)| {
            let steps = STEPS_A_REPLAY.min(*left);
            *left -= steps;
            (0..steps).try_for_each(|_| step(now, next))
        })?;
    let start = device.event()?;
    while graph.state().2 > 0 {
        graph.replay()?;
    }
    let milliseconds = device.event()?.elapsed_since(&start)?.as_secs_f64() * 1e3;
    let (plate, ..) = graph.into_state();
    println!(
        "{} steps of {}x{} on {device} in {milliseconds:.3} ms",
        options.steps, shape[1], shape[0]
    );
    println!("the mean temperature went from {before:.4} to {:.4}", plate.mean().item()?);

    let colours = apply!(
        |heat| <[u8; 3]>::from_float([0.0, 1.0, 2.0].map(|k| 255.0 * (3.0 * heat - k))),
        &plate
    );
    support::write_image(&options.output, to_image::<Rgb<u8>>(&colours.to_tensor()?)?)
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
