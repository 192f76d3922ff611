//! Formulas of a few reductions and views, each written as a user could.

use std::ops::{Mul, Sub};

use matx_core::functions::Abs;
use matx_core::math::Magnitude;
use matx_core::nodes::Call;
use matx_core::rank::Smaller;
use matx_core::reducers::{Bounds, Extreme, Sum, Widen};
use matx_core::shape::{self, Int};
use matx_core::{Elementwise, Expr, Float, Op, Operand, Rank, Reduction, Views};

use super::Reduce;
use crate::error::Result;

/// An expression with these items and this rank.
macro_rules! lazy {
    ($item:ty, $rank:ty) => { Expr<impl Op<Item = $item, Rank = $rank>> };
}

/// Common formulas, for `&Tensor`, views and expressions. Each is lazy, and fuses as if it were written out.
///
/// ```
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 2], vec![1000.0f32, 1000., 3., 4.])?;
/// assert_eq!(x.softmax(-1).slice(s![0])?.to_vec()?, [0.5, 0.5]);
/// assert_eq!(x.dot(x.slice(s![1])?).to_vec()?, [7000., 25.]);
/// assert_eq!(x.diff(1)?.to_vec()?, [0., 1.]);
/// assert_eq!(x.trace()?.item()?, 1004.);
/// # Ok::<(), matx::Error>(())
/// ```
pub trait Formulas: Operand {
    /// `exp(x) / sum(exp(x))` along an axis, with no overflow. Half floats are worked out in `f32`.
    fn softmax(self, axis: impl Int) -> lazy!(Self::Item, Self::Shape)
    where
        Self::Item: Float,
    {
        let e = below_max(self.node().expr(), axis).exp();
        (e / e.sum().axis(axis).keepdims()).cast::<Self::Item>()
    }

    /// The logarithm of [`softmax`](Self::softmax), which stays finite where that is 0.
    fn log_softmax(self, axis: impl Int) -> lazy!(Self::Item, Self::Shape)
    where
        Self::Item: Float,
    {
        let x = below_max(self.node().expr(), axis);
        (x - x.exp().sum().axis(axis).keepdims().ln()).cast::<Self::Item>()
    }

    /// The sum of the absolute values. Like [`norm`](Reduce::norm), it takes `.axis(k)`.
    fn norm_l1(self) -> Reduction<Call<Abs, Self::Node>, Sum>
    where
        Self::Item: Magnitude<Output: Widen>,
    {
        self.abs().sum()
    }

    /// The greatest absolute value. Like [`norm`](Reduce::norm), it takes `.axis(k)`.
    fn norm_max(self) -> Reduction<Call<Abs, Self::Node>, Extreme<true>>
    where
        Self::Item: Magnitude<Output: Bounds>,
    {
        self.abs().max()
    }

    /// The sum of products with a vector, along the last axis. Neither is conjugated.
    fn dot<V>(
        self,
        vector: V,
    ) -> lazy!(<Self::Item as Widen>::Sum, Smaller<matx_core::rank::Max<Self::Shape, [usize; 1]>>)
    where
        Self::Item: Widen + Mul<Output = Self::Item>,
        V: Operand<Item = Self::Item, Shape = [usize; 1]>,
    {
        (self.node().expr() * vector.node().expr()).sum().axis(-1)
    }

    /// The sum of the diagonal of the last two axes.
    ///
    /// # Errors
    /// If there are fewer than two axes.
    fn trace(self) -> Result<lazy!(<Self::Item as Widen>::Sum, Smaller<Smaller<Self::Shape>>)>
    where
        Self::Item: Widen,
    {
        Ok(self.node().expr().diagonal(0)?.sum().axis(-1))
    }

    /// Each item less the one before it along an axis, which becomes one shorter unless it is empty.
    ///
    /// # Errors
    /// If there is no such axis.
    fn diff(self, axis: impl Int) -> Result<lazy!(Self::Item, Self::Shape)>
    where
        Self: Copy
            + Views<
                Rank = Self::Shape,
                View<Self::Shape>: Operand<Item = Self::Item, Shape = Self::Shape>,
            >,
        Self::Item: Sub<Output = Self::Item>,
    {
        let len = self.node().expr().shape()?[shape::axis(axis, Self::Shape::N)?];
        let (later, earlier) =
            (self.narrow(axis, len.min(1)..len)?, self.narrow(axis, 0..len.saturating_sub(1))?);
        Ok(later.node().expr() - earlier.node().expr())
    }
}

impl<X: Operand> Formulas for X {}

fn below_max<T: Float, O: Op<Item = T>>(x: Expr<O>, axis: impl Int) -> lazy!(T::Precise, O::Rank) {
    let x = x.cast::<T::Precise>();
    x - x.max().axis(axis).keepdims()
}
