//! The error function, from two polynomials and no exponential.

use crate::math::fma;

/// Returns the error function of `x`. The worst error is 1.96 ULP.
#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let a = x.abs();
    let (near, far) = (near_zero(a), near_one(a));
    // NaN fails the comparison, and `near_zero` propagates it.
    (if a >= 1.0 { far } else { near }).copysign(x)
}

#[inline(always)]
fn near_zero(a: f32) -> f32 {
    let s = a * a;
    // a + a·p approximates erf(a) on [0, 1], minimax in relative error (4.1e-8).
    let high = horner!(s, [-0.026713056, 0.0049194433, -0.0005638638]);
    let p = horner!(s, [0.12837912, -0.37612334, 0.11280245, high]);
    fma(a, p, a)
}

/// 1 − erf(a) decays too fast for a short polynomial, but its fourth root does not.
#[inline(always)]
fn near_one(a: f32) -> f32 {
    // The result is already 1 at the clamp.
    let d = (if a < 4.0 { a } else { 4.0 }) - 1.0;
    // 1 − p⁴ approximates erf(1 + d) for d in [0, 3], minimax in absolute error (5.0e-8).
    let high = horner!(d, [-0.0028324183, -0.00658753, 0.002023249, -0.0001928319]);
    let p = horner!(d, [0.62976956, -0.41549045, 0.004396327, 0.050436012, high]);
    let square = p * p;
    fma(-square, square, 1.0)
}
