//! The inverse functions, by the identities of Kahan's "Branch Cuts for Complex Elementary
//! Functions", in which nothing cancels.

use num_complex::Complex;

use super::exponential::ln_modulus;
use super::{extent, sqrt};
use crate::math::Binary;

/// Whether 1 is lost beside `z`.
#[inline(always)]
fn is_large<T: Binary>(z: Complex<T>) -> bool {
    extent(z) > T::epsilon().recip()
}

/// `sqrt(1 - z)` and `sqrt(1 + z)`.
#[inline(always)]
fn roots<T: Binary>(z: Complex<T>) -> (Complex<T>, Complex<T>) {
    (sqrt(Complex::new(T::one() - z.re, -z.im)), sqrt(Complex::new(T::one() + z.re, z.im)))
}

#[inline(always)]
pub fn asinh<T: Binary>(z @ Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let (re, across) = if is_large(z) {
        (ln_modulus(z) + T::LN_2(), x.abs())
    } else {
        let (a, b) = roots(Complex::new(y, x));
        (a.re.fma(b.im, -a.im * b.re).asinh(), a.re.fma(b.re, -a.im * b.im))
    };
    Complex::new(re.copysign(x), if y == T::zero() { y } else { y.atan2(across) })
}

#[inline(always)]
pub fn acos<T: Binary>(z @ Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let (re, im) = if is_large(z) {
        (y.abs().atan2(x), ln_modulus(z) + T::LN_2())
    } else {
        let (a, b) = roots(z);
        (T::of(2.0) * a.re.atan2(b.re), a.re.fma(b.im, -a.im * b.re).asinh())
    };
    Complex::new(if x == T::zero() { T::FRAC_PI_2() } else { re }, im.copysign(-y))
}

#[inline(always)]
pub fn acosh<T: Binary>(z: Complex<T>) -> Complex<T> {
    let angle = acos(z);
    Complex::new(angle.im.abs(), angle.re.copysign(z.im))
}

#[inline(always)]
pub fn atanh<T: Binary>(z @ Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let (one, half, size) = (T::one(), T::of(0.5), x.abs());
    if is_large(z) {
        // The real part of `1 / z`.
        let modulus = (x * half).hypot(y * half);
        let re =
            if modulus.is_infinite() { T::zero() } else { x * T::of(0.25) / modulus / modulus };
        let im = if y.is_nan() | modulus.is_nan() { T::nan() } else { T::FRAC_PI_2() };
        return Complex::new(re.copysign(x), im.copysign(y));
    }
    let gap = one - size;
    let re = if (gap == T::zero()) & (y.abs() < T::epsilon()) {
        (T::LN_2() - y.abs().ln()) * half
    } else {
        (T::of(4.0) * size / gap.fma(gap, y * y)).ln_1p() * T::of(0.25)
    };
    let im = (y + y).atan2(gap.fma(one + size, -y * y)) * half;
    Complex::new(if x == T::zero() { x } else { re.copysign(x) }, im)
}
