//! Products. Floats carry their exponent apart, so that no order of combining can overflow or
//! underflow where the whole product does not.

use num_complex::Complex;

use super::{Reducer, Ring, Widen};
use crate::Element;
use crate::math::complex::extent;
use crate::math::{Binary, Cast};

/// The product so far of some `T`.
pub trait Factors<T>: Element {
    /// That of one item.
    fn of(item: T) -> Self;

    /// That of the items of both.
    #[must_use]
    fn and(self, other: Self) -> Self;

    /// The product.
    fn value(self) -> T;
}

/// A product that is held in its own type, as those of integers are.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Plain<T>(T);

// SAFETY: it is one element.
unsafe impl<T: Element> Element for Plain<T> {
    const PLAIN: bool = T::PLAIN;
}

impl<T: Ring> Factors<T> for Plain<T> {
    #[inline(always)]
    fn of(item: T) -> Self {
        Plain(item)
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Plain(self.0.times(other.0))
    }

    #[inline(always)]
    fn value(self) -> T {
        self.0
    }
}

/// A value near one, and the power of two to scale it by.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scaled<T>(i64, T);

// SAFETY: both fields are elements.
unsafe impl<T: Element> Element for Scaled<T> {
    const PLAIN: bool = T::PLAIN && size_of::<Self>() == size_of::<i64>() + size_of::<T>();
}

macro_rules! scaled {
    ($($float:ty)*) => {$(
        scaled!(@ $float, $float, |x| x, |exponent| x.scaled(exponent));
        scaled!(@ Complex<$float>, $float, |z| extent(z),
            |exponent| Complex::new(z.re.scaled(exponent), z.im.scaled(exponent)));
    )*};
    (@ $type:ty, $float:ty, |$x:ident| $extent:expr, |$exponent:ident| $scaled:expr) => {
        impl Factors<$type> for Scaled<$type> {
            #[inline(always)]
            fn of($x: $type) -> Self {
                let exponent = $extent.exponent();
                Scaled(exponent.into(), $x * <$float>::power_of_two(exponent.wrapping_neg()))
            }

            #[inline(always)]
            fn and(self, other: Self) -> Self {
                let Scaled(exponent, near_one) = Self::of(self.1 * other.1);
                Scaled(exponent.wrapping_add(self.0).wrapping_add(other.0), near_one)
            }

            #[inline(always)]
            fn value(self) -> $type {
                let ($exponent, $x) = (self.0.clamp(i16::MIN.into(), i16::MAX.into()) as i32, self.1);
                $scaled
            }
        }
    };
}
scaled!(f32 f64);

impl<T: Copy, F: Factors<T>, const N: usize> Factors<[T; N]> for [F; N] {
    #[inline(always)]
    fn of(item: [T; N]) -> Self {
        item.map(F::of)
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        core::array::from_fn(|k| self[k].and(other[k]))
    }

    #[inline(always)]
    fn value(self) -> [T; N] {
        self.map(F::value)
    }
}

/// Multiplies items.
#[derive(Clone, Copy)]
pub struct Product;

impl<T: Widen> Reducer<T> for Product {
    type Partial = <T::Wide as Ring>::Factors;
    type Output = T::Sum;
    const NAME: &'static str = "prod";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        Factors::of(T::Wide::ONE)
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> Self::Partial {
        Factors::of(Cast::<T::Wide>::convert(item))
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        a.and(b)
    }

    #[inline(always)]
    fn finish(&self, all: Self::Partial, _: usize) -> T::Sum {
        all.value().convert()
    }
}
