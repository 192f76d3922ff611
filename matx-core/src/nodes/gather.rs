//! A shape, and a closure that reads some inputs wherever it likes. Index mappings are this node.

use crate::engine::{
    Binder, ByLane, Check, Cursor, Depth, Measured, Mode, OwnShapes, Sizing, speculate,
};
use crate::error::Result;
use crate::expr::Expr;
use crate::op::{Op, OpOf, Operand, RankOf, Visitor};
use crate::rank::Rank;
use crate::shape;

/// Operators that are each read at indices of their own: a tuple or an array of them.
#[doc(hidden)]
pub trait Inputs: Copy + Send + Sync {
    /// Shows each to `visitor`.
    fn visit(&self, visitor: &mut impl Visitor);
}

macro_rules! tuples {
    ($(($($op:ident $k:tt)*))*) => {$(
        impl<$($op: Op),*> Inputs for ($($op,)*) {
            fn visit(&self, _visitor: &mut impl Visitor) {
                $(_visitor.visit(&self.$k);)*
            }
        }
    )*};
}
tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

impl<O: Op, const N: usize> Inputs for [O; N] {
    fn visit(&self, visitor: &mut impl Visitor) {
        self.iter().for_each(|op| visitor.visit(op));
    }
}

/// The node of [`gather`].
#[derive(Clone, Copy)]
pub struct Gather<I, R, F> {
    name: &'static str,
    inputs: I,
    shape: R,
    read: F,
    /// 0 once it is bound to a shape that stretches none of its axes.
    stretched: usize,
}

/// An operator of this shape, whose value is `read(&inputs, index)`. `name` is for descriptions.
///
/// ```
/// use matx::nodes::{gather, sized};
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([4], vec![1, 4, 9, 16])?;
/// let (x, [n]) = sized(&b)?;
/// let steps = gather("diff", (x,), [n - 1], |(x,), [i]| x.eval([i + 1]) - x.eval([i]));
/// assert_eq!(steps.to_vec()?, [3, 5, 7]);
/// # Ok::<(), matx::Error>(())
/// ```
pub fn gather<I: Inputs, R: Rank, T: Copy, F>(
    name: &'static str,
    inputs: I,
    shape: R,
    read: F,
) -> Expr<Gather<I, R, F>>
where
    F: Fn(&I, R) -> T + Copy + Send + Sync,
{
    Expr(Gather { name, inputs, shape, read, stretched: 1 })
}

/// An operand's node and its shape.
///
/// # Errors
/// If its own operands do not broadcast, or it takes its shape from a destination.
pub fn sized<X: Operand>(operand: X) -> Result<(OpOf<X>, RankOf<X>)> {
    let op = operand.node();
    Ok((op, Measured::whole(op)?.shape()))
}

impl<I: Inputs, R: Rank, T: Copy, F: Fn(&I, R) -> T + Copy + Send + Sync> Op for Gather<I, R, F> {
    type Item = T;
    type Rank = R;

    #[inline(always)]
    fn size(&self) -> R {
        self.shape
    }

    #[inline(always)]
    fn eval(&self, index: R) -> T {
        (self.read)(&self.inputs, index)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        self.inputs.visit(visitor);
    }

    fn checked_size(&self, _: &mut Sizing) -> Result<R> {
        OwnShapes::of(self)?;
        shape::count(self.shape).map(|_| self.shape)
    }

    fn bind<Q: Rank>(&mut self, binder: &mut Binder<Q>) -> Result<()> {
        self.stretched = usize::from(!binder.shape.as_ref().ends_with(self.shape.as_ref()));
        binder.computed(self)
    }

    #[inline(always)]
    fn broadcast_eval<Q: Rank>(&self, index: Q, _: Check) -> T {
        // Without the selects, neighbouring lanes share most of their index arithmetic.
        let (stretched, skipped) = (speculate(self.stretched, !0, 0) != 0, Q::N.wrapping_sub(R::N));
        self.eval(R::from_fn(|k| match stretched && self.shape[k] == 1 {
            true => 0,
            false => index[skipped.wrapping_add(k)],
        }))
    }

    #[inline(always)]
    unsafe fn lanes<Q: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<Q, M>,
    ) -> impl ByLane<Item = T> {
        #[inline(always)]
        move |lane| self.broadcast_eval(cursor.index(lane), Check::NEW)
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(self.name)
    }
}
