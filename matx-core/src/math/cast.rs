//! Conversions between element types.

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{AsPrimitive, Zero};

use super::Binary;
use super::halves::{narrow, widen};

/// Rust's `as`, for all element types: floats saturate and NaN gives 0, and integers wrap.
///
/// A number is `true` unless it is zero. A float result is rounded once, to the nearest. Arrays and
/// complex numbers convert part by part.
pub trait Cast<U>: Copy {
    /// The converted value.
    fn convert(self) -> U;

    /// The same, in a form that suits a loop which the CPU is to vectorise.
    #[doc(hidden)]
    #[inline(always)]
    fn convert_in_run(self) -> U {
        self.convert()
    }

    /// For an integer, how far it is above the least of its type.
    #[doc(hidden)]
    #[inline(always)]
    fn ordinal(self) -> Option<u128> {
        None
    }

    /// The integer that is so far above the least of its type.
    #[doc(hidden)]
    #[inline(always)]
    fn from_ordinal(_: u128) -> Option<Self> {
        None
    }
}

/// A step on the way to a half float.
trait RoundToOdd {
    /// The value as an `f32` whose last bit is set if any were dropped. Rounding that again gives
    /// what rounding the value itself would, where the nearest `f32` could make a false tie.
    fn round_to_odd(self) -> f32;
}

impl RoundToOdd for f32 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        self
    }
}

impl RoundToOdd for f64 {
    #[inline(always)]
    fn round_to_odd(self) -> f32 {
        let nearest = self as f32;
        let (size, rounded) = (self.abs(), f64::from(nearest).abs());
        let toward_zero = nearest.to_bits().wrapping_sub((rounded > size).into());
        f32::from_bits(toward_zero | u32::from((rounded > size) | (rounded < size)))
    }
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl RoundToOdd for $int {
            #[inline(always)]
            fn round_to_odd(self) -> f32 {
                if const { Self::BITS <= f32::MANTISSA_DIGITS } {
                    return self as f32;
                }
                let size = self.abs_diff(0);
                let spare = Self::BITS.wrapping_sub(size.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
                let kept = size.wrapping_shr(spare);
                let odd = if kept.wrapping_shl(spare) == size { kept } else { kept | 1 };
                let size = odd as u32 as f32 * f32::power_of_two(spare as i32);
                if self < Self::zero() { -size } else { size }
            }
        }

        impl Cast<f64> for $int {
            #[inline(always)]
            fn convert(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn ordinal(self) -> Option<u128> {
                Some(self.abs_diff(Self::MIN) as u128)
            }

            #[inline(always)]
            fn from_ordinal(ordinal: u128) -> Option<Self> {
                Some(Self::MIN.wrapping_add(ordinal as Self))
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// An `f32` that rounds to the same `f16`. An integer that an `f32` must round is far too large for one.
#[inline(always)]
fn toward_f16<T: RoundToOdd + Cast<f64> + AsPrimitive<f32>>(x: T) -> f32 {
    if x.ordinal().is_some() { x.as_() } else { x.round_to_odd() }
}

macro_rules! cast {
    ($from:ty => $to:ty, |$x:ident| $body:expr $(, $in_run:expr)?) => {
        impl Cast<$to> for $from {
            #[inline(always)]
            fn convert(self) -> $to {
                let $x = self;
                $body
            }

            $(#[inline(always)]
            fn convert_in_run(self) -> $to {
                let $x = self;
                $in_run
            })?
        }
    };
}

macro_rules! numbers {
    ($($number:ty)*) => {
        numbers!(@each [$($number)*] $($number)* f64);
    };
    (@each $all:tt $($number:ty)*) => {$(
        numbers!(@from $number: $all);
        cast!($number => bool, |x| !x.is_zero());
        cast!(bool => $number, |x| u8::from(x).as_());
        cast!(f16 => $number, |x| x.to_f32().as_(), widen(x).as_());
        cast!(bf16 => $number, |x| x.to_f32().as_());
        cast!($number => f16, |x| f16::from_f32(toward_f16(x)), narrow(toward_f16(x)));
        cast!($number => bf16, |x| bf16::from_f32(x.round_to_odd()));
        cast!($number => Complex<f32>, |x| Complex::new(x.as_(), 0.0));
        cast!($number => Complex<f64>, |x| Complex::new(x.as_(), 0.0));
    )*};
    (@from $from:ty: [$($to:ty)*]) => {
        $(cast!($from => $to, |x| x.as_());)*
    };
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32);
cast!(f32 => f64, |x| x.into());
cast!(f64 => f64, |x| x);

macro_rules! halves {
    ($($half:ident $other:ident,)*) => {$(
        cast!($half => $half, |x| x);
        cast!($half => $other, |x| $other::from_f32(x.to_f32()));
        cast!($half => bool, |x| x != $half::ZERO);
        cast!(bool => $half, |x| if x { $half::ONE } else { $half::ZERO });
    )*};
}
halves!(f16 bf16, bf16 f16,);
cast!(bool => bool, |x| x);

impl<T: Cast<U>, U> Cast<Complex<U>> for Complex<T> {
    #[inline(always)]
    fn convert(self) -> Complex<U> {
        Complex::new(self.re.convert(), self.im.convert())
    }
}

impl<T: Cast<bool>> Cast<bool> for Complex<T> {
    #[inline(always)]
    fn convert(self) -> bool {
        self.re.convert() | self.im.convert()
    }
}

impl<T: Cast<U>, U, const N: usize> Cast<[U; N]> for [T; N] {
    #[inline(always)]
    fn convert(self) -> [U; N] {
        self.map(T::convert)
    }
}
