//! The size of a number.

use half::{bf16, f16};
use num_complex::Complex;

use super::Real;

/// A number that has an absolute value.
pub trait Magnitude: Copy {
    /// The type of that value, which for a complex number is real.
    type Output: Copy;

    /// The absolute value. That of the most negative integer wraps, as in NumPy.
    fn magnitude(self) -> Self::Output;
}

macro_rules! magnitudes {
    ($($($number:ty)* => $function:expr;)*) => {$($(
        impl Magnitude for $number {
            type Output = Self;

            #[inline(always)]
            fn magnitude(self) -> Self {
                $function(self)
            }
        }
    )*)*};
}

magnitudes! {
    u8 u16 u32 u64 u128 usize => core::convert::identity;
    i8 i16 i32 i64 i128 isize => Self::wrapping_abs;
    f16 bf16 f32 f64 => num_traits::float::FloatCore::abs;
}

impl<T: Real> Magnitude for Complex<T> {
    type Output = T;

    #[inline(always)]
    fn magnitude(self) -> T {
        Real::hypot(self.re, self.im)
    }
}
