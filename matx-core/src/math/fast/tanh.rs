//! The hyperbolic tangent, without a division.

use core::f32::consts::LOG2_E;

use super::ROUNDER;
use crate::math::fma;

/// Returns the hyperbolic tangent of `x`. The worst error is 1.31 ULP.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let a = x.abs();
    let (near, far) = (near_zero(a), near_one(a));
    // NaN fails the comparison, and `near_zero` propagates it.
    (if a >= 0.875 { far } else { near }).copysign(x)
}

#[inline(always)]
fn near_zero(a: f32) -> f32 {
    let s = a * a;
    // a + a³·p approximates tanh(a) on [0, 0.875], minimax in relative error (1.2e-8).
    let p =
        horner!(s, [-0.33333242, 0.13330965, -0.053760897, 0.02101503, -0.007000524, 0.0013696736]);
    fma(a * s, p, a)
}

/// tanh(a) = 1 − 2z/(1 + z) with z = exp(−2a). Here z is small, so the quotient is a short
/// polynomial and z itself needs less accuracy than `exp` gives.
#[inline(always)]
fn near_one(a: f32) -> f32 {
    // The result is already 1 at the clamp, which keeps z a normal number.
    let a = if a < 10.0 { a } else { 10.0 };
    let t = fma(a, -2.0 * LOG2_E, ROUNDER);
    let r = fma(a, -2.0 * LOG2_E, ROUNDER - t);
    // 2ʳ on [−0.5, 0.5], minimax in relative error (9.3e-8) with the constant term fixed.
    #[allow(clippy::approx_constant, reason = "a fitted coefficient, 3 ULP below ln 2")]
    let p = horner!(r, [1.0, 0.693147, 0.24022247, 0.05550711, 0.009671291, 0.0013269521]);
    let z = f32::from_bits(p.to_bits().wrapping_add(t.to_bits() << 23));
    // z·q approximates −2z/(1 + z) on [0, exp(−1.75)], minimax in absolute error (1.8e-8).
    let q = horner!(z, [-1.9999955, 1.9996173, -1.9894401, 1.8703892, -1.2398967]);
    fma(z, q, 1.0)
}
