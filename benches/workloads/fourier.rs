//! Fourier transforms, and the signal processing that is built on them.

#[path = "../../examples/radar/chain.rs"]
mod chain;

use std::f64::consts::TAU;

use anyhow::Result;
use matx::Complex;
use matx::fft::{self, Precision, Sample, fft, ifft, irfft, rfft};
use matx::prelude::*;
use matx::signal::{Mode, convolve};

use super::harness::{Workload, filled, unit};

type C32 = Complex<f32>;

fn point(seed: u64, k: usize) -> Complex<f64> {
    Complex::new(f64::from(unit(seed, k)) - 0.5, f64::from(unit(seed + 1, k)) - 0.5)
}

fn noise<T: Sample, const N: usize>(shape: [usize; N], seed: u64) -> Result<Tensor<T, N>>
where
    [usize; N]: matx::Rank,
{
    filled(shape, move |k| T::from_complex(point(seed, k)))
}

/// Frequency `k` of `len` points, by its definition.
fn frequency(len: usize, k: usize, point: impl Fn(usize) -> Complex<f64>) -> Complex<f64> {
    (0..len).map(|j| point(j) * Complex::cis(-TAU * (j * k % len) as f64 / len as f64)).sum()
}

/// Runs `job` once into a new tensor, and checks a few of its elements, which are about as large as `scale`.
fn checked<T: Sample>(
    (bytes, shape): (usize, [usize; 2]),
    (scale, expected): (f64, impl Fn([usize; 2]) -> Complex<f64>),
    job: impl Fn(&mut Tensor<T, 2>) -> matx::Result<()> + 'static,
) -> Result<Workload> {
    let mut output = Tensor::<T, 2>::zeros(shape)?;
    job(&mut output)?;
    for [i, j] in [[0, 1], [shape[0] / 3, shape[1] / 2], [shape[0] - 1, shape[1] - 1]] {
        let (found, expected) =
            (output.slice(s![i, j])?.item()?.to_complex::<f64>(), expected([i, j]));
        anyhow::ensure!(
            (found - expected).norm() < 1e-5 * scale,
            "[{i}, {j}] is {found}, not {expected}"
        );
    }
    Ok(Workload { bytes, run: Box::new(move || job(&mut output)) })
}

/// The shape of about so many items, in lines of `len` along an axis.
fn lines(items: usize, len: usize, axis: usize) -> [usize; 2] {
    if axis == 1 { [items / len, len] } else { [len, items / len] }
}

pub fn complex<T: Precision>(points: usize, len: usize, axis: usize) -> Result<Workload> {
    let shape = lines(points, len, axis);
    let x = noise::<Complex<T>, 2>(shape, 1)?;
    let expected = |at: [usize; 2]| {
        let position = |j| if axis == 1 { at[0] * len + j } else { j * shape[1] + at[1] };
        frequency(len, at[axis], |j| point(1, position(j)))
    };
    let size = (2 * x.len() * size_of::<Complex<T>>(), shape);
    checked(size, ((len as f64).sqrt(), expected), move |out| out.assign(fft(&x, axis)?).run())
}

pub fn real(items: usize, len: usize) -> Result<Workload> {
    let x = noise::<f32, 2>(lines(items, len, 1), 1)?;
    let expected = |[i, k]: [usize; 2]| frequency(len, k, |j| point(1, i * len + j).re.into());
    let size = (8 * x.len(), [items / len, len / 2 + 1]);
    checked(size, ((len as f64).sqrt(), expected), move |out| out.assign(rfft(&x, -1)?).run())
}

pub fn real_inverse(items: usize, len: usize) -> Result<Workload> {
    let shape = lines(items, len, 1);
    let spectra = rfft(&noise::<f32, 2>(shape, 1)?, -1)?.to_tensor()?;
    let expected = |[i, j]: [usize; 2]| point(1, i * len + j).re.into();
    checked((8 * shape[0] * len, shape), (1.0, expected), move |out| {
        out.assign(irfft(&spectra, (-1, len))?).run()
    })
}

pub fn plane(side: usize) -> Result<Workload> {
    let x = noise::<C32, 2>([side; 2], 1)?;
    let expected = |[k, l]: [usize; 2]| {
        let turns = Vec::from_iter(
            (0..side).map(|j| Complex::cis(-TAU * (j * l % side) as f64 / side as f64)),
        );
        frequency(side, k, |i| (0..side).map(|j| point(1, i * side + j) * turns[j]).sum())
    };
    checked((16 * x.len(), [side; 2]), (side as f64, expected), move |out| {
        out.assign(fft::fft2(&x)?).run()
    })
}

