//! Filters that compute only the results that they keep.

use std::sync::Arc;

use matx_core::engine::Divisor;
use matx_core::fft::{Norm, Sample, ifft};
use matx_core::nodes::gather;
use matx_core::rank::Larger;
use matx_core::{Complex, Expr, Float, Op, Operand, Rank, ensure, shape};

use super::design::{MOST_TAPS, design};
use super::{Band, Signals, Window, coefficients, lazy};
use crate::algorithms::assign::Evaluate;
use crate::device::recent::Recent;
use crate::error::Result;
use crate::tensor::TensorOf;

/// The zeros of the resampling filter on each side of its peak.
const ZEROS: usize = 10;

/// The bytes of the filters that are remembered, since designing one takes longer than a block of samples does.
const REMEMBERED_BYTES: usize = 8 << 20;

/// The resampling filter, as a row of `up` weights for each step of a sum. So neighbouring results read neighbours.
fn phases(up: usize, down: usize) -> Result<Arc<[f64]>> {
    static FILTERS: Recent<[usize; 2], Arc<[f64]>> = Recent::new();
    FILTERS.get([up, down], REMEMBERED_BYTES, || {
        let (half, cutoff) = (ZEROS * up.max(down), 1.0 / up.max(down) as f64);
        let taps = design(2 * half + 1, Band::Lowpass(cutoff), Window::Kaiser(5.0), 2.0)?;
        let tap = |k: usize| {
            taps.get(k / up * up + (half + k % up * down) % up).map_or(0.0, |tap| tap * up as f64)
        };
        Ok(((0..taps.len().next_multiple_of(up)).map(tap).collect(), size_of_val(&*taps)))
    })
}

/// Resamples `n` samples to `n * up / down`, rounded up, through a low-pass filter with a Kaiser window of beta 5.
/// The first sample keeps its time, and beyond the signal are zeros.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::resample_poly;
///
/// let second = Tensor::<f32, 2>::zeros([2, 44_100])?;
/// assert_eq!(resample_poly(&second, 48_000, 44_100)?.shape(), [2, 48_000]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If a factor is 0, or in lowest terms is over 2^21, or as for [`to_tensor`](Evaluate::to_tensor).
pub fn resample_poly<T: Sample, X: Operand<Item = T>>(
    x: X,
    up: usize,
    down: usize,
) -> Result<TensorOf<T, X::Shape>> {
    ensure!(up > 0 && down > 0, "cannot resample up by {up} and down by {down}: neither is 0");
    let (x, mut common, mut rest) = (Signals::of(x)?, up, down);
    while rest > 0 {
        (common, rest) = (rest, common % rest);
    }
    let (up, down, most) = (up / common, down / common, MOST_TAPS / 32);
    ensure!(
        up.max(down) <= most,
        "cannot resample up by {up} and down by {down}: each is at most {most}"
    );
    if up == down || x.len == 0 {
        return Expr(x.op).to_tensor();
    }
    let (half, device) = (ZEROS * up.max(down), x.device()?);
    let len = shape::saturated((x.len as u128 * up as u128).div_ceil(down as u128));
    shape::count(x.resized(len))?;
    let weights = coefficients(
        &device,
        &Vec::from_iter(phases(up, down)?.iter().map(|&tap| T::Real::of(tap))),
    )?;
    let (steps, weights) = (weights.len() / up, weights.reshape([weights.len() / up, up])?);
    let phases = Divisor::new(up);
    let padded = gather(
        "pad",
        (x.op,),
        x.resized(x.len.saturating_add(2 * steps)),
        #[inline(always)]
        move |(x,), index: X::Shape| {
            Signals::padded(x, index, index[Signals::<X::Node>::AXIS].wrapping_sub(steps))
        },
    );
    let sums = gather(
        "resample",
        (padded.cached().0, weights),
        x.resized(len),
        #[inline(always)]
        move |(x, weights), index: X::Shape| {
            let (axis, phase) =
                (Signals::<X::Node>::AXIS, phases.div_rem(index[Signals::<X::Node>::AXIS]));
            let latest = phase.0 * down + phases.div_rem(phase.1 * down + half).0 + steps;
            let mut sum = T::default();
            for k in 0..steps {
                sum = sum
                    .plus_scaled(x.eval(index.with(axis, latest - k)), weights.eval([k, phase.1]));
            }
            sum
        },
    );
    sums.to_tensor_on(&device)
}

/// Splits each signal into evenly spaced channels, as `[.., channels, n / channels]`, rounded up.
///
/// Channel `k` is the signal shifted down by `k / channels` of its rate, filtered by the low-pass `taps`, and then
/// sampled at each multiple of `channels`.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Band, Sweep, Window, channelize_poly, chirp, firwin};
///
/// let tone = chirp::<matx::Complex<f32>, _>(matx::arange(0.0f64, 800.0, 1.0)?, 0.375, 1.0, 0.375, Sweep::Linear)?;
/// let taps = firwin::<f32>(64, Band::Lowpass(0.5), Window::Hamming, 8.0)?;
/// let channels = channelize_poly(tone, &taps, 8)?;
/// assert_eq!(channels.norm_sqr().sum().axis(1).argmax().item()?, 3);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If a length, or the number of channels, is 0.
pub fn channelize_poly<T: Sample, X: Operand<Item = T>>(
    x: X,
    taps: impl Operand<Item = T::Real, Shape = [usize; 1]>,
    channels: usize,
) -> Result<lazy!(Complex<T::Real>, Larger<X::Shape>)> {
    ensure!(channels > 0, "`channelize_poly` cannot make 0 channels");
    let (x, taps) = (Signals::some("channelize_poly", x)?, Signals::some("channelize_poly", taps)?);
    let shape = x.framed([x.len.div_ceil(channels), channels]);
    let branches = gather(
        "branches",
        (x.op, taps.op),
        shape,
        #[inline(always)]
        move |(x, taps), index: Larger<X::Shape>| {
            let (axis, mut sum) = (Signals::<X::Node>::AXIS, T::default());
            let (time, mut k) = (index[axis].wrapping_mul(channels), index[axis + 1]);
            while k < taps.size()[0] {
                let sample = Signals::padded(x, Rank::from_fn(|k| index[k]), time.wrapping_sub(k));
                (sum, k) = (sum.plus_scaled(sample, taps.eval([k])), k.wrapping_add(channels));
            }
            sum
        },
    );
    Ok(ifft(branches, -1)?.with_norm(Norm::Forward).move_to(-2)?)
}
