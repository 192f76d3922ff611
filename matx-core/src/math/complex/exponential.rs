//! The square root, the exponential, the logarithm and the hyperbolic functions.

use num_complex::Complex;

use super::extent;
use crate::math::Binary;

/// The exponent, which is even, by which to scale `z` for its modulus to be a normal number.
#[inline(always)]
fn rescue<T: Binary>(z: Complex<T>) -> i32 {
    match extent(z).exponent() {
        exponent if exponent >= T::REACH - 1 => -4,
        exponent if exponent <= 2 - T::REACH => 64,
        _ => 0,
    }
}

#[inline(always)]
fn modulus<T: Binary>(z: Complex<T>) -> T {
    z.re.hypot(z.im)
}

#[inline(always)]
pub fn sqrt<T: Binary>(z: Complex<T>) -> Complex<T> {
    let (shift, half) = (rescue(z), T::of(0.5));
    let safe = z * T::power_of_two(shift);
    let greater = ((safe.re.abs() + modulus(safe)) * half).sqrt() * T::power_of_two(-shift / 2);
    if z.im.is_infinite() {
        return Complex::new(T::infinity(), z.im);
    }
    let lesser = if greater == T::zero() { greater } else { z.im.abs() / (greater + greater) };
    let (re, im) = if z.re < T::zero() { (lesser, greater) } else { (greater, lesser) };
    Complex::new(re, im.copysign(z.im))
}

/// `factor * e^x * z`, for an `x` above `LN_LIMIT`, where `e^x` alone may overflow.
#[inline(always)]
fn times_large_exp<T: Binary>(z: Complex<T>, x: T, factor: T) -> Complex<T> {
    let (z, x) = (z * (factor * T::EXP_LIMIT), x - T::LN_LIMIT);
    let (z, x) = if x > T::LN_LIMIT { (z * T::EXP_LIMIT, x - T::LN_LIMIT) } else { (z, x) };
    z * x.exp()
}

#[inline(always)]
pub fn exp<T: Binary>(Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let turn = Complex::new(y.cos(), y.sin());
    let result = if x > T::LN_LIMIT { times_large_exp(turn, x, T::one()) } else { turn * x.exp() };
    if y == T::zero() {
        Complex::new(result.re, y)
    } else if x.is_infinite() & !y.is_finite() {
        if x < T::zero() { Complex::new(T::zero(), T::zero()) } else { Complex::new(x, T::nan()) }
    } else {
        result
    }
}

/// `ln |z|`.
#[inline(always)]
pub(super) fn ln_modulus<T: Binary>(z: Complex<T>) -> T {
    let (greater, shift) = (extent(z), rescue(z));
    if (greater > T::of(0.5)) & (greater < T::of(1.4)) {
        // `|z|² - 1`, with the squares' own rounding put back, since the rest may cancel.
        let lesser = if z.re.abs() == greater { z.im } else { z.re };
        let (a, b) = (greater * greater, lesser * lesser);
        let lost = greater.fma(greater, -a) + lesser.fma(lesser, -b);
        let half = T::of(0.5);
        let excess = if a < half { (a - half) + (b - half) } else { a - T::one() + b };
        return (excess + lost).ln_1p() * half;
    }
    T::of(-shift as f32).fma(T::LN_2(), modulus(z * T::power_of_two(shift)).ln())
}

#[inline(always)]
pub fn ln<T: Binary>(z: Complex<T>) -> Complex<T> {
    Complex::new(ln_modulus(z), z.im.atan2(z.re))
}

/// `sinh x * odd + i cosh x * even`, where the factors are the sine and cosine of one angle.
#[inline(always)]
fn hyperbolic<T: Binary>(x: T, odd: T, even: T) -> Complex<T> {
    if x.abs() > T::LN_LIMIT {
        let factors = Complex::new(odd * T::one().copysign(x), even);
        return times_large_exp(factors, x.abs(), T::of(0.5));
    }
    Complex::new(x.sinh() * odd, x.cosh() * even)
}

#[inline(always)]
pub fn sinh<T: Binary>(Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let Complex { re, im } = hyperbolic(x, y.cos(), y.sin());
    let keeps_x = !y.is_finite() & ((x == T::zero()) | x.is_infinite());
    Complex::new(if keeps_x { x } else { re }, if y == T::zero() { y } else { im })
}

#[inline(always)]
pub fn cosh<T: Binary>(Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let Complex { re: im, im: re } = hyperbolic(x, y.sin(), y.cos());
    let is_real = im.is_nan() & ((x == T::zero()) | (y == T::zero()));
    let zero = T::zero().copysign(x) * T::zero().copysign(y);
    let is_infinite = x.is_infinite() & !y.is_finite();
    Complex::new(if is_infinite { T::infinity() } else { re }, if is_real { zero } else { im })
}

#[inline(always)]
pub fn tanh<T: Binary>(Complex { re: x, im: y }: Complex<T>) -> Complex<T> {
    let (sin, cos) = (y.sin(), y.cos());
    if x.is_infinite() & !y.is_finite() {
        return Complex::new(T::one().copysign(x), T::zero().copysign(y));
    }
    // From here on the real part rounds to one, in either type.
    let (re, im) = if (x.abs() > T::of(22.0)) & y.is_finite() {
        let decay = (-x.abs()).exp();
        (T::one().copysign(x), T::of(4.0) * sin * cos * decay * decay)
    } else {
        let sinh = x.sinh();
        let divisor = sinh.fma(sinh, cos * cos);
        (sinh * x.cosh() / divisor, sin * cos / divisor)
    };
    Complex::new(if x == T::zero() { x } else { re }, if y == T::zero() { y } else { im })
}