/// The filter is that of two taps, so that a result is easy to check.
fn two_taps<T: Sample>(len: usize) -> Result<Tensor<T, 1>> {
    filled([len], |k| T::from_complex(Complex::from([1.0, 0.0, -0.5, 0.0][k.min(3)])))
}

pub fn pulse_compression(points: usize, len: usize) -> Result<Workload> {
    let (x, window) = (noise::<C32, 2>(lines(points, len, 1), 1)?, noise::<f32, 1>([len], 3)?);
    let filter = fft(&two_taps::<C32>(len)?, 0)?.to_tensor()?;
    let windowed = |i: usize, j: usize| point(1, i * len + j) * point(3, j).re;
    let expected = |[i, j]: [usize; 2]| windowed(i, j) - 0.5 * windowed(i, (j + len - 2) % len);
    checked((16 * x.len(), x.shape()), (1.0, expected), move |out| {
        out.assign(ifft(fft(&x * &window, -1)? * &filter, -1)?).run()
    })
}

pub fn real_filter(items: usize, len: usize) -> Result<Workload> {
    let x = noise::<f32, 2>(lines(items, len, 1), 1)?;
    let filter = rfft(&two_taps::<f32>(len)?, 0)?.to_tensor()?;
    let expected = |[i, j]: [usize; 2]| {
        (point(1, i * len + j) - 0.5 * point(1, i * len + (j + len - 2) % len)).re.into()
    };
    checked((8 * x.len(), x.shape()), (1.0, expected), move |out| {
        out.assign(irfft(rfft(&x, -1)? * &filter, -1)?).run()
    })
}

pub fn spectrogram(samples: usize, len: usize, hop: usize) -> Result<Workload> {
    let (signal, shape) =
        (noise::<f32, 1>([samples], 1)?, [(samples - len) / hop + 1, len / 2 + 1]);
    let hann = |j: usize| 0.5 - 0.5 * (TAU * j as f64 / (len - 1) as f64).cos();
    let expected = |[i, k]: [usize; 2]| {
        frequency(len, k, |j| (point(1, i * hop + j).re * hann(j)).into()).norm_sqr().into()
    };
    checked((4 * (samples + shape[0] * shape[1]), shape), (len as f64, expected), move |out| {
        out.assign(rfft(signal.windows(0, len, hop)? * matx::hann::<f32>(len), -1)?.norm_sqr())
            .run()
    })
}

pub fn fir<T: Sample<Real = f32>>(samples: usize, len: usize) -> Result<Workload> {
    let (x, taps) = (noise::<T, 1>([samples], 1)?, noise::<f32, 1>([len], 3)?);
    let (bytes, run) = (2 * samples * size_of::<T>(), move || convolve(&x, &taps, Mode::Same));
    for k in [len, samples / 3, samples - len] {
        let term = |j: usize| {
            T::from_complex(point(1, k + (len - 1) / 2 - j)).to_complex::<f64>() * point(3, j).re
        };
        let (found, expected) = (
            run()?.slice(s![k])?.item()?.to_complex::<f64>(),
            (0..len).map(term).sum::<Complex<f64>>(),
        );
        anyhow::ensure!(
            (found - expected).norm() < 1e-6 * (len as f64).sqrt(),
            "[{k}] is {found}, not {expected}"
        );
    }
    Ok(Workload { bytes, run: Box::new(move || run().map(drop)) })
}

/// The work of the example, on so many channels of 128 pulses of 4096 samples.
pub fn radar(channels: usize) -> Result<Workload> {
    let (shape, pulse) = ([channels, 128, 4096], chain::pulse(512)?);
    let (echoes, radar) = (chain::scene(shape, &pulse)?, chain::Radar::new(&pulse, shape[2])?);
    let (power, targets) = radar.process(&echoes)?;
    for [doppler, range] in chain::planted(shape, pulse.len()) {
        anyhow::ensure!(
            targets.slice(s![.., doppler, range])?.all().item()?,
            "the target at {range} is missed"
        );
    }
    let found = targets.count_nonzero().item()? as usize;
    anyhow::ensure!(found <= 4 * channels + 2, "{found} targets are found");
    Ok(Workload {
        bytes: 8 * echoes.len() + 5 * power.len(),
        run: Box::new(move || radar.process(&echoes).map(drop)),
    })
}
