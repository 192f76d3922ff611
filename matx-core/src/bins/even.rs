//! Bins of one width, with NumPy's edges.

use super::NOWHERE;
use super::histogram::Binning;
use crate::ensure;
use crate::error::Result;
use crate::math::fast::ROUNDER;
use crate::order::{Key, Ordered};

/// Even bins. A guess in `f32` settles all but the values that are close to an edge.
#[derive(Clone, Copy)]
pub struct Even {
    bins: usize,
    low: f64,
    high: f64,
    step: f64,
    scale: f64,
    /// Whether edges are rounded to the type of the values, which they are unless two would then be equal.
    rounds: bool,
    /// The middle of the first bin, and the bins in a unit.
    guess: [f32; 2],
    /// A guess is right if it is less than this from the middle of its bin.
    trust: f32,
}

/// The gap between a float and the one below it.
fn spacing<T: Ordered>(value: T) -> f64 {
    value.to_double() - T::from_key(value.exact_key().minus(Key::of(1))).to_double()
}

impl Even {
    /// So many bins, which is not 0, for values of type `T`.
    pub(super) fn new<T: Ordered>(bins: usize, [low, high]: [f64; 2]) -> Result<Even> {
        ensure!(
            (high - low).is_finite(),
            "the range of a histogram must be finite, not {low} to {high}"
        );
        ensure!(low < high, "the range {low} to {high} of a histogram is empty");
        let (step, scale, size) =
            ((high - low) / bins as f64, bins as f64 / (high - low), low.abs().max(high.abs()));
        ensure!(
            step >= spacing(size) && scale.is_finite(),
            "{low} to {high} is too narrow for {bins} bins"
        );
        let rounds = step >= spacing(T::middle(size));
        let edge_error = if rounds { spacing(T::middle(size)) } else { 0.0 };
        // Integers that lie on edges are as good as half a unit above them.
        let is_whole = |value: f64| libm::floor(value) == value;
        let nudge = if !T::IS_FLOAT && is_whole(low) && is_whole(step) { 0.5 } else { 0.0 };
        let guess = [(low - nudge + step / 2.0) as f32, scale as f32];
        let error = ((size + nudge + high - low) * 2.0 * f64::from(f32::EPSILON)
            + edge_error
            + f64::from(f32::MIN_POSITIVE))
            * scale;
        let trust = if guess[0].is_finite() && guess[1].is_normal() {
            (0.4999 - error) as f32
        } else {
            0.0
        };
        Ok(Even { bins, low, high, step, scale, rounds, guess, trust })
    }

    #[inline(always)]
    fn rounded<T: Ordered>(&self, edge: f64) -> f64 {
        if self.rounds { T::middle(edge).to_double() } else { edge }
    }

    #[inline(never)]
    fn exact<T: Ordered>(&self, value: f64) -> usize {
        if !(self.rounded::<T>(self.low)..=self.rounded::<T>(self.high)).contains(&value) {
            return NOWHERE;
        }
        let (edge, last) = (
            |k: usize| self.rounded::<T>(k as f64 * self.step + self.low),
            self.bins.wrapping_sub(1),
        );
        let near = (((value - self.low) * self.scale) as usize).min(last);
        let is_above = (near < last) & (value >= edge(near.wrapping_add(1)));
        near.wrapping_add(is_above.into()).saturating_sub((value < edge(near)).into())
    }
}

// SAFETY: both ways end in a test of the limit.
unsafe impl<T: Ordered> Binning<T> for Even {
    #[inline(always)]
    fn bins(&self) -> usize {
        self.bins
    }

    #[inline(always)]
    fn bin(&self, value: T) -> usize {
        let place = (value.to_double() as f32 - self.guess[0]) * self.guess[1];
        let nearest = place + ROUNDER;
        let bin = nearest.to_bits().wrapping_sub(ROUNDER.to_bits());
        let is_right =
            ((place - (nearest - ROUNDER)).abs() < self.trust) & (bin < self.bins as u32);
        if is_right { bin as usize } else { self.exact::<T>(value.to_double()) }
    }
}
