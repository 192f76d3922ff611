//! The trait that every node of an expression implements.

use crate::element::Element;
use crate::engine::{Binder, ByLane, Check, Cursor, Depth, Hints, Mode, Sizing, Strided, Twins};
use crate::error::Result;
use crate::expr::Expr;
use crate::mixing::Never;
use crate::nodes::Scalar;
use crate::rank::Rank;
use crate::shape::ANY;
use crate::stages::{self, Planner, Siblings};

/// A lazy array: a rank, a size, and a value at each index.
///
/// The same `eval` runs on the CPU and on the GPU.
///
/// ```
/// use matx::prelude::*;
///
/// #[derive(Clone, Copy)]
/// struct Checkers(usize);
///
/// impl Op for Checkers {
///     type Item = f32;
///     type Rank = [usize; 2];
///
///     fn size(&self) -> [usize; 2] {
///         [self.0, self.0]
///     }
///
///     fn eval(&self, [i, j]: [usize; 2]) -> f32 {
///         ((i + j) % 2) as f32
///     }
/// }
///
/// assert_eq!((Checkers(2).expr() * 3.0).to_vec()?, [0.0, 3.0, 3.0, 0.0]);
/// # Ok::<(), matx::Error>(())
/// ```
pub trait Op: Copy + Send + Sync {
    /// The type of the values.
    type Item: Copy;
    /// The rank, as the type of shapes and indices: `[usize; N]`.
    type Rank: Rank;

    /// The length of each axis. A run keeps the first answer, and lays out its memory by that alone.
    fn size(&self) -> Self::Rank;

    /// The value at an index within [`size`](Op::size).
    fn eval(&self, index: Self::Rank) -> Self::Item;

    /// Shows `visitor` each operator that this one reads.
    ///
    /// With it, their shapes and devices are checked before a run, `to_tensor` finds their device, and
    /// `describe` lists them. It is optional, unless an operand holds a reduction, a scan or `cached()`:
    /// a run computes those first, and finds them in the fields of `self` that are shown here.
    fn operands(&self, visitor: &mut impl Visitor) {
        let _ = visitor;
    }

    /// Wraps the operator so that it has arithmetic and views, and can be assigned.
    fn expr(self) -> Expr<Self> {
        Expr(self)
    }

    // The rest are fast paths. Their defaults are right for any operator, and each has a type in its
    // signature that cannot be named outside this crate, so no other can override them.

    /// What executors may assume when they choose packets and loops.
    #[doc(hidden)]
    const HINTS: Hints = Hints::COMPUTED;

    /// The size, or why the operands have none in common.
    #[doc(hidden)]
    fn checked_size(&self, sizing: &mut Sizing) -> Result<Self::Rank> {
        sizing.ask(self)
    }

    /// Checks that this broadcasts to the shape being computed, and prepares for `lanes`.
    #[doc(hidden)]
    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.computed(self)
    }

    /// Shows `planner` each stage that this reads.
    #[doc(hidden)]
    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        _: Check,
    ) -> core::result::Result<(), P::Error> {
        stages::prepare_operands(self, planner)
    }

    /// `list`, and then the reductions that [`Hints::siblings`] counts.
    #[doc(hidden)]
    fn siblings<Left: Depth>(&self, list: impl Siblings, _: Check) -> impl Siblings {
        list
    }

    /// The same values. A prepared stage gives a plain view, whose kernels are the same for any input.
    #[doc(hidden)]
    fn results(&self, _: Check) -> impl Op<Item = Self::Item, Rank = Self::Rank> {
        *self
    }

    /// A number that only equal nodes share. Those that are worth sharing take their class.
    #[doc(hidden)]
    fn number(&mut self, twins: &mut Twins) -> usize {
        twins.number::<Self, _>(self, &[], !0)
    }

    /// The value at an index of a shape that this broadcasts to.
    #[doc(hidden)]
    #[inline(always)]
    fn broadcast_eval<R: Rank>(&self, index: R, _: Check) -> Self::Item {
        self.eval(own_index(index, self.size()))
    }

    /// `eval`, for a caller that has checked the bounds itself.
    ///
    /// # Safety
    /// `index` is within `size`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn eval_inside(&self, index: Self::Rank, _: Check) -> Self::Item {
        self.eval(index)
    }

    /// The memory that holds its values, if it is a view.
    #[doc(hidden)]
    #[inline(always)]
    fn memory(&self, _: Check) -> Option<Strided<Self::Item, Self::Rank>> {
        None
    }

    /// Loads what the cursor's lanes need, and returns what gives each lane's value.
    ///
    /// # Safety
    /// `bind` and then `prepare` have succeeded, every lane lies within the bound shape, and this runs where the
    /// bound views live.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = Self::Item> {
        let size = if cursor.stretches { self.size() } else { Rank::from_fn(|_| ANY) };
        #[inline(always)]
        move |lane| self.eval(own_index(cursor.index(lane), size))
    }

    /// What `describe` calls this node, if not by the name of its type.
    #[doc(hidden)]
    fn label(&self, _: Check) -> Option<&'static str> {
        None
    }
}

