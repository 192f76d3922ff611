//! Division.

use core::any::TypeId;
use core::mem::transmute_copy;
use core::ops::Div;

use num_complex::Complex;

use super::extent;
use crate::math::Binary;

/// `a / b`, as the `/` of expressions computes it.
///
/// That is the type's own division, except for complex floats. There `num-complex` squares the
/// divisor, which overflows or underflows for half of all exponents. So call this in a closure.
///
/// ```
/// let z = matx::Complex::new(3e-24f32, 4e-24);
/// assert_eq!(matx::math::divide(z, z), matx::Complex::new(1.0, 0.0));
/// ```
#[inline(always)]
pub fn divide<T: Copy + Div<Output = T>>(a: T, b: T) -> T {
    divide_by(a, b)
}

/// [`divide`], by a value of any type.
#[inline(always)]
pub(crate) fn divide_by<T: Div<U, Output = T>, U>(a: T, b: U) -> T {
    macro_rules! of_parts {
        ($($part:ty)*) => {$(
            if const { size_of::<T>() == size_of::<U>() && size_of::<T>() == 2 * size_of::<$part>() && align_of::<T>() == align_of::<$part>() }
                && typeid::of::<T>() == TypeId::of::<Complex<$part>>()
                && typeid::of::<U>() == TypeId::of::<Complex<$part>>()
            {
                // SAFETY: they are the same type.
                return unsafe {
                    transmute_copy(&quotient::<$part>(transmute_copy(&a), transmute_copy(&b)))
                };
            }
        )*};
    }
    of_parts!(f32 f64);
    a / b
}

/// `a * b + c * d`, accurate even if the terms cancel.
#[inline(always)]
fn dot<T: Binary>(a: T, b: T, c: T, d: T) -> T {
    let rounded = c * d;
    a.fma(b, rounded) + c.fma(d, -rounded)
}

#[inline(always)]
fn quotient<T: Binary>(z: Complex<T>, w: Complex<T>) -> Complex<T> {
    let (above, below) = (extent(z).exponent(), extent(w).exponent());
    let near_one = |z: Complex<T>, exponent: i32| z * T::power_of_two(exponent.wrapping_neg());
    let (Complex { re: a, im: b }, Complex { re: c, im: d }) =
        (near_one(z, above), near_one(w, below));
    // A real divisor divides each part, which rounds only once.
    let ([re, im, divisor], exponent) = match w.im == T::zero() {
        true => ([z.re, z.im, w.re], 0),
        false => ([dot(a, c, b, d), dot(b, c, -a, d), dot(c, c, d, d)], above.wrapping_sub(below)),
    };
    let [first, second] =
        [exponent >> 1, exponent.wrapping_sub(exponent >> 1)].map(T::power_of_two);
    let result = Complex::new(re / divisor, im / divisor) * first * second;
    if !(result.re.is_nan() & result.im.is_nan()) {
        return result;
    }
    // An infinity has a direction, even if its other part is NaN.
    let unit = |x: T| if x.is_infinite() { T::one() } else { T::zero() }.copysign(x);
    let direction = |z: Complex<T>| Complex::new(unit(z.re), unit(z.im));
    let is_finite = |z: Complex<T>| z.re.is_finite() & z.im.is_finite();
    if extent(z).is_infinite() & is_finite(w) {
        direction(z) * Complex::new(c, -d) * T::infinity()
    } else if extent(w).is_infinite() & is_finite(z) {
        Complex::new(a, b) * direction(w).conj() * T::zero()
    } else {
        result
    }
}
