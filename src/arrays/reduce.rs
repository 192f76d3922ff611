//! The methods that start reductions and scans.

use matx_core::functions::Cast;
use matx_core::nodes::Apply;
use matx_core::reducers::{
    ArgExtreme, Extreme, Fold, LogSumExp, Mean, NanExtreme, NanMean, NanSum, Norm, Product,
    Reducer, Sum, Variance,
};
use matx_core::shape::Int;
use matx_core::{Element, Elementwise, Operand, math};

use matx_core::stages::{Reduced, Scanned};
use matx_core::{Reduction, Scan};

use crate::algorithms::assign::{NoAxes, item};
use crate::error::Result;

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $reducer:expr;)*) => {$(
        $(#[$doc])*
        fn $name(self) -> Reduction<Self::Node, $type>
        where
            $type: Reducer<Self::Item>,
        {
            self.reduce_with($reducer)
        }
    )*};
}

macro_rules! of_truth {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $reducer:expr;)*) => {$(
        $(#[$doc])*
        fn $name(self) -> Reduction<Apply<Cast<bool>, Self::Node>, $type>
        where
            Self::Item: math::Cast<bool>,
        {
            self.cast().reduce_with($reducer)
        }
    )*};
}

/// The reductions and scans of `&Tensor`, views and expressions. None stores its input, and
/// each is an operand.
///
/// [`Widen`](matx_core::reducers::Widen) lists the types of sums and means. The same input on the
/// same device always gives the same bits; the last digits of a float sum differ between devices.
pub trait Reduce: Operand {
    reductions! {
        /// The sum, which of nothing is 0.
        sum: Sum = Sum;
        /// The product, which of nothing is 1.
        prod: Product = Product;
        /// The mean, which of nothing is NaN.
        mean: Mean = Mean;
        /// The variance of the population. See [`Reduction::ddof`].
        var: Variance<false> = Variance { ddof: 0 };
        /// The standard deviation of the population. See [`Reduction::ddof`].
        std: Variance<true> = Variance { ddof: 0 };
        /// The least item, or NaN if there is one. Of nothing it is an error.
        min: Extreme<false> = Extreme;
        /// The greatest item, or NaN if there is one. Of nothing it is an error.
        max: Extreme<true> = Extreme;
        /// The row-major position, among the reduced axes, of the first NaN or least item.
        argmin: ArgExtreme<false> = ArgExtreme;
        /// The row-major position, among the reduced axes, of the first NaN or greatest item.
        argmax: ArgExtreme<true> = ArgExtreme;
        /// The sum of the items that are not NaN.
        nansum: NanSum = NanSum;
        /// The mean of the items that are not NaN, or NaN if there are none.
        nanmean: NanMean = NanMean;
        /// The least item that is not NaN, or NaN if all are. Of nothing it is an error.
        nanmin: NanExtreme<false> = NanExtreme;
        /// The greatest item that is not NaN, or NaN if all are. Of nothing it is an error.
        nanmax: NanExtreme<true> = NanExtreme;
        /// `ln(sum(exp(x)))`, in one pass that does not overflow. Of nothing it is minus infinity.
        logsumexp: LogSumExp = LogSumExp;
        /// The Euclidean norm of real or complex floats, with no overflow or underflow on the way.
        norm: Norm = Norm;
    }

    of_truth! {
        /// Whether some item is not zero.
        any: Extreme<true, true> = Extreme;
        /// Whether no item is zero.
        all: Extreme<false, true> = Extreme;
        /// The number of items that are not zero.
        count_nonzero: Sum = Sum;
    }

    /// The one element of an operand of rank 0, such as a reduction over all axes. It waits for queued work.
    ///
    /// # Errors
    /// As for [`Evaluate::to_vec`](crate::Evaluate::to_vec).
    fn item(self) -> Result<Self::Item>
    where
        Self::Item: Element,
        Self::Shape: NoAxes,
    {
        item(self.node())
    }

    /// Combines items with a closure, in any order and grouping. So `f` must be associative and
    /// commutative, and `identity` must change nothing.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let b = Tensor::from_vec([3], vec![1, 2, 8])?;
    /// assert_eq!(b.reduce(0, |a, b| a | b).item()?, 11);
    /// # Ok::<(), matx::Error>(())
    /// ```
    fn reduce<F>(self, identity: Self::Item, f: F) -> Reduction<Self::Node, Fold<Self::Item, F>>
    where
        Self::Item: Element,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Send + Sync,
    {
        self.reduce_with(Fold(identity, f))
    }

    /// Reduces with any [`Reducer`].
    fn reduce_with<F: Reducer<Self::Item>>(self, reducer: F) -> Reduction<Self::Node, F> {
        Reduced::all(self.node(), reducer)
    }

    /// The sum of each item and those before it along an axis.
    fn cumsum(self, axis: impl Int) -> Scan<Self::Node, Sum>
    where
        Sum: Reducer<Self::Item>,
    {
        Scanned::along(self.node(), Sum, axis)
    }

    /// The product of each item and those before it along an axis.
    fn cumprod(self, axis: impl Int) -> Scan<Self::Node, Product>
    where
        Product: Reducer<Self::Item>,
    {
        Scanned::along(self.node(), Product, axis)
    }

    /// The greatest of each item and those before it along an axis. It is NaN from the first NaN on.
    fn cummax(self, axis: impl Int) -> Scan<Self::Node, Extreme<true>>
    where
        Extreme<true>: Reducer<Self::Item>,
    {
        Scanned::along(self.node(), Extreme, axis)
    }

    /// The least of each item and those before it along an axis. It is NaN from the first NaN on.
    fn cummin(self, axis: impl Int) -> Scan<Self::Node, Extreme<false>>
    where
        Extreme<false>: Reducer<Self::Item>,
    {
        Scanned::along(self.node(), Extreme, axis)
    }

    /// Combines each item with those before it along an axis, in order but in any grouping. So `f`
    /// must be associative, and `identity` must change nothing.
    fn scan<F>(
        self,
        axis: impl Int,
        identity: Self::Item,
        f: F,
    ) -> Scan<Self::Node, Fold<Self::Item, F>>
    where
        Self::Item: Element,
        F: Fn(Self::Item, Self::Item) -> Self::Item + Copy + Send + Sync,
    {
        Scanned::along(self.node(), Fold(identity, f), axis)
    }
}

impl<X: Operand> Reduce for X {}
