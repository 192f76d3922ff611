//! Branch-light `f32` elementary functions, for GPUs and for loops that should auto-vectorise.
//!
//! They use only correctly rounded IEEE 754 operations and integer arithmetic, so every machine
//! returns the same bits, NaN payloads aside. Subnormals and the C99 special cases are honoured.
//!
//! | Function  | Worst error (ULP) | Measured on |
//! |-----------|-------------------|-------------|
//! | [`exp`]   | 0.90              | every input |
//! | [`ln`]    | 1.14              | every input |
//! | [`sin`]   | 1.89              | every input |
//! | [`cos`]   | 1.90              | every input |
//! | [`tanh`]  | 1.31              | every input |
//! | [`erf`]   | 1.96              | every input |
//! | [`powf`]  | 2.19              | 600 million pairs, most near overflow or underflow |
//!
//! Errors are against an `f64` reference, in units in the last place of the exact result, rounded
//! up. Speed depends on a hardware fused multiply-add: on x86-64, call these from code compiled
//! with the `fma` feature.

/// Evaluates a polynomial in `$x` by Horner's rule, constant term first.
macro_rules! horner {
    ($x:ident, [$c:expr $(,)?]) => { $c };
    ($x:ident, [$c:expr, $($rest:expr),+ $(,)?]) => {
        $crate::math::fma(horner!($x, [$($rest),+]), $x, $c)
    };
}

mod erf;
mod exp;
mod ln;
mod pow;
mod tanh;
mod trig;

pub use erf::erf;
pub use exp::exp;
pub use ln::ln;
pub use pow::powf;
pub use tanh::tanh;
pub use trig::{cos, sin};

const SIGN_BIT: u32 = 1 << 31;
const FRACTION_MASK: u32 = (1 << 23) - 1;

/// From here to 2²⁴, consecutive floats are consecutive integers.
const TWO_POW_23: f32 = 8_388_608.0;

/// Adding this to a number below 2²² in magnitude rounds it to an integer, and leaves that integer
/// in two's complement in the low 22 bits of the sum.
pub(crate) const ROUNDER: f32 = 1.5 * TWO_POW_23;

/// ln 2 to 16 bits, so that its product with any `f32` exponent is exact.
const LN_2_HI: f32 = 45_426.0 / 65_536.0;
/// ln 2 − `LN_2_HI`.
const LN_2_LO: f32 = 1.428_606_8e-6;

/// Negates `x` if `sign` is `SIGN_BIT` and leaves it alone if `sign` is zero.
#[inline(always)]
fn flip_sign(x: f32, sign: u32) -> f32 {
    f32::from_bits(x.to_bits() ^ sign)
}
