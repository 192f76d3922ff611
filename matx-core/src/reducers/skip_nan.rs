//! Reductions of the items that are not NaN.

use num_traits::{One, Zero};

use super::Reducer;
use crate::math::{Cast, Float, is_nan};

/// The reducer `F`, for which NaN is no item. Its result must not depend on the count.
#[derive(Clone, Copy)]
pub struct SkipNan<F>(pub F);

impl<T: PartialEq, F: Reducer<T>> Reducer<T> for SkipNan<F> {
    type Partial = F::Partial;
    type Output = F::Output;
    const NAME: &'static str = F::NAME;

    #[inline(always)]
    fn identity(&self) -> F::Partial {
        self.0.identity()
    }

    #[inline(always)]
    fn lift(&self, item: T, position: usize) -> F::Partial {
        if is_nan(&item) { self.0.identity() } else { self.0.lift(item, position) }
    }

    #[inline(always)]
    fn combine(&self, a: F::Partial, b: F::Partial) -> F::Partial {
        self.0.combine(a, b)
    }

    #[inline(always)]
    fn finish(&self, all: F::Partial, count: usize) -> F::Output {
        self.0.finish(all, count)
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
