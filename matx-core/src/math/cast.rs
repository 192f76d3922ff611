//! Conversions between element types.

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{AsPrimitive, Zero};

/// Rust's `as`, for all element types: floats saturate and NaN gives 0, and integers wrap.
///
/// A number is `true` unless it is zero. Half floats convert by way of `f32`. Arrays and complex
/// numbers convert part by part.
pub trait Cast<U>: Copy {
    /// The converted value.
    fn convert(self) -> U;
}

macro_rules! cast {
    ($from:ty => $to:ty, |$x:ident| $body:expr) => {
        impl Cast<$to> for $from {
            #[inline(always)]
            fn convert(self) -> $to {
                let $x = self;
                $body
            }
        }
    };
}

macro_rules! numbers {
    ($($number:ty)*) => {
        numbers!(@each [$($number)*] $($number)*);
    };
    (@each $all:tt $($number:ty)*) => {$(
        numbers!(@from $number: $all);
        cast!($number => bool, |x| !x.is_zero());
        cast!(bool => $number, |x| u8::from(x).as_());
        cast!(f16 => $number, |x| x.to_f32().as_());
        cast!(bf16 => $number, |x| x.to_f32().as_());
        cast!($number => f16, |x| f16::from_f32(x.as_()));
        cast!($number => bf16, |x| bf16::from_f32(x.as_()));
        cast!($number => Complex<f32>, |x| Complex::new(x.as_(), 0.0));
        cast!($number => Complex<f64>, |x| Complex::new(x.as_(), 0.0));
    )*};
    (@from $from:ty: [$($to:ty)*]) => {
        $(cast!($from => $to, |x| x.as_());)*
    };
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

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
