//! Filters that are designed by the window method.

use std::f64::consts::PI;

use matx_core::ensure;
use matx_core::fft::Precision;

use super::{Window, check_rate};
use crate::error::Result;
use crate::tensor::Tensor;

/// The most taps that are designed.
pub(super) const MOST_TAPS: usize = 1 << 26;

/// The frequencies that a filter passes, by those at which its gain is a half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// Those below one.
    Lowpass(f64),
    /// Those above one.
    Highpass(f64),
    /// Those between two.
    Bandpass(f64, f64),
    /// All others.
    Bandstop(f64, f64),
}

/// The taps of a filter with linear phase, on the default device. Its gain is 1 in the middle of the first band that it
/// passes. The cutoffs are in the units of the `rate` of sampling: with a rate of 2, they are fractions of Nyquist's.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Band, Window, firwin};
///
/// let taps = firwin::<f64>(31, Band::Lowpass(4000.0), Window::Kaiser(8.0), 48_000.0)?;
/// assert!((taps.sum().item()? - 1.0).abs() < 1e-15);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there are no taps or over 2^26, the cutoffs do not rise between 0 and half of the rate, or an even number
/// of taps is to pass that half.
pub fn firwin<T: Precision>(
    taps: usize,
    band: Band,
    window: Window,
    rate: f64,
) -> Result<Tensor<T, 1>> {
    Tensor::from_vec([taps], design(taps, band, window, rate)?.into_iter().map(T::of).collect())
}

/// The same on the host.
pub(super) fn design(taps: usize, band: Band, window: Window, rate: f64) -> Result<Vec<f64>> {
    check_rate(rate)?;
    ensure!(
        (1..=MOST_TAPS).contains(&taps),
        "a filter cannot have a length of {taps}: it is from 1 to {MOST_TAPS}"
    );
    let nyquist = rate / 2.0;
    let (cutoffs, edges) = match band {
        Band::Lowpass(high) => (vec![high], vec![[0.0, high]]),
        Band::Highpass(low) => (vec![low], vec![[low, nyquist]]),
        Band::Bandpass(low, high) => (vec![low, high], vec![[low, high]]),
        Band::Bandstop(low, high) => (vec![low, high], vec![[0.0, low], [high, nyquist]]),
    };
    for &cutoff in &cutoffs {
        ensure!(
            0.0 < cutoff && cutoff < nyquist,
            "a cutoff of {cutoff} is outside the band: at a rate of {rate}, it lies between 0 and {nyquist}"
        );
    }
    ensure!(cutoffs.is_sorted_by(|low, high| low < high), "the cutoffs of {band:?} do not rise");
    ensure!(
        taps % 2 == 1 || edges.iter().all(|edge| edge[1] < nyquist),
        "{band:?} cannot have {taps} taps: an even number passes nothing at half of the rate"
    );
    let (window, time) =
        (window.function(taps, false)?, |k: usize| PI * (k as f64 - (taps - 1) as f64 / 2.0));
    let lowpass = |cutoff: f64, t: f64| {
        if t == 0.0 { cutoff / nyquist } else { (cutoff / nyquist * t).sin() / t }
    };
    let ideal =
        |t: f64| edges.iter().map(|&[low, high]| lowpass(high, t) - lowpass(low, t)).sum::<f64>();
    let weights = Vec::from_iter((0..taps).map(|k| ideal(time(k)) * window(k)));
    let middle = match band {
        Band::Lowpass(_) | Band::Bandstop(..) => 0.0,
        Band::Highpass(_) => 1.0,
        Band::Bandpass(low, high) => (low + high) / rate,
    };
    let gain: f64 =
        weights.iter().enumerate().map(|(k, weight)| weight * (time(k) * middle).cos()).sum();
    ensure!(gain != 0.0, "a window of {taps} taps leaves nothing of {band:?}");
    Ok(weights.into_iter().map(|weight| weight / gain).collect())
}
