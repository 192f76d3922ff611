//! The functions of floats, with the version that each type uses.

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::Float;

use super::{complex, fast};
use crate::Element;

/// Declares a trait from rows of: the function, its `f32` version, and its `f64` version.
macro_rules! functions {
    (
        $(#[$doc:meta])* $trait:ident: $super:ident
        $(; $name:ident($($y:ident)?) = $single:path, $double:path)*
    ) => {
        $(#[$doc])*
        pub trait $trait: $super {$(
            #[doc = concat!("The function `", stringify!($name), "`.")]
            #[must_use]
            fn $name(self $(, $y: Self)?) -> Self;
        )*}

        functions!(@impl $trait f32: $($name($($y)?) |x| $single(x $(, $y)?);)*);
        functions!(@impl $trait f64: $($name($($y)?) |x| $double(x $(, $y)?);)*);
        functions!(@impl $trait f16: $($name($($y)?) |x| f16::from_f32($single(x.to_f32() $(, $y.to_f32())?));)*);
        functions!(@impl $trait bf16: $($name($($y)?) |x| bf16::from_f32($single(x.to_f32() $(, $y.to_f32())?));)*);
    };
    (@impl $trait:ident $type:ty: $($name:ident($($y:ident)?) |$x:ident| $body:expr;)*) => {
        impl $trait for $type {$(
            #[inline(always)]
            fn $name(self $(, $y: Self)?) -> Self {
                let $x = self;
                $body
            }
        )*}
    };
}

/// Gives complex numbers their version of each function.
macro_rules! also_complex {
    ($(#[$doc:meta])* $trait:ident: $super:ident $(; $name:ident() = $single:path, $double:path)*) => {
        functions!($(#[$doc])* $trait: $super $(; $name() = $single, $double)*);
        functions!(@impl $trait Complex<f32>: $($name() |z| complex::$name(z);)*);
        functions!(@impl $trait Complex<f64>: $($name() |z| complex::$name(z);)*);
    };
}

also_complex! {
    /// The functions of real and complex floats. They give the same bits on every device.
    ///
    /// In a closure, write `Analytic::tanh(z)`: `z.tanh()` is `num-complex`'s, which overflows sooner.
    Analytic: Element;
    sqrt() = Float::sqrt, Float::sqrt;
    exp() = fast::exp, libm::exp;
    ln() = fast::ln, libm::log;
    sin() = fast::sin, libm::sin;
    cos() = fast::cos, libm::cos;
    tan() = libm::tanf, libm::tan;
    asin() = libm::asinf, libm::asin;
    acos() = libm::acosf, libm::acos;
    atan() = libm::atanf, libm::atan;
    sinh() = libm::sinhf, libm::sinh;
    cosh() = libm::coshf, libm::cosh;
    tanh() = fast::tanh, libm::tanh;
    asinh() = libm::asinhf, libm::asinh;
    acosh() = libm::acoshf, libm::acosh;
    atanh() = libm::atanhf, libm::atanh
}

functions! {
    /// The functions of real floats only. They give the same bits on every device.
    Real: Analytic;
    cbrt() = libm::cbrtf, libm::cbrt;
    exp2() = libm::exp2f, libm::exp2;
    exp_m1() = libm::expm1f, libm::expm1;
    ln_1p() = libm::log1pf, libm::log1p;
    log2() = libm::log2f, libm::log2;
    log10() = libm::log10f, libm::log10;
    erf() = fast::erf, libm::erf;
    erfc() = libm::erfcf, libm::erfc;
    floor() = Float::floor, Float::floor;
    ceil() = Float::ceil, Float::ceil;
    trunc() = Float::trunc, Float::trunc;
    round() = Float::round, Float::round;
    round_ties_even() = libm::roundevenf, libm::roundeven;
    powf(y) = fast::powf, libm::pow;
    atan2(y) = libm::atan2f, libm::atan2;
    hypot(y) = libm::hypotf, libm::hypot;
    copysign(y) = f32::copysign, f64::copysign
}
