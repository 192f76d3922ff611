//! Several arrays as one.

use alloc::vec::Vec;

use crate::error::Result;
use crate::nodes::{Inputs, gather, sized};
use crate::rank::Larger;
use crate::shape::{self, Int};
use crate::{Expr, Op, OpOf, Operand, Rank, ensure};

/// Operands with one item type and rank: an array of them, or a tuple of two to four of any kinds.
pub trait Parts {
    /// The type of their values.
    type Item: Copy;
    /// Their rank.
    type Rank: Rank;
    /// Their nodes.
    type Members: Members<Self::Item, Self::Rank>;

    /// Their nodes and shapes.
    ///
    /// # Errors
    /// If one has no shape.
    fn sized(self) -> Result<(Self::Members, Vec<Self::Rank>)>;
}

/// The nodes of [`Parts`].
pub trait Members<T, R>: Inputs {
    /// Shows `locate` the size of each in turn, and reads the first for which it gives an index.
    fn read(&self, locate: impl FnMut(R) -> Option<R>) -> Option<T>;
}

impl<X: Operand, const N: usize> Parts for [X; N] {
    type Item = X::Item;
    type Rank = X::Shape;
    type Members = [OpOf<X>; N];

    fn sized(self) -> Result<(Self::Members, Vec<Self::Rank>)> {
        let members = self.map(X::node);
        let shapes = members.iter().map(|&op| sized(Expr(op)).map(|(_, shape)| shape));
        Ok((members, shapes.collect::<Result<_>>()?))
    }
}

impl<O: Op, const N: usize> Members<O::Item, O::Rank> for [O; N] {
    #[inline(always)]
    fn read(&self, mut locate: impl FnMut(O::Rank) -> Option<O::Rank>) -> Option<O::Item> {
        let (op, index) = self.iter().find_map(|op| Some((op, locate(op.size())?)))?;
        Some(op.eval(index))
    }
}

macro_rules! tuples {
    ($(($($member:ident $k:tt)*))*) => {$(
        impl<T: Copy, R: Rank, $($member: Operand<Item = T, Shape = R>),*> Parts for ($($member,)*) {
            type Item = T;
            type Rank = R;
            type Members = ($(OpOf<$member>,)*);

            fn sized(self) -> Result<(Self::Members, Vec<R>)> {
                let parts = ($(sized(self.$k)?,)*);
                Ok((($(parts.$k.0,)*), alloc::vec![$(parts.$k.1),*]))
            }
        }

        impl<T, R, $($member: Op<Item = T, Rank = R>),*> Members<T, R> for ($($member,)*) {
            #[inline(always)]
            fn read(&self, mut locate: impl FnMut(R) -> Option<R>) -> Option<T> {
                $(if let Some(index) = locate(self.$k.size()) {
                    return Some(self.$k.eval(index));
                })*
                None
            }
        }
    )*};
}
tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

/// Joins arrays end to end along an axis.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2], vec![1, 2])?;
/// assert_eq!(matx::concat((&b, &b * 10), 0)?.to_vec()?, [1, 2, 10, 20]);
/// assert_eq!(matx::stack([&b, &b], -1)?.to_vec()?, [1, 1, 2, 2]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there are no parts or no such axis, or the shapes differ on another axis.
pub fn concat<P: Parts>(
    parts: P,
    axis: impl Int,
) -> Result<Expr<impl Op<Item = P::Item, Rank = P::Rank>>> {
    let ((members, shapes), axis) = (parts.sized()?, shape::axis(axis, P::Rank::N)?);
    ensure!(
        !shapes.is_empty() && shapes.iter().all(|s| s.with(axis, 0) == shapes[0].with(axis, 0)),
        "cannot concatenate shapes {shapes:?} along axis {axis}"
    );
    let len = shape::saturated(shapes.iter().map(|shape| shape[axis] as u128).sum());
    let shape = shapes[0].with(axis, len);
    shape::count(shape)?;
    Ok(gather("concat", members, shape, move |members, index| {
        let mut left = index.on(axis);
        let locate = |size: P::Rank| {
            let at = left;
            left = at.wrapping_sub(size.on(axis));
            (at < size.on(axis)).then(|| index.with(axis, at))
        };
        members.read(locate).expect("the index is out of bounds for the concatenation")
    }))
}

/// Joins arrays of one shape along a new axis. Position -1 is after the last axis.
///
/// # Errors
/// If there are no parts or no such position, or the shapes differ.
pub fn stack<P: Parts>(
    parts: P,
    position: impl Int,
) -> Result<Expr<impl Op<Item = P::Item, Rank = Larger<P::Rank>>>> {
    let ((members, shapes), new) = (parts.sized()?, shape::insert_position(position, P::Rank::N)?);
    ensure!(
        !shapes.is_empty() && shapes.iter().all(|&shape| shape == shapes[0]),
        "cannot stack shapes {shapes:?}"
    );
    let shape = Larger::<P::Rank>::from_fn(|k| match k == new {
        true => shapes.len(),
        false => shapes[0][k - usize::from(k > new)],
    });
    shape::count(shape)?;
    Ok(gather("stack", members, shape, move |members, index| {
        let at = P::Rank::from_fn(|k| if k < new { index[k] } else { index.on(k + 1) });
        let mut left = index.on(new).wrapping_add(1);
        let locate = |_| {
            left = left.wrapping_sub(1);
            (left == 0).then_some(at)
        };
        members.read(locate).expect("the index is out of bounds for the stack")
    }))
}
