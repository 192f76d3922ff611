//! Variance in one pass, by the pairwise update of Chan, Golub and LeVeque.

use core::hint::select_unpredictable;

use num_traits::Float;

use super::{Batch, Field, Fold, Reducer, Ring, Widen};
use crate::Element;
use crate::math::Cast;

/// What is known of some items.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Moments<F> {
    count: F,
    /// One of the items. The mean is kept relative to it, so a large common offset costs no digits.
    pivot: F,
    mean: F,
    /// The sum of squared distances from the mean.
    squares: F,
}

// SAFETY: it is four elements of one type.
unsafe impl<F: Element> Element for Moments<F> {
    const PLAIN: bool = F::PLAIN;
}

/// Finds the variance, or if `ROOT`, the standard deviation.
#[derive(Clone, Copy)]
pub struct Variance<const ROOT: bool> {
    /// What is taken from the count before dividing by it.
    pub ddof: usize,
}

impl<T: Widen<Float: Float>, const ROOT: bool> Reducer<T> for Variance<ROOT> {
    type Partial = Moments<T::Float>;
    type Output = T::Mean;
    const NAME: &'static str = if ROOT { "std" } else { "var" };

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        Moments { count: Ring::ZERO, pivot: Ring::ZERO, mean: Ring::ZERO, squares: Ring::ZERO }
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> Self::Partial {
        let pivot = Cast::<T::Float>::convert(item);
        // The product is NaN for an item that is not finite.
        Moments { count: Ring::ONE, pivot, mean: Ring::ZERO, squares: pivot.abs() * Ring::ZERO }
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        // Branches would keep a GPU from overlapping several of these, and a CPU from vectorising them.
        let (count, step) = (a.count + b.count, (b.pivot - a.pivot) + (b.mean - a.mean));
        let step = select_unpredictable(b.count == Ring::ZERO, Ring::ZERO, step);
        let shift = step * (b.count / count);
        let squares = a.squares + b.squares + step * shift * a.count;
        let pick = |own, both| select_unpredictable(a.count == Ring::ZERO, own, both);
        let (pivot, mean) = (pick(b.pivot, a.pivot), pick(b.mean, a.mean + shift));
        Moments { count, pivot, mean, squares: pick(b.squares, squares) }
    }

    #[inline(always)]
    fn append(&self, (all, count): (Self::Partial, usize), item: T, _: usize) -> Self::Partial {
        // The count is mostly a constant, and then so is its reciprocal.
        let count: T::Float = num_traits::cast(count.wrapping_add(1)).unwrap_or(Ring::ONE);
        let step = Cast::<T::Float>::convert(item) - all.pivot - all.mean;
        let shift = step * count.recip();
        Moments {
            count,
            pivot: all.pivot,
            mean: all.mean + shift,
            squares: all.squares + step * (step - shift),
        }
    }

    /// Two sums over items in the cache take less time than one update for each.
    #[inline(always)]
    fn of_batch<B: Batch>(&self, items: &B, part: impl Fn(B::Item) -> T + Copy) -> Self::Partial {
        let value = move |item| Cast::<T::Float>::convert(part(item));
        let (all, add) = (items.items(), Fold(Ring::ZERO, |a: T::Float, b| a + b));
        let (count, pivot) = (num_traits::cast(all.len()).unwrap_or(Ring::ONE), value(all[0]));
        let mean = items.reduce(add, move |item| value(item) - pivot) / count;
        let squares = items.reduce(add, move |item| (value(item) - pivot - mean).powi(2));
        Moments { count, pivot, mean, squares }
    }

    #[inline(always)]
    fn finish(&self, all: Self::Partial, count: usize) -> T::Mean {
        let variance = all.squares.over(count.saturating_sub(self.ddof));
        if ROOT { variance.sqrt() } else { variance }.convert()
    }
}
