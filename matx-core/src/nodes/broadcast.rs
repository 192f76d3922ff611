//! An expression stretched to a shape.

use crate::engine::{Binder, Check, Sizing};
use crate::error::Result;
use crate::expr::Expr;
use crate::op::{Op, Visitor};
use crate::rank::Rank;
use crate::shape;

/// The node of [`Expr::broadcast_to`].
#[derive(Clone, Copy)]
pub struct Broadcast<O, R> {
    input: O,
    shape: R,
}

impl<O: Op> Expr<O> {
    /// Stretches the expression to `shape`, which becomes the shape that `index` and `apply_idx` see.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// assert_eq!(index(0).broadcast_to([2, 2])?.to_vec()?, [0, 0, 1, 1]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it does not broadcast to `shape`.
    pub fn broadcast_to<R: Rank>(self, shape: R) -> Result<Expr<Broadcast<O, R>>> {
        shape::count(shape)?;
        shape::check_broadcasts_to(self.shape()?.as_ref(), shape.as_ref())?;
        Ok(Expr(Broadcast { input: self.0, shape }))
    }
}

impl<O: Op, R: Rank> Op for Broadcast<O, R> {
    type Item = O::Item;
    type Rank = R;

    #[inline(always)]
    fn size(&self) -> R {
        self.shape
    }

    #[inline(always)]
    fn eval(&self, index: R) -> O::Item {
        self.input.broadcast_eval(index, Check::NEW)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.input);
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<R> {
        Ok(sizing.note(self.shape))
    }

    fn bind<Q: Rank>(&mut self, binder: &mut Binder<Q>) -> Result<()> {
        let mut own = Binder::new(self.shape);
        { self.input }.bind(&mut own)?;
        binder.reads.homes = binder.reads.homes.and(own.reads.homes);
        binder.reads.indexed = true;
        binder.check(self.shape.as_ref())
    }
}
