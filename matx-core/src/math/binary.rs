//! Floats as a significand and a power of two, for scaling that rounds nothing.

use num_traits::FloatConst;
use num_traits::float::FloatCore;

use super::Real;
use crate::Element;

/// `f32` or `f64`.
pub trait Binary: Element + Real + FloatCore + FloatConst {
    /// The greatest `e` for which both `2^e` and `2^-e` are normal.
    const REACH: i32;
    /// A whole number just under the logarithm of the greatest value.
    const LN_LIMIT: Self;
    /// `e` to that power.
    const EXP_LIMIT: Self;

    /// A constant.
    fn of(value: f32) -> Self;

    /// The floor of the logarithm to base 2 of the magnitude, kept within `REACH` of 0.
    fn exponent(self) -> i32;

    /// `2^exponent`, which is within `REACH` of 0.
    fn power_of_two(exponent: i32) -> Self;

    /// `self * a + b`, rounded once.
    #[must_use]
    fn fma(self, a: Self, b: Self) -> Self;

    /// `self * 2^exponent`, rounded once.
    #[inline(always)]
    #[must_use]
    fn scaled(self, exponent: i32) -> Self {
        // A processor may take a hundred cycles over a product that underflows.
        if exponent < -3 * Self::REACH && self.is_finite() {
            return self * Self::zero();
        }
        let limited = |exponent: i32| exponent.clamp(-Self::REACH, Self::REACH);
        // The longest step comes last, so that an earlier one rounds only where the result is 0 or infinite.
        let last = limited(exponent);
        let middle = limited(exponent.wrapping_sub(last));
        let first = limited(exponent.wrapping_sub(last).wrapping_sub(middle));
        self * Self::power_of_two(first) * Self::power_of_two(middle) * Self::power_of_two(last)
    }
}

macro_rules! binary {
    ($($float:ident $bits:ident $ln_limit:literal $exp_limit:literal;)*) => {$(
        impl Binary for $float {
            const REACH: i32 = $float::MAX_EXP - 2;
            const LN_LIMIT: Self = $ln_limit;
            const EXP_LIMIT: Self = $exp_limit;

            #[inline(always)]
            fn of(value: f32) -> Self {
                value.into()
            }

            #[inline(always)]
            fn exponent(self) -> i32 {
                let biased = (self.to_bits() << 1 >> $float::MANTISSA_DIGITS) as i32;
                biased.wrapping_sub(Self::REACH + 1).clamp(-Self::REACH, Self::REACH)
            }

            #[inline(always)]
            fn power_of_two(exponent: i32) -> Self {
                let biased = exponent.wrapping_add(Self::REACH + 1) as u32 as $bits;
                Self::from_bits(biased << ($float::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn fma(self, a: Self, b: Self) -> Self {
                num_traits::Float::mul_add(self, a, b)
            }
        }
    )*};
}

binary! {
    f32 u32 88.0 1.651_636_3e38;
    f64 u64 709.0 8.218_407_461_554_972e307;
}
