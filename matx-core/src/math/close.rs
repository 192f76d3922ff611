//! Equality within a tolerance.

use half::{bf16, f16};
use num_complex::Complex;

use super::{Cast, is_nan};

/// How far `a` may be from `b`: `absolute + relative * |b|`, as in NumPy, whose defaults it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The part in proportion to `b`.
    pub relative: f64,
    /// The fixed part.
    pub absolute: f64,
    /// Whether NaN is close to NaN.
    pub equal_nan: bool,
}

impl Tolerance {
    /// Only equal values are close.
    pub const EXACT: Tolerance = Tolerance::new(0.0, 0.0);

    /// These two parts, with NaN close to nothing.
    pub const fn new(relative: f64, absolute: f64) -> Tolerance {
        Tolerance { relative, absolute, equal_nan: false }
    }

    /// The same, with NaN close to NaN.
    #[must_use]
    pub const fn equal_nan(self) -> Tolerance {
        Tolerance { equal_nan: true, ..self }
    }

    #[inline(always)]
    fn allows<T: PartialEq>(self, a: T, b: T, distance: f64, size: f64) -> bool {
        let near = distance.is_finite() & (distance <= self.absolute + self.relative * size);
        (a == b) | near | (self.equal_nan & is_nan(&a) & is_nan(&b))
    }
}

impl Default for Tolerance {
    fn default() -> Tolerance {
        Tolerance::new(1e-5, 1e-8)
    }
}

/// A value that can be compared within a tolerance. An infinity is close only to itself.
pub trait Close: Copy {
    /// Whether this is within `tolerance` of `other`.
    fn is_close(self, other: Self, tolerance: Tolerance) -> bool;
}

macro_rules! close {
    ($($($type:ty)* => |$a:ident, $b:ident| $distance:expr, $size:expr;)*) => {$($(
        impl Close for $type {
            #[inline(always)]
            fn is_close(self, $b: Self, tolerance: Tolerance) -> bool {
                let $a = self;
                tolerance.allows($a, $b, $distance, $size)
            }
        }
    )*)*};
}

#[inline(always)]
fn length<T: Cast<f64>>(z: Complex<T>) -> f64 {
    libm::hypot(z.re.convert(), z.im.convert())
}

close! {
    u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize => |a, b| a.abs_diff(b) as f64, b.abs_diff(0) as f64;
    bool f16 bf16 f32 f64 => |a, b| (Cast::<f64>::convert(a) - Cast::<f64>::convert(b)).abs(), Cast::<f64>::convert(b).abs();
    Complex<f32> Complex<f64> => |a, b| length(a - b), length(b);
}

impl<T: Close, const N: usize> Close for [T; N] {
    #[inline(always)]
    fn is_close(self, other: Self, tolerance: Tolerance) -> bool {
        (0..N).fold(true, |all, k| all & self[k].is_close(other[k], tolerance))
    }
}
