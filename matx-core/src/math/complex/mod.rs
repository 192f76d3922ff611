//! Complex division and functions that hold over the whole range of floats.
//!
//! Nothing overflows or underflows on the way to a result that does not. Infinities, NaNs and the
//! signs of zeros on branch cuts are those of Annex G of C99.

mod division;
mod exponential;
mod inverse;

use num_complex::Complex;

pub use division::divide;
pub(crate) use division::divide_by;
pub(super) use exponential::{cosh, exp, ln, sinh, sqrt, tanh};
pub(super) use inverse::{acos, acosh, asinh, atanh};

use super::Binary;

/// `i z`.
#[inline(always)]
fn turned<T: Binary>(z: Complex<T>) -> Complex<T> {
    Complex::new(-z.im, z.re)
}

/// Each is `-i f(i z)`.
macro_rules! by_turning {
    ($($name:ident $hyperbolic:ident)*) => {$(
        #[inline(always)]
        pub(super) fn $name<T: Binary>(z: Complex<T>) -> Complex<T> {
            -turned($hyperbolic(turned(z)))
        }
    )*};
}
by_turning!(sin sinh tan tanh asin asinh atan atanh);

#[inline(always)]
pub(super) fn cos<T: Binary>(z: Complex<T>) -> Complex<T> {
    cosh(turned(z))
}

/// The greater magnitude of the two parts. NaN counts only if both are.
#[inline(always)]
pub(crate) fn extent<T: Binary>(z: Complex<T>) -> T {
    z.re.abs().max(z.im.abs())
}
