//! What each reduction and scan means. The executors decide only the order of combining.

mod both;
mod extremes;
mod product;
mod scaled_sums;
mod skip_nan;
mod sums;
mod variance;
mod widen;

pub use extremes::{ArgExtreme, Extreme};
pub use product::Product;
pub use scaled_sums::{LogSumExp, Norm};
pub use skip_nan::{NanExtreme, NanMean, NanSum};
pub use sums::{Mean, Sum};
pub use variance::Variance;
pub use widen::{Ring, Widen};
#[doc(hidden)]
pub use {
    both::{Both, Nothing},
    extremes::{Best, Bounds},
    product::{Factors, Plain, Scaled},
    variance::Moments,
    widen::Field,
};

use crate::Element;
use crate::engine::{Check, global};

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
    /// Whether it never rounds, so that a long run of items loses nothing.
    const IS_EXACT: bool = false;

    /// What is known of no items.
    fn identity(&self) -> Self::Partial;

    /// What is known of one item, at this row-major position among those of its result.
    fn lift(&self, item: T, position: usize) -> Self::Partial;

    /// What is known of two sets of items together.
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial;

    /// What is known of `count` items, which is at least one, and one more that comes after them.
    #[inline(always)]
    fn append(
        &self,
        (all, _count): (Self::Partial, usize),
        item: T,
        position: usize,
    ) -> Self::Partial {
        self.combine(all, self.lift(item, position))
    }

    /// The result for `count` items.
    fn finish(&self, all: Self::Partial, count: usize) -> Self::Output;

    /// What is known of `part` of each of some items. Reducers side by side take them in turn.
    #[doc(hidden)]
    #[inline(always)]
    fn of_batch<B: Batch>(&self, items: &B, part: impl Fn(B::Item) -> T + Copy) -> Self::Partial
    where
        T: Copy,
    {
        items.reduce(*self, part)
    }

    /// [`write_result`]. No other crate can name its last argument, and so override it.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn write(
        &self,
        all: Self::Partial,
        count: usize,
        (address, k): (usize, usize),
        _: Check,
    ) {
        if const { size_of::<Self::Output>() > 0 } {
            // SAFETY: promised by the caller.
            unsafe {
                global(address)
                    .cast::<Self::Output>()
                    .wrapping_add(k)
                    .write(self.finish(all, count))
            }
        }
    }
}

/// Some items in the CPU's cache.
#[doc(hidden)]
pub trait Batch {
    type Item: Copy;

    /// All of them, of which there is at least one.
    fn items(&self) -> &[Self::Item];

    /// What is known of `part` of each.
    fn reduce<T: Copy, F: Reducer<T>>(
        &self,
        reducer: F,
        part: impl Fn(Self::Item) -> T,
    ) -> F::Partial;
}

/// Writes the result for `count` items as element `k` of the packed results at `address`.
///
/// # Safety
/// That element is the calling thread's alone.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn write_result<T, F: Reducer<T>>(
    reducer: &F,
    all: F::Partial,
    count: usize,
    (address, k): (usize, usize),
) {
    // SAFETY: promised by the caller.
    unsafe { reducer.write(all, count, (address, k), Check::NEW) }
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
