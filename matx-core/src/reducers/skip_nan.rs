//! Reductions of the items that are not NaN.

use num_traits::{One, Zero};

use super::{Reducer, Sum, Widen};
use crate::math::{Cast, Float, is_nan};

/// Adds the items that are not NaN.
#[derive(Clone, Copy)]
pub struct NanSum;

impl<T: Widen + PartialEq> Reducer<T> for NanSum {
    type Partial = T::Wide;
    type Output = T::Sum;
    const NAME: &'static str = "nansum";

    #[inline(always)]
    fn identity(&self) -> T::Wide {
        Reducer::<T>::identity(&Sum)
    }

    #[inline(always)]
    fn lift(&self, item: T, position: usize) -> T::Wide {
        if is_nan(&item) { Reducer::<T>::identity(&Sum) } else { Sum.lift(item, position) }
    }

    #[inline(always)]
    fn combine(&self, a: T::Wide, b: T::Wide) -> T::Wide {
        Reducer::<T>::combine(&Sum, a, b)
    }

    #[inline(always)]
    fn finish(&self, all: T::Wide, count: usize) -> T::Sum {
        Reducer::<T>::finish(&Sum, all, count)
    }
}

/// Averages the items that are not NaN. A partial result is their sum and their count.
#[derive(Clone, Copy)]
pub struct NanMean;

impl<T: Float> Reducer<T> for NanMean {
    type Partial = [T::Precise; 2];
    type Output = T;
    const NAME: &'static str = "nanmean";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        [Zero::zero(); 2]
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> Self::Partial {
        if is_nan(&item) { [Zero::zero(); 2] } else { [item.convert(), One::one()] }
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn finish(&self, [sum, count]: Self::Partial, _: usize) -> T {
        Cast::<T>::convert(sum / count)
    }
}

/// Finds the greatest item that is not NaN if `MAX`, and otherwise the least.
#[derive(Clone, Copy)]
pub struct NanExtreme<const MAX: bool>;

impl<T: Float, const MAX: bool> Reducer<T> for NanExtreme<MAX> {
    type Partial = T;
    type Output = T;
    const NAME: &'static str = if MAX { "nanmax" } else { "nanmin" };
    const NEEDS_ITEMS: bool = true;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::nan()
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, a: T, b: T) -> T {
        if is_nan(&b) | if MAX { a >= b } else { a <= b } { a } else { b }
    }

    #[inline(always)]
    fn finish(&self, all: T, _: usize) -> T {
        all
    }
}
