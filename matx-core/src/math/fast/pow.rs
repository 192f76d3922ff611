//! Powers, as exp(y·ln|x|).
//!
//! The exponential turns absolute error in y·ln|x|, which reaches 104, into relative error in the
//! result. The logarithm therefore needs about 30 bits, and is carried as a sum of two floats.

use super::exp::{OVERFLOW, UNDERFLOW, nearest_exponent, scaled_exp};
use super::ln::split;
use super::{LN_2_HI, LN_2_LO, TWO_POW_23, flip_sign};
use crate::math::fma;

/// Returns `x` raised to the power `y`, with the special cases of C99's `pow`. The worst error
/// found by sampling is 2.19 ULP.
#[inline(always)]
pub fn powf(x: f32, y: f32) -> f32 {
    let a = x.abs();
    let (hi, lo) = ln_extended(a);
    let hi = if a < f32::INFINITY { hi } else { a };
    let hi = if a == 0.0 { f32::NEG_INFINITY } else { hi };

    let rough = y * hi;
    let (k, biased) = nearest_exponent(rough);
    // k·ln 2 cancels inside the fused operation, so the rounding of `rough` never enters r.
    let r = fma(y, hi, k * -LN_2_HI) + fma(y, lo, k * -LN_2_LO);
    let z = scaled_exp(r, biased);
    let z = if rough > OVERFLOW { f32::INFINITY } else { z };
    let z = if rough < UNDERFLOW { 0.0 } else { z };
    // These give 1 even when the other argument is infinite or NaN.
    let z = if (a == 1.0) | (y == 0.0) { 1.0 } else { z };

    let (integer, parity) = classify(y);
    let z = flip_sign(z, if integer { x.to_bits() & parity } else { 0 });
    if (x < 0.0) & (a < f32::INFINITY) & !integer { f32::NAN } else { z }
}

/// Returns ln(a) as an unevaluated sum, for positive finite `a`.
#[inline(always)]
fn ln_extended(a: f32) -> (f32, f32) {
    let (e, f) = split(a);

    // ln(1 + f) = 2·atanh(u/2) with u = f/(1 + f/2). The range of f is so narrow that a polynomial
    // and one Newton step are cheaper than a division.
    // 1/(1 + f/2) on [√½ − 1, √2 − 1], minimax in relative error (1.2e-4).
    let seed = horner!(f, [0.99991393, -0.50077236, 0.25626644, -0.11427014]);
    let reciprocal = fma(fma(fma(f, -0.5, -1.0), seed, 1.0), seed, seed);
    let u = f * reciprocal;
    let u_lo = fma(-0.5 * f, u, f - u) * reciprocal;

    let s = u * u;
    // u + u·w approximates 2·atanh(u/2) on [−0.3432, 0.3432], minimax in relative error (2.5e-11).
    let w = s * horner!(s, [0.08333333, 0.012500304, 0.0022264682, 0.00047419645]);

    let hi = fma(e, LN_2_HI, fma(u, w, u));
    // Taking the terms back out of `hi`, largest first, leaves what its two roundings lost.
    let lost = fma(u, w, fma(e, LN_2_HI, -hi) + u);
    // 1 + s/4 is the slope of 2·atanh(u/2), to first order.
    (hi, fma(e, LN_2_LO, fma(u_lo, fma(s, 0.25, 1.0), lost)))
}

/// Returns whether `y` is an integer and, if it is, its parity as a sign bit. Infinity counts as
/// even, and NaN is not an integer.
#[inline(always)]
fn classify(y: f32) -> (bool, u32) {
    // Every float from 2²⁴ up is even.
    let b = if y.abs() > 2.0 * TWO_POW_23 { 2.0 * TWO_POW_23 } else { y.abs() };
    let shift = if b < TWO_POW_23 { TWO_POW_23 } else { 0.0 };
    let t = b + shift;
    (t - shift == b, t.to_bits() << 31)
}
