//! Gathering along an axis.

use super::mapped;
use crate::engine::fault::{self, Caller};
use crate::nodes::{gather, sized};
use crate::rank::{MAX_RANK, Plus, Smaller};
use crate::shape::{self, Int};
use crate::{Element, Op, Operand, Rank, ensure};

/// An integer that a tensor of positions can hold.
#[doc(hidden)]
pub trait Position: Element + Ord + core::fmt::Display {
    /// The value, or the nearest that an `i64` holds.
    fn to_i64(self) -> i64;
}

macro_rules! positions {
    ($($int:ty)*) => {$(
        impl Position for $int {
            #[inline(always)]
            fn to_i64(self) -> i64 {
                i64::try_from(self).unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
            }
        }
    )*};
}
positions!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// Where an index is on an axis of this length, if it is on it. A negative one counts from the end.
#[inline(always)]
pub(crate) fn from_either_end(index: i64, len: usize) -> Option<usize> {
    Some((index as usize).wrapping_add(if index < 0 { len } else { 0 })).filter(|&at| at < len)
}

#[inline(always)]
fn taken(index: impl Position, len: usize, caller: Caller) -> usize {
    let index = index.to_i64();
    // SAFETY: the caller is that of `fault::caller`.
    from_either_end(index, len).unwrap_or_else(|| unsafe { fault::bad_take(index, len, caller) })
}

/// Replaces an axis by the axes of `indices`, which say where along it to read. Negative indices
/// count from the end.
///
/// ```
/// use matx::prelude::*;
///
/// let palette = Tensor::from_vec([3], vec![10, 20, 30])?;
/// let picture = Tensor::from_vec([2, 2], vec![2, 0, -1, 1])?;
/// assert_eq!(matx::take(&palette, &picture, 0)?.to_vec()?, [30, 10, 30, 20]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// An index out of bounds makes the run fail, with the index and the line of this call.
///
/// # Errors
/// If there is no such axis, or the result has too many axes or elements.
#[track_caller]
pub fn take<X: Operand, I: Operand<Item: Position>>(
    x: X,
    indices: I,
    axis: impl Int,
) -> mapped!(X, Plus<Smaller<X::Shape>, I::Shape>) {
    let ((x, from), (indices, by)) = (sized(x)?, sized(indices)?);
    let caller = fault::caller();
    let (axis, added) = (shape::axis(axis, X::Shape::N)?, I::Shape::N);
    ensure!(
        X::Shape::N - 1 + added <= MAX_RANK,
        "taking {by:?} from {from:?} exceeds rank {MAX_RANK}"
    );
    let shape = Plus::<Smaller<X::Shape>, I::Shape>::from_fn(|k| match k.checked_sub(axis) {
        None => from[k],
        Some(own) if own < added => by[own],
        Some(_) => from[k + 1 - added],
    });
    shape::count(shape)?;
    let len = from[axis];
    Ok(gather("take", (x, indices), shape, move |(x, indices), index| {
        let at = taken(indices.eval(Rank::from_fn(|k| index.on(axis + k))), len, caller);
        let own = |k: usize| index.on(if k < axis { k } else { (k + I::Shape::N).wrapping_sub(1) });
        x.eval(X::Shape::from_fn(own).with(axis, at))
    }))
}

/// Reads each line of `x` along an axis at the positions that the same line of `indices` holds, such as those
/// of `argsort`. The other axes broadcast, and negative indices count from the end.
///
/// ```
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 3], vec![10, 30, 20, 60, 40, 50])?;
/// let best = x.argmax().axis(1).keepdims();
/// assert_eq!(matx::take_along_axis(&x, best, 1)?.to_vec()?, [30, 60]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// An index out of bounds makes the run fail, with the index and the line of this call.
///
/// # Errors
/// If there is no such axis, or the others do not broadcast.
#[track_caller]
pub fn take_along_axis<X: Operand, I: Operand<Item: Position, Shape = X::Shape>>(
    x: X,
    indices: I,
    axis: impl Int,
) -> mapped!(X) {
    let ((x, from), (indices, by), caller) = (sized(x)?, sized(indices)?, fault::caller());
    let axis = shape::axis(axis, X::Shape::N)?;
    let (len, others) = (from[axis], from.with(axis, 1));
    ensure!(
        shape::can_broadcast(others, by),
        "indices of shape {by:?} do not fit {from:?} apart from axis {axis}"
    );
    let shape = shape::broadcast(others, by)?;
    Ok(gather("take_along_axis", (x, indices), shape, move |(x, indices), index| {
        let own = |size: X::Shape| X::Shape::from_fn(|k| if size[k] == 1 { 0 } else { index[k] });
        x.eval(own(from).with(axis, taken(indices.eval(own(by)), len, caller)))
    }))
}
