//! The same elements in another shape.

use crate::element::Element;
use crate::engine::{Binder, ByLane, Check, Cursor, Depth, Hints, Mode, Strided, Unravel};
use crate::error::Result;
use crate::expr::Expr;
use crate::op::{Op, Visitor};
use crate::rank::Rank;
use crate::shape::{self, Int};
use crate::views::{Layout, ViewOf, Views};

/// The node of [`Expr::reshape`].
#[derive(Clone, Copy)]
pub struct Reshape<O: Op, R> {
    input: O,
    input_shape: Unravel<O::Rank>,
    shape: R,
}

impl<O: Op, R: Rank> Op for Reshape<O, R> {
    type Item = O::Item;
    type Rank = R;

    #[inline(always)]
    fn size(&self) -> R {
        self.shape
    }

    #[inline(always)]
    fn eval(&self, index: R) -> O::Item {
        self.input.eval(self.input_shape.index(shape::ravel(index, self.shape)))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.input);
    }
}

impl<O: Op> Expr<O> {
    /// The same elements, in row-major order, in another shape. One length may be -1.
    ///
    /// # Errors
    /// If the number of elements differs.
    pub fn reshape<const N: usize>(
        self,
        shape: [impl Int; N],
    ) -> Result<Expr<Reshape<O, [usize; N]>>> {
        let old = self.shape()?;
        let shape = shape::infer(shape, shape::count(old)?)?;
        let input_shape = Unravel::new(old);
        Ok(Expr(Reshape { input: self.0, input_shape, shape }))
    }

    /// The elements in one row.
    ///
    /// # Errors
    /// If the expression has no shape.
    pub fn flatten(self) -> Result<Expr<Reshape<O, [usize; 1]>>> {
        self.reshape([-1])
    }
}

/// The node of [`ViewOf::reshape`]: a plain view where strides allow, and otherwise a [`Reshape`].
#[derive(Clone, Copy)]
pub struct ReshapedView<'a, T: Element, R: Rank, Q: Rank> {
    /// Empty unless `is_restrided`. A `None` would leave stale bytes where a launch looks for the key.
    restrided: ViewOf<'a, T, Q>,
    is_restrided: bool,
    lazy: Reshape<ViewOf<'a, T, R>, Q>,
}

impl<T: Element, R: Rank, Q: Rank> Op for ReshapedView<'_, T, R, Q> {
    type Item = T;
    type Rank = Q;
    const HINTS: Hints = Hints::view::<T>();

    #[inline(always)]
    fn size(&self) -> Q {
        self.lazy.shape
    }

    #[inline(always)]
    fn eval(&self, index: Q) -> T {
        if self.is_restrided { self.restrided[index] } else { self.lazy.eval(index) }
    }

    #[inline(always)]
    fn memory(&self, check: Check) -> Option<Strided<T, Q>> {
        self.restrided.memory(check).filter(|_| self.is_restrided)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        self.lazy.operands(visitor);
    }

    fn bind<S: Rank>(&mut self, binder: &mut Binder<S>) -> Result<()> {
        if self.is_restrided { self.restrided.bind(binder) } else { self.lazy.bind(binder) }
    }

    #[inline(always)]
    unsafe fn lanes<S: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<S, M>,
    ) -> impl ByLane<Item = T> {
        // SAFETY: `bind` bound whichever is used, and the caller promises the rest.
        let lanes = unsafe {
            match self.is_restrided {
                true => {
                    crate::engine::Lanes::<T, M>::of(self.restrided.lanes::<S, M, Left>(cursor))
                }
                false => crate::engine::Lanes::of(self.lazy.lanes::<S, M, Left>(cursor)),
            }
        };
        #[inline(always)]
        // SAFETY: the caller asks only for lanes of `M`.
        move |lane| unsafe { lanes.get(lane) }
    }
}

impl<'a, T: Element, R: Rank> ViewOf<'a, T, R> {
    /// The same elements, in row-major order, in another shape. One length may be -1.
    ///
    /// Nothing is copied. Where strides cannot express the new shape, each index is worked out.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let b = Tensor::from_vec([2, 3], vec![1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(b.t().reshape([2, -1])?.slice(s![0])?.to_vec()?, [1, 4, 2]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the number of elements differs.
    pub fn reshape<const N: usize>(
        self,
        shape: [impl Int; N],
    ) -> Result<Expr<ReshapedView<'a, T, R, [usize; N]>>>
    where
        [usize; N]: Rank,
    {
        let lazy = self.expr().reshape(shape)?.0;
        let layout = self.layout().restrided(lazy.shape);
        let empty = || Layout::packed(self.address(), [0; N], size_of::<T>());
        // SAFETY: restriding keeps the elements. It never fails at rank 0, so the other has none.
        let restrided = unsafe { self.with_layout(layout.unwrap_or_else(empty)) };
        Ok(Expr(ReshapedView { restrided, is_restrided: layout.is_some(), lazy }))
    }

    /// The elements in one row.
    ///
    /// # Errors
    /// As for [`reshape`](Self::reshape).
    pub fn flatten(self) -> Result<Expr<ReshapedView<'a, T, R, [usize; 1]>>> {
        self.reshape([-1])
    }

    /// Reshapes to a true view, which a closure can index.
    ///
    /// # Errors
    /// If the number of elements differs, or strides cannot express the new shape.
    pub fn restride<const N: usize>(self, shape: [impl Int; N]) -> Result<ViewOf<'a, T, [usize; N]>>
    where
        [usize; N]: Rank,
    {
        // SAFETY: restriding keeps the elements.
        self.layout().reshaped(shape).map(|layout| unsafe { self.with_layout(layout) })
    }
}
