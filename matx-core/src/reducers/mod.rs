//! What each reduction and scan means. The executors decide only the order of combining.

mod extremes;
mod product;
mod sums;
mod variance;
mod widen;

use core::marker::PhantomData;

pub use extremes::{ArgExtreme, Extreme};
pub use product::Product;
pub use sums::{Mean, Sum};
pub use variance::Variance;
pub use widen::Widen;
#[doc(hidden)]
pub use {
    extremes::{Best, Bounds},
    product::{Factors, Plain, Scaled},
    variance::Moments,
    widen::{Field, Ring},
};

use crate::Element;

/// A way to boil items of type `T` down to one value.
///
/// `combine` is associative, and leaves a value alone when given `identity`. For a reduction, but
/// not for a scan, it is also commutative.
pub trait Reducer<T>: Copy + Send + Sync {
    /// What is known of some items. It has at most 128 bytes.
    type Partial: Element;
    /// The result.
    type Output: Element;
    /// Its name in messages.
    const NAME: &'static str;
    /// Whether there is no result for no items.
    const NEEDS_ITEMS: bool = false;

    /// What is known of no items.
    fn identity(&self) -> Self::Partial;

    /// What is known of one item, at this row-major position among those of its result.
    fn lift(&self, item: T, position: usize) -> Self::Partial;

    /// What is known of two sets of items together.
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial;

    /// The result for `count` items.
    fn finish(&self, all: Self::Partial, count: usize) -> Self::Output;
}

/// An identity and a closure that combines two items.
#[derive(Clone, Copy)]
pub struct Fold<T, F>(pub T, pub F);

impl<T: Element, F: Fn(T, T) -> T + Copy + Send + Sync> Reducer<T> for Fold<T, F> {
    type Partial = T;
    type Output = T;
    const NAME: &'static str = "reduce";

    #[inline(always)]
    fn identity(&self) -> T {
        self.0
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, a: T, b: T) -> T {
        self.1(a, b)
    }

    #[inline(always)]
    fn finish(&self, all: T, _: usize) -> T {
        all
    }
}

/// The reducer of the partial results of `F`.
#[doc(hidden)]
pub struct Merge<F, T>(F, PhantomData<fn(T)>);

impl<F, T> Merge<F, T> {
    pub fn new(reducer: F) -> Self {
        Merge(reducer, PhantomData)
    }
}

impl<F: Copy, T> Clone for Merge<F, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F: Copy, T> Copy for Merge<F, T> {}

impl<T, F: Reducer<T>> Reducer<F::Partial> for Merge<F, T> {
    type Partial = F::Partial;
    type Output = F::Output;
    const NAME: &'static str = F::NAME;

    #[inline(always)]
    fn identity(&self) -> F::Partial {
        self.0.identity()
    }

    #[inline(always)]
    fn lift(&self, partial: F::Partial, _: usize) -> F::Partial {
        partial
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
