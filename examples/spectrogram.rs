//! Draws the spectrogram of a WAV file or a `.npy`.

#[path = "support/decibels.rs"]
mod decibels;
mod support;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use hound::{SampleFormat, WavReader};
use matx::Complex;
use matx::fft::Sample;
use matx::npy::Reader;
use matx::prelude::*;
use matx::signal::{Segments, Sweep, chirp, spectrogram};

/// The widest picture. A column of it has the greatest power of its segments.
const MOST_COLUMNS: usize = 4096;

/// Time runs across the picture, and frequency up: from 0, or for complex samples from minus half of the rate.
#[derive(Parser)]
struct Options {
    /// A WAV file, or a .npy of [samples] or [samples, channels], real or complex. Without one, it makes two chirps
    input: Option<PathBuf>,
    /// The samples of a segment
    #[arg(long, default_value_t = 1024)]
    len: usize,
    /// From one segment to the next. Without it, that is a quarter of one
    #[arg(long)]
    hop: Option<usize>,
    /// From white to black
    #[arg(long, default_value_t = 90.0)]
    decibels: f32,
    #[arg(short, long, default_value = "spectrogram.png")]
    output: PathBuf,
}

/// Samples, with those of all channels for one time together.
enum Recording {
    Real(Vec<f32>),
    Complex(Vec<Complex<f32>>),
}

/// The samples of a file, and how many channels it has.
fn load(path: &Path) -> Result<(Recording, usize)> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        let mut wav = WavReader::open(path)?;
        let samples: Result<_, _> = match wav.spec().sample_format {
            SampleFormat::Float => wav.samples().collect(),
            SampleFormat::Int => {
                wav.samples::<i32>().map(|sample| sample.map(|level| level as f32)).collect()
            }
        };
        return Ok((
            Recording::Real(samples.context("it is truncated or damaged")?),
            wav.spec().channels.into(),
        ));
    }
    let file = Reader::open(path)?;
    let channels = match *file.shape() {
        [_] => 1,
        [samples, channels] if (1..=samples).contains(&channels) => channels,
        ref shape => bail!("shape {shape:?} is not [samples] or [samples, channels]"),
    };
    macro_rules! read {
        ($($type:ty: $kind:ident($convert:expr)),*) => {
            $(if file.holds::<$type>() {
                Recording::$kind(file.read_vec::<$type>()?.into_iter().map($convert).collect())
            } else)* {
                bail!("dtype {} is not u8, i16, i32, f32, f64 or complex", file.dtype())
            }
        };
    }
    let samples = read!(
        u8: Real(f32::from), i16: Real(f32::from), i32: Real(|level| level as f32), f32: Real(f32::from),
        f64: Real(f64::to_sample), Complex<f32>: Complex(Sample::to_sample), Complex<f64>: Complex(Sample::to_sample)
    );
    Ok((samples, channels))
}

/// One that rises in a line, and one that falls by octaves.
fn chirps() -> Result<(Recording, usize)> {
    let t = matx::arange(0.0, 200_000.0, 1.0)?;
    let both = chirp::<f32, _>(t, 0.0, 2e5, 0.5, Sweep::Linear)?
        + chirp::<f32, _>(t, 0.45, 2e5, 0.01, Sweep::Logarithmic)? * 0.1;
    Ok((Recording::Real(both.to_vec()?), 1))
}

/// The power of all channels together, as `[frequency, time]`.
fn power<T: Sample<Real = f32>>(
    samples: Vec<T>,
    channels: usize,
    options: &Options,
) -> Result<Tensor<f32, 2>> {
    let signals = Tensor::from_vec([samples.len() / channels, channels], samples)?;
    let segments = Segments::new(options.len, options.hop.unwrap_or(options.len.div_ceil(4)));
    let what = format!("{} samples in {channels} channels", signals.shape()[0]);
    let each = support::timed(&what, || spectrogram(signals.t(), segments)?.to_tensor())?;
    Ok(each.sum().axis(0).to_tensor()?)
}

fn run(options: &Options) -> Result<()> {
    ensure!(options.decibels > 0.0, "a picture cannot span {} decibels", options.decibels);
    let load = |path: &Path| load(path).with_context(|| format!("cannot read {}", path.display()));
    let (power, lowest) = match options.input.as_deref().map_or_else(chirps, load)? {
        (Recording::Real(samples), channels) => (power(samples, channels, options)?, 0),
        (Recording::Complex(samples), channels) => {
            (power(samples, channels, options)?, options.len.div_ceil(2))
        }
    };
    ensure!(power.sum().item()?.is_finite(), "some samples are not finite");
    let ([rows, segments], power) = (power.shape(), power.view());
    let group = segments.div_ceil(MOST_COLUMNS);
    support::check_size([rows, segments.div_ceil(group)])?;
    let shown = matx::from_fn([rows, segments.div_ceil(group)], move |[i, j]| {
        let frequency = (lowest + rows - 1 - i) % rows;
        (j * group..segments.min((j + 1) * group))
            .fold(0.0f32, |most, k| most.max(power[[frequency, k]]))
    });
    support::write_image(&options.output, decibels::draw(shown.cached(), options.decibels)?)
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
