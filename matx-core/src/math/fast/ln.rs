//! The natural logarithm, as e·ln 2 + ln(1 + f) with e an integer and √½ ≤ 1 + f < √2.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2};

use super::{FRACTION_MASK, TWO_POW_23};
use crate::math::fma;

/// Returns the natural logarithm of `x`. The worst error is 1.14 ULP.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let (e, f) = split(x);
    // f + f²·p approximates ln(1 + f) on [√½ − 1, √2 − 1], minimax in relative error (3.1e-8).
    let high = horner!(f, [-0.16570318, 0.14916341, -0.14307666, 0.087387525]);
    let p = horner!(f, [-0.4999999, 0.33333945, -0.25001776, 0.19962241, high]);
    let y = fma(e, LN_2, fma(f * f, p, f));
    let y = if x < f32::INFINITY { y } else { x };
    let y = if x < 0.0 { f32::NAN } else { y };
    if x == 0.0 { f32::NEG_INFINITY } else { y }
}

/// Returns (e, f) with x = 2ᵉ·(1 + f) exactly and √½ ≤ 1 + f < √2, for positive finite `x`.
#[inline(always)]
pub(super) fn split(x: f32) -> (f32, f32) {
    const LOWEST: u32 = FRAC_1_SQRT_2.to_bits();
    let subnormal = x < f32::MIN_POSITIVE;
    let x = if subnormal { x * TWO_POW_23 } else { x };
    let bias = if subnormal { TWO_POW_23 + 150.0 } else { TWO_POW_23 + 127.0 };
    // The offset makes the exponent field step at √2 rather than at 2.
    let bits = x.to_bits().wrapping_add(const { 1f32.to_bits() - LOWEST });
    let e = f32::from_bits(TWO_POW_23.to_bits() | (bits >> 23)) - bias;
    let f = f32::from_bits((bits & FRACTION_MASK).wrapping_add(LOWEST)) - 1.0;
    (e, f)
}
