//! The numbers that are transformed, and roots of unity.

use core::f64::consts::TAU;
use core::ops::{Add, Mul, Sub};

use num_complex::Complex;

use super::{Form, FromReal, ToReal, Whole};
use crate::sealed::Sealed;
use crate::{Element, Float};

/// What signals are made of: `f32`, `f64` and their complex forms.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sample of a signal",
    note = "samples are `f32`, `f64` and their complex forms: convert with `.cast::<f32>()`"
)]
pub trait Sample:
    Element + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Sealed
{
    /// The type of each part.
    type Real: Precision;
    /// The same with parts of `f64`.
    type Wide: Sample<Real = f64, Wide = Self::Wide>;
    /// The transform that gives its frequencies with none repeated.
    #[doc(hidden)]
    type Spectrum: Form<Real = Self::Real, Out = Complex<Self::Real>>;
    /// The one that goes back from those.
    #[doc(hidden)]
    type Signal: Form<Real = Self::Real, In = Complex<Self::Real>, Out = Self>;
    /// Whether it has no imaginary part.
    const IS_REAL: bool;

    /// As a complex number of any precision.
    fn to_complex<T: Precision>(self) -> Complex<T>;

    /// From one, or from its real part.
    fn from_complex<T: Precision>(z: Complex<T>) -> Self;

    /// `self + x * weight`, with each product added before it is rounded. A real sample takes only a real weight.
    #[doc(hidden)]
    #[inline(always)]
    #[must_use]
    fn plus_product<H: Sample<Real = Self::Real>>(self, x: Self, weight: H) -> Self {
        let (z, weight) = (x.to_complex::<Self::Real>(), weight.to_complex());
        let sum = self.plus_scaled(x, weight.re);
        if H::IS_REAL {
            sum
        } else {
            sum.plus_scaled(Complex::new(-z.im, z.re).to_sample(), weight.im)
        }
    }

    /// The same, by a real weight.
    #[doc(hidden)]
    #[must_use]
    fn plus_scaled(self, x: Self, weight: Self::Real) -> Self;

    /// Each part times a factor.
    #[inline(always)]
    #[must_use]
    fn scaled(self, factor: Self::Real) -> Self {
        let z = self.to_complex::<Self::Real>();
        Self::from_complex(Complex::new(z.re * factor, z.im * factor))
    }

    /// As another kind of sample.
    #[inline(always)]
    fn to_sample<S: Sample>(self) -> S {
        S::from_complex(self.to_complex::<Self::Real>())
    }
}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "this needs real items of `f32` or `f64`, not `{Self}`",
    note = "convert with `.cast::<f32>()`, or for complex items use `fft` in the place of `rfft`"
)]
pub trait Precision: Float + Sample<Real = Self, Wide = f64> {
    /// The same number as an `f64`.
    #[doc(hidden)]
    fn wide(self) -> f64;
}

impl Sealed for f64 {}

macro_rules! precisions {
    ($($float:ty)*) => {$(
        impl Sample for $float {
            type Real = Self;
            type Wide = f64;
            type Spectrum = FromReal<Self>;
            type Signal = ToReal<Self>;
            const IS_REAL: bool = true;

            #[inline(always)]
            fn to_complex<T: Precision>(self) -> Complex<T> {
                Complex::new(T::of(self.into()), T::default())
            }

            #[inline(always)]
            fn from_complex<T: Precision>(z: Complex<T>) -> Self {
                z.re.wide() as Self
            }

            #[inline(always)]
            fn plus_scaled(self, x: Self, weight: Self) -> Self {
                num_traits::Float::mul_add(x, weight, self)
            }
        }

        impl Precision for $float {
            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
        }
    )*};
}
precisions!(f32 f64);

impl<T: Precision> Sealed for Complex<T> {}

impl<P: Precision> Sample for Complex<P> {
    type Real = P;
    type Wide = Complex<f64>;
    type Spectrum = Whole<P>;
    type Signal = Whole<P>;
    const IS_REAL: bool = false;

    #[inline(always)]
    fn to_complex<T: Precision>(self) -> Complex<T> {
        Complex::new(T::of(self.re.wide()), T::of(self.im.wide()))
    }

    #[inline(always)]
    fn from_complex<T: Precision>(z: Complex<T>) -> Self {
        z.to_complex()
    }

    #[inline(always)]
    fn plus_scaled(self, x: Self, weight: P) -> Self {
        Complex::new(self.re.plus_scaled(x.re, weight), self.im.plus_scaled(x.im, weight))
    }
}

/// `a * b`, in four instructions.
#[inline(always)]
pub fn product<T: Precision>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    a.scaled(b.re).plus_scaled(Complex::new(-a.im, a.re), b.im)
}

/// The powers of `exp(-2πi / n)`. Their angles are reduced in integers, so all are as accurate as the first.
#[derive(Clone, Copy, Default)]
pub struct Turns {
    /// `1 / n`, in 128 bits after the point.
    unit: [u64; 2],
}

/// `±1 / k!`, the coefficients of the sine and the cosine in turn.
const SERIES: [f64; 18] = {
    let (mut series, mut k) = ([1.0; _], 2);
    while k < series.len() {
        series[k] = -series[k - 2] / (k * (k - 1)) as f64;
        k += 1;
    }
    series
};

impl Turns {
    /// Those of an `n` that is not 0.
    pub const fn of(n: usize) -> Turns {
        let unit = (u128::MAX / n as u128).wrapping_add(1);
        Turns { unit: [(unit >> 64) as u64, unit as u64] }
    }

    /// Those that go the other way.
    #[must_use]
    pub const fn conj(self) -> Turns {
        Turns { unit: [!self.unit[0], !self.unit[1]] }
    }

    /// Power `k`. In `f32`, that is below 2^32.
    #[inline(always)]
    pub fn power<T: Precision>(self, k: u64) -> Complex<T> {
        let (phase, is_single) = (k.wrapping_mul(self.unit[0]), size_of::<T>() == 4);
        let (quarter, x) = if is_single {
            let phase = (phase >> 32) as u32;
            let rest = f64::from((phase << 2) as i32 as f32);
            (phase.wrapping_add(1 << 29) >> 30, T::of(rest) * T::of(TAU / (1u128 << 34) as f64))
        } else {
            let low = (u128::from(k).wrapping_mul(self.unit[1].into()) >> 64) as u64;
            let phase = phase.wrapping_add(low);
            let rest = (phase << 2) as i64 as f64;
            ((phase.wrapping_add(1 << 61) >> 62) as u32, T::of(rest * (TAU / (1u128 << 66) as f64)))
        };
        let (square, terms) = (x * x, if is_single { 4usize } else { 8 });
        let series = |k: usize| Complex::new(T::of(SERIES[k << 1]), T::of(SERIES[k << 1 | 1]));
        let mut sums = series(terms);
        crate::repeat!(7, |k| if k.wrapping_add(1) < terms {
            sums = series(terms.wrapping_sub(k).wrapping_sub(1)).plus_scaled(sums, square);
        });
        let (cos, sin) =
            (T::of(1.0).plus_product(sums.re, square), x.plus_product(sums.im, x * square));
        let (re, im) = if quarter & 1 == 0 { (cos, -sin) } else { (-sin, -cos) };
        if quarter & 2 == 0 { Complex::new(re, im) } else { Complex::new(-re, -im) }
    }
}
