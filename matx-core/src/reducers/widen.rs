//! The types in which each element type is summed and averaged.

use half::{bf16, f16};
use num_complex::Complex;

use super::{Factors, Plain, Scaled};
use crate::Element;
use crate::math::Cast;

/// What sums and products are worked out in. Integers wrap, as in NumPy.
pub trait Ring: Element {
    /// How a product is held until it is complete: [`Plain<Self>`], unless that could overflow.
    type Factors: Factors<Self>;
    /// The sum of nothing.
    const ZERO: Self;
    /// The product of nothing.
    const ONE: Self;

    /// The sum.
    #[must_use]
    fn plus(self, other: Self) -> Self;

    /// The product.
    #[must_use]
    fn times(self, other: Self) -> Self;
}

/// What means are worked out in.
#[doc(hidden)]
pub trait Field: Ring {
    /// This divided by a count.
    #[must_use]
    fn over(self, count: usize) -> Self;
}

macro_rules! rings {
    ($([$($generics:tt)*] $type:ty, $factors:ty: $zero:expr, $one:expr, |$a:ident, $b:ident| $sum:expr, $product:expr
        $(, |$n:ident| $quotient:expr)?;)*) => {$(
        impl<$($generics)*> Ring for $type {
            type Factors = $factors;
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }

            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $product
            }
        }
        rings!(@field $type, $a $(, $n $quotient)?);
    )*};
    (@field $type:ty, $a:ident) => {};
    (@field $type:ty, $a:ident, $n:ident $quotient:expr) => {
        impl Field for $type {
            #[inline(always)]
            fn over(self, $n: usize) -> Self {
                let $a = self;
                $quotient
            }
        }
    };
}

rings! {
    [] u64, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] i64, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] usize, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] isize, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] u128, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] i128, Plain<Self>: 0, 1, |a, b| a.wrapping_add(b), a.wrapping_mul(b);
    [] f32, Scaled<Self>: 0.0, 1.0, |a, b| a + b, a * b, |n| a / n as f32;
    [] f64, Scaled<Self>: 0.0, 1.0, |a, b| a + b, a * b, |n| a / n as f64;
    [] Complex<f32>, Scaled<Self>: Complex::new(0.0, 0.0), Complex::new(1.0, 0.0), |a, b| a + b, a * b, |n| a / n as f32;
    [] Complex<f64>, Scaled<Self>: Complex::new(0.0, 0.0), Complex::new(1.0, 0.0), |a, b| a + b, a * b, |n| a / n as f64;
    [T: Ring, const N: usize] [T; N], [T::Factors; N]: [T::ZERO; N], [T::ONE; N],
        |a, b| core::array::from_fn(|k| a[k].plus(b[k])), core::array::from_fn(|k| a[k].times(b[k]));
}

impl<T: Field, const N: usize> Field for [T; N] {
    #[inline(always)]
    fn over(self, count: usize) -> Self {
        self.map(|part| part.over(count))
    }
}

/// An item that can be summed and averaged. An array, such as a pixel, is taken part by part.
///
/// | Item | Summed in | Sum | Averaged in | Mean |
/// |---|---|---|---|---|
/// | `bool`, `i8` to `i64` | `i64` | `i64` | `f64` | `f64` |
/// | `u8` to `u64` | `u64` | `u64` | `f64` | `f64` |
/// | other integers | itself | itself | `f64` | `f64` |
/// | `f16`, `bf16` | `f32` | itself | `f32` | itself |
/// | `f32`, `f64`, complex | itself | itself | itself | itself |
pub trait Widen: Cast<Self::Wide> + Cast<Self::Float> {
    /// What it is summed in.
    type Wide: Ring + Cast<Self::Sum>;
    /// The type of a sum or a product.
    type Sum: Element;
    /// What it is averaged in.
    type Float: Field + Cast<Self::Mean>;
    /// The type of a mean or a variance.
    type Mean: Element;
}

macro_rules! widen {
    ($($($item:ty)* => $wide:ty, $sum:ty, $float:ty, $mean:ty;)*) => {$($(
        impl Widen for $item {
            type Wide = $wide;
            type Sum = $sum;
            type Float = $float;
            type Mean = $mean;
        }
    )*)*};
}

widen! {
    bool i8 i16 i32 i64 => i64, i64, f64, f64;
    u8 u16 u32 u64 => u64, u64, f64, f64;
    usize isize u128 i128 => Self, Self, f64, f64;
    f16 bf16 => f32, Self, f32, Self;
    f32 f64 Complex<f32> Complex<f64> => Self, Self, Self, Self;
}

impl<T: Widen, const N: usize> Widen for [T; N] {
    type Wide = [T::Wide; N];
    type Sum = [T::Sum; N];
    type Float = [T::Float; N];
    type Mean = [T::Mean; N];
}
