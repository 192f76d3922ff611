//! Products. Floats carry their exponent apart, so that no order of combining can overflow or
//! underflow where the whole product does not.

use num_complex::Complex;
use num_traits::Zero;

use super::{Reducer, Ring, Widen};
use crate::Element;
use crate::math::complex::extent;
use crate::math::{Binary, Cast};

/// The product so far of some `T`.
#[doc(hidden)]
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

/// A value, and the power of two to scale it by. That changes only where a product would not be normal.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scaled<T>(i64, T);

// SAFETY: both fields are elements.
unsafe impl<T: Element> Element for Scaled<T> {
    const PLAIN: bool = T::PLAIN && size_of::<Self>() == size_of::<i64>() + size_of::<T>();
}

/// Keeps the branch that calls it from being computed in any case.
#[cold]
#[inline]
fn rarely() {}

macro_rules! scaled {
    ($($float:ty)*) => {$(
        scaled!(@ $float, $float, |x| x, |exponent| x.scaled(exponent));
        scaled!(@ Complex<$float>, $float, |z| extent(z),
            |exponent| Complex::new(z.re.scaled(exponent), z.im.scaled(exponent)));
    )*};
    (@ $type:ty, $float:ty, |$x:ident| $extent:expr, |$exponent:ident| $scaled:expr) => {
        impl Factors<$type> for Scaled<$type> {
            #[inline(always)]
            fn of(item: $type) -> Self {
                Scaled(0, item)
            }

            #[inline(always)]
            fn and(self, other: Self) -> Self {
                let times = |a: Self, b: Self| Scaled(a.0.wrapping_add(b.0), a.1 * b.1);
                let plain @ Scaled(_, $x) = times(self, other);
                if $extent.is_normal() {
                    return plain;
                }
                rarely();
                if self.1.is_zero() || other.1.is_zero() {
                    return Scaled(0, plain.1);
                }
                times(self.near_one(), other.near_one())
            }

            #[inline(always)]
            fn value(self) -> $type {
                let Scaled(exponent, $x) = self;
                if exponent == 0 {
                    return $x;
                }
                rarely();
                let $exponent = exponent.clamp(i16::MIN.into(), i16::MAX.into()) as i32;
                $scaled
            }
        }

        impl Scaled<$type> {
            #[inline(always)]
            fn near_one(self) -> Self {
                let Scaled(exponent, $x) = self;
                let more = $extent.exponent();
                Scaled(exponent.wrapping_add(more.into()), $x * <$float>::power_of_two(more.wrapping_neg()))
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
