//! Finds moving targets in a radar's echoes, and draws them on the map of range and Doppler.

mod chain;
#[path = "../support/decibels.rs"]
mod decibels;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chain::{C32, Radar};
use clap::Parser;
use image::Rgb;
use matx::Complex;
use matx::npy::Reader;
use matx::prelude::*;

/// Compresses the pulses, cancels what stands still, and finds the peaks of the Doppler spectra.
#[derive(Parser)]
struct Options {
    /// Complex echoes, as [channels, pulses, samples] or [pulses, samples]. Without them, it makes a scene
    input: Option<PathBuf>,
    /// The complex samples of the pulse that was sent. Without them, it is a chirp of 256
    #[arg(long, value_name = "FILE")]
    pulse: Option<PathBuf>,
    /// Range runs across it, and Doppler down from 0
    #[arg(short, long, default_value = "radar.png")]
    output: PathBuf,
}

/// An array of up to three axes, with ones before a shorter shape.
fn load(path: &Path) -> Result<Tensor<C32, 3>> {
    let (file, device) = (Reader::open(path)?, Device::global()?);
    let own = file.shape().to_vec();
    ensure!(own.len() <= 3, "{} has shape {own:?}, which is over three axes", path.display());
    let shape = std::array::from_fn(|k| (k + own.len()).checked_sub(3).map_or(1, |k| own[k]));
    let samples = match file.holds::<Complex<f64>>() {
        true => file
            .read_vec::<Complex<f64>>()?
            .iter()
            .map(|z| C32::new(z.re as f32, z.im as f32))
            .collect(),
        false => file.read_vec()?,
    };
    Ok(Tensor::from_vec_on(device, shape, samples)?)
}

fn run(options: &Options) -> Result<()> {
    let pulse = match &options.pulse {
        Some(path) => load(path)?.flatten()?.to_tensor()?,
        None => chain::pulse(256)?,
    };
    let echoes =
        options.input.as_deref().map_or_else(|| Ok(chain::scene([2, 64, 1024], &pulse)?), load)?;
    let shape @ [channels, pulses, samples] = echoes.shape();
    ensure!(
        channels > 0 && pulses >= 3,
        "echoes of shape {shape:?} do not have the three pulses of a canceller"
    );
    ensure!(
        (1..=samples).contains(&pulse.len()),
        "echoes of {samples} samples cannot hold a pulse of {}",
        pulse.len()
    );
    support::check_size([pulses, samples])?;
    let radar = Radar::new(&pulse, samples)?;
    let (power, targets) =
        support::timed(&format!("echoes of {shape:?}"), || radar.process(&echoes))?;
    ensure!(power.sum().item()?.is_finite(), "some echoes are not finite");

    let mut picture = decibels::draw(power.max().axis(0), 50.0)?;
    let (cells, mut found) = (targets.nonzero()?.t().to_vec()?, BTreeMap::new());
    cells
        .chunks(3)
        .for_each(|cell| *found.entry([cell[1] as usize, cell[2] as usize]).or_insert(0) += 1);
    for ([doppler, range], count) in &found {
        println!("a target at range {range}, Doppler {doppler}, in {count} of {channels} channels");
    }
    if options.input.is_none() {
        let planted = chain::planted(shape, pulse.len());
        ensure!(
            found == BTreeMap::from(planted.map(|cell| (cell, channels))),
            "those are not the planted {planted:?}"
        );
        println!("those are the {} that were planted", planted.len());
    }
    for [i, j] in found.into_keys().map(|cell| cell.map(|k| k as i64)) {
        let frame = (-5..=5).flat_map(|k| [[k, -5], [k, 5], [-5, k], [5, k]]);
        for [x, y] in frame.map(|[x, y]| [(j + x) as u32, (i + y) as u32]) {
            picture
                .get_pixel_mut_checked(x, y)
                .into_iter()
                .for_each(|pixel| *pixel = Rgb([0, 255, 0]));
        }
    }
    support::write_image(&options.output, picture)
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
