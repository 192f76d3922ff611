//! The wrapper that gives nodes their operators and methods.

use core::fmt;

use crate::engine::{Measured, describe};
use crate::error::Result;
use crate::op::Op;

/// A lazy expression. Nothing is computed until it is assigned or read.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([3], vec![1.0f32, 2., 3.])?;
/// let doubled = 2.0 * &b;
/// assert_eq!((doubled * doubled).to_vec()?, [4., 16., 36.]); // one kernel
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "an expression computes nothing until it is assigned or read"]
pub struct Expr<O>(pub O);

impl<O: Op> Expr<O> {
    /// The shape. An axis that takes its length from the destination is [`ANY`](crate::shape::ANY).
    ///
    /// # Errors
    /// If some operands do not broadcast together.
    pub fn shape(&self) -> Result<O::Rank> {
        Ok(Measured::new(self.0)?.shape())
    }
}

/// Prints the tree, one node a line, with item types and shapes.
impl<O: Op> fmt::Debug for Expr<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.0))
    }
}

crate::impl_operand!([O: Op] Expr<O> => O, O::Item, O::Rank, |expr| expr.0);
