//! The exponential, as 2ᵏ·exp(r) with k an integer and |r| ≤ (ln 2)/2.

use core::f32::consts::LOG2_E;

use super::{LN_2_HI, LN_2_LO, ROUNDER};
use crate::math::fma;

/// The exponential of this, and of anything above it, overflows.
pub(super) const OVERFLOW: f32 = 89.0;
/// The exponential of this, and of anything below it, rounds to zero.
pub(super) const UNDERFLOW: f32 = -104.0;

/// Returns e raised to the power `x`. The worst error is 0.90 ULP.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Both comparisons are false for NaN, which therefore reaches the result.
    let x = if x > OVERFLOW { OVERFLOW } else { x };
    let x = if x < UNDERFLOW { UNDERFLOW } else { x };
    let (k, biased) = nearest_exponent(x);
    let r = fma(k, -LN_2_LO, fma(k, -LN_2_HI, x));
    scaled_exp(r, biased)
}

/// Returns the integer k nearest to x/ln 2, as a float and as k + 254 in the low bits of a word.
#[inline(always)]
pub(super) fn nearest_exponent(x: f32) -> (f32, u32) {
    // The exponent bias goes in twice because `scaled_exp` makes two floats out of it.
    const BIASED_ROUNDER: f32 = ROUNDER + 254.0;
    let t = fma(x, LOG2_E, BIASED_ROUNDER);
    (t - BIASED_ROUNDER, t.to_bits())
}

/// Returns 2ᵏ·exp(r) for |r| ≤ 0.347 and |k| ≤ 252, with `biased` from `nearest_exponent`.
#[inline(always)]
pub(super) fn scaled_exp(r: f32, biased: u32) -> f32 {
    // exp(r) on [−0.347, 0.347], minimax in relative error (3.2e-9) with the first two terms fixed.
    let p = horner!(r, [1.0, 1.0, 0.49999994, 0.16666521, 0.04166828, 0.008368694, 0.0013819608]);
    // 2ᵏ may not be a normal float, but its two halves are. The first product is exact, and the
    // second rounds to a subnormal or overflows as it should.
    let half = (biased << 22) & (0xff << 23);
    let rest = (biased << 23).wrapping_sub(half);
    p * f32::from_bits(half) * f32::from_bits(rest)
}
