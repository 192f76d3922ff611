//! Positions along an axis, as operands.

use crate::engine::{Binder, ByLane, Check, Cursor, Depth, Hints, Mode, speculate};
use crate::error::Result;
use crate::expr::Expr;
use crate::op::{Op, OpOf, Operand, Visitor};
use crate::rank::Rank;
use crate::shape::{self, Int};

/// The node of [`index`].
#[derive(Clone, Copy)]
pub struct Index {
    axis: isize,
    /// Once bound: 1 if the axis is the last, along which lanes run, and otherwise 0.
    is_last: usize,
}

/// The position along an axis of the shape being computed. Negative axes count from the end.
///
/// ```
/// use matx::prelude::*;
///
/// let mut a = Tensor::zeros([2, 3])?;
/// a.assign(index(0) * 10 + index(1)).run()?;
/// assert_eq!(a.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// Under a view, such as `t` or `roll`, the shape being computed is that of the view's input.
/// An axis that the shape lacks is an error when the expression runs.
pub fn index(axis: impl Int) -> Expr<Index> {
    Expr(Index { axis: shape::narrowed(axis) as isize, is_last: 0 })
}

#[inline(always)]
fn position<R: Rank>(index: R, axis: isize) -> usize {
    index.on(if axis < 0 { R::N.wrapping_add_signed(axis) } else { axis as usize })
}

impl Op for Index {
    type Item = usize;
    type Rank = [usize; 0];
    const HINTS: Hints = Hints { has_index: true, ..Hints::CONSTANT };

    #[inline(always)]
    fn size(&self) -> [usize; 0] {
        []
    }

    fn eval(&self, []: [usize; 0]) -> usize {
        panic!("`index` has no value outside a shape")
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        self.is_last = usize::from(shape::axis(self.axis, R::N)? + 1 == R::N);
        binder.reads.indexed = true;
        Ok(())
    }

    #[inline(always)]
    fn broadcast_eval<R: Rank>(&self, index: R, _: Check) -> usize {
        position(index, self.axis)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = usize> {
        // Indices are usually listed in order, ending with the last axis. A kernel that knows
        // which one varies from lane to lane shares the work that depends on the others.
        let is_last = speculate(self.is_last, !0, usize::from(!cursor.index_follows)) != 0;
        let (axis, last) = (self.axis, R::N.saturating_sub(1));
        #[inline(always)]
        move |lane| {
            let index = cursor.index(lane);
            if is_last { index.on(last) } else { position(index.with(last, 0), axis) }
        }
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("index")
    }
}

/// The node of [`index_of`].
#[derive(Clone, Copy)]
pub struct IndexOf<O> {
    like: O,
    axis: isize,
}

/// The position along an axis of `like`, with `like`'s shape. Its items are not read.
///
/// ```
/// use matx::prelude::*;
///
/// let t = Tensor::<f32, 2>::zeros([2, 2])?;
/// assert_eq!(index_of(&t, 1).to_vec()?, [0, 1, 0, 1]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// An axis that `like` lacks is an error when the expression runs.
pub fn index_of<X: Operand>(like: X, axis: impl Int) -> Expr<IndexOf<OpOf<X>>> {
    Expr(IndexOf { like: like.node(), axis: shape::narrowed(axis) as isize })
}

impl<O: Op> Op for IndexOf<O> {
    type Item = usize;
    type Rank = O::Rank;

    #[inline(always)]
    fn size(&self) -> O::Rank {
        self.like.size()
    }

    #[inline(always)]
    fn eval(&self, index: O::Rank) -> usize {
        position(index, self.axis)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.like);
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        shape::axis(self.axis, O::Rank::N)?;
        binder.computed(self)
    }
}