/// Where an operator of this size is read, for an index of a shape that it broadcasts to.
#[inline(always)]
fn own_index<R: Rank, Own: Rank>(index: R, size: Own) -> Own {
    let skipped = R::N.wrapping_sub(Own::N);
    Own::from_fn(|k| if size[k] == 1 { 0 } else { index[skipped.wrapping_add(k)] })
}

/// Is shown the operands of an operator. See [`Op::operands`].
pub trait Visitor {
    /// Takes note of one operand.
    fn visit<O: Op>(&mut self, operand: &O);
}

/// What may stand beside an operator. Its type alone says which node it becomes.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand",
    note = "operands are `&tensor`, views, expressions and scalars: borrow a tensor, put `?` after a \
            `Result`, and wrap your own `Op` with `.expr()`"
)]
pub trait Term {
    type Value;
    type Leaf: Op<Item = Self::Value>;

    fn leaf(self) -> Self::Leaf;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Term for T {
    type Value = T;
    type Leaf = Scalar<T>;

    fn leaf(self) -> Scalar<T> {
        Scalar(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Never> Term for T
where
    (T,): Never,
{
    type Value = ();
    type Leaf = Scalar<()>;

    fn leaf(self) -> Scalar<()> {
        Scalar(())
    }
}

/// Makes an [`Operand`] a [`Term`], and an [`IntoOp`] of its items.
#[macro_export]
#[doc(hidden)]
macro_rules! impl_operand {
    ([$($generics:tt)*] $operand:ty => $node:ty, $item:ty, $rank:ty, |$this:ident| $make:expr) => {
        impl<$($generics)*> $crate::Operand for $operand {
            type Item = $item;
            type Shape = $rank;
            type Node = $node;

            fn node(self) -> $node {
                let $this = self;
                $make
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::Term for $operand {
            type Value = $item;
            type Leaf = $node;

            fn leaf(self) -> $node {
                $crate::Operand::node(self)
            }
        }

        impl<$($generics)*> $crate::IntoOp<$item> for $operand {
            type Op = $node;

            fn into_op(self) -> $node {
                $crate::Operand::node(self)
            }
        }
    };
}

/// Anything that stands for an array of `T` in an expression: `&Tensor`, a view, an [`Expr`], a
/// scalar, or a tuple of these, whose items are tuples.
///
/// The item is a parameter so that the `2.0` in `x.maximum(2.0)` takes the type of `x`'s items.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand with items of type `{T}`",
    note = "operands are `&tensor`, views, expressions, scalars and tuples of these",
    note = "wrap your own `Op` with `.expr()`, and convert items with `.cast()`"
)]
pub trait IntoOp<T>: Term<Value = T> {
    /// The node that this becomes.
    type Op: Op<Item = T>;

    /// Makes the node.
    fn into_op(self) -> Self::Op;
}

#[diagnostic::do_not_recommend]
impl<T: Element> IntoOp<T> for T {
    type Op = Scalar<T>;

    fn into_op(self) -> Scalar<T> {
        Scalar(self)
    }
}

/// An array that has the library's methods: `&Tensor`, a view or an [`Expr`].
///
/// Scalars are left out, so that these methods never clash with those of numbers.
pub trait Operand: Sized {
    /// The type of the values.
    type Item: Copy;
    /// The rank, as the type of its shape: `[usize; N]`.
    type Shape: Rank;
    /// The node that this becomes.
    type Node: Op<Item = Self::Item, Rank = Self::Shape>;

    /// Makes the node. In generic code, `x.node().expr()` has arithmetic and views.
    fn node(self) -> Self::Node;
}

/// The node that operand `X` becomes.
pub type OpOf<X> = <X as Operand>::Node;
/// The rank of operand `X`.
pub type RankOf<X> = <X as Operand>::Shape;
