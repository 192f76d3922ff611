//! A pulse-Doppler radar's processing, and a scene to try it on. Echoes are `[channels, pulses, samples]`.

use std::f32::consts::TAU;

use matx::fft::{fft, ifft, next_fast_len};
use matx::imaging::{Mirror, stencil};
use matx::prelude::*;
use matx::signal::{Sweep, chirp};
use matx::{Complex, Result, hamming};

pub type C32 = Complex<f32>;

/// How much stronger a cell is than the mean of the 26 around it, if it is a target. Noise is so once in 10^11.
const THRESHOLD: f32 = 43.0;

/// A pulse that sweeps from -0.4 to 0.4 of the rate of sampling.
pub fn pulse(len: usize) -> Result<Tensor<C32, 1>> {
    chirp(matx::arange(0.0, len as f64, 1.0)?, -0.4, len as f64, 0.4, Sweep::Linear)?.to_tensor()
}

/// What is made once for echoes of one length.
pub struct Radar {
    matched: Tensor<C32, 1>,
    ranges: usize,
}

impl Radar {
    /// For echoes of so many samples, which is at least the length of the pulse.
    pub fn new(pulse: &Tensor<C32, 1>, samples: usize) -> Result<Radar> {
        let tapered = pulse * hamming::<f32>(pulse.len());
        let matched = fft(tapered, (0, next_fast_len(samples)))?.conj().to_tensor()?;
        Ok(Radar { matched, ranges: samples - pulse.len() + 1 })
    }

    /// The power at each `[channel, Doppler, range]`, and whether that is a target. It takes three kernels.
    pub fn process(&self, echoes: &Tensor<C32, 3>) -> Result<(Tensor<f32, 3>, Tensor<bool, 3>)> {
        let ([_, pulses, _], len) = (echoes.shape(), self.matched.len());
        let compressed =
            ifft(fft(echoes, (2, len))? * &self.matched, 2)?.keep(0..self.ranges)?.to_tensor()?;

        // The three-pulse canceller leaves nothing of what stands still.
        let later = |k: usize| compressed.narrow(1, k..pulses - 2 + k);
        let moving = later(0)? - later(1)? * 2.0 + later(2)?;
        let taper = hamming::<f32>(pulses - 2).to_tensor()?;
        let power = fft(moving * taper.reshape([-1, 1])?, (1, pulses))?.norm_sqr().to_tensor()?;

        // A constant false-alarm rate: a target is a peak that stands out from the cells before and after it.
        let targets = stencil(&power, Mirror, |[above, row, below]: [[f32; 33]; 3]| {
            let noise = (row[..13].iter().sum::<f32>() + row[20..].iter().sum::<f32>()) / 26.0;
            let rival =
                (15..18).fold(row[15].max(row[17]), |most, k| most.max(above[k]).max(below[k]));
            (row[16] > THRESHOLD * noise) & (row[16] > rival)
        });
        let targets = targets?.to_tensor()?;
        Ok((power, targets))
    }
}

/// The `[Doppler, range]` of the targets of a [`scene`].
pub fn planted([_, pulses, samples]: [usize; 3], pulse_len: usize) -> [[usize; 2]; 4] {
    [[3, 1], [9, 4], [6, 7], [12, 9]]
        .map(|[i, j]| [pulses * i / 16, (samples - pulse_len) * j / 10])
}

/// Noise, clutter that is a hundred times as strong, and moving targets that are weaker than either.
pub fn scene(shape: [usize; 3], pulse: &Tensor<C32, 1>) -> Result<Tensor<C32, 3>> {
    let ([channels, pulses, samples], targets, pulse) =
        (shape, planted(shape, pulse.len()), pulse.view());
    let strength = 50.0 / ((pulses * pulse.shape()[0]) as f32).sqrt();
    let echo = move |re: f32, im: f32, clutter: f32, i: usize, j: usize| {
        let of_target = |[doppler, range]: [usize; 2]| {
            let turn =
                C32::from_polar(strength, TAU * (doppler * i % pulses) as f32 / pulses as f32);
            pulse.get([j.wrapping_sub(range)]).unwrap_or_default() * turn
        };
        targets.into_iter().map(of_target).sum::<C32>() + C32::new(re + 100.0 * clutter, im)
    };
    let noise = |shape, seed| matx::normal::<f32, [usize; 3]>(shape, seed);
    apply!(
        echo,
        noise(shape, 1),
        noise(shape, 2),
        noise([channels, 1, samples], 3),
        index(1),
        index(2)
    )
    .to_tensor()
}
