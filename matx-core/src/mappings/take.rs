//! Gathering along an axis.

use core::panic::Location;

use super::mapped;
use crate::engine::{fault, on_gpu};
use crate::nodes::{gather, sized};
use crate::rank::{MAX_RANK, Plus, Smaller};
use crate::shape::{self, Int};
use crate::{Element, Op, Operand, Rank, ensure};

/// An integer that a tensor of positions can hold.
#[doc(hidden)]
pub trait Position: Element + Ord + core::fmt::Display {
    /// The value, or `i64::MAX` if it is larger.
    fn to_i64(self) -> i64;
}

macro_rules! positions {
    ($($int:ty)*) => {$(
        impl Position for $int {
            #[inline(always)]
            fn to_i64(self) -> i64 {
                i128::min(self as i128, i64::MAX.into()) as i64
            }
        }
    )*};
}
positions!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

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
    let caller = if on_gpu() { None } else { Some(Location::caller()) };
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
        let given = indices.eval(Rank::from_fn(|k| index.on(axis + k))).to_i64();
        let at = (given as usize).wrapping_add(if given < 0 { len } else { 0 });
        if at >= len {
            // SAFETY: a `take` that a kernel makes for itself has no caller.
            unsafe { fault::bad_take(given, len, caller) };
        }
        let own = |k: usize| index.on(if k < axis { k } else { (k + I::Shape::N).wrapping_sub(1) });
        x.eval(X::Shape::from_fn(own).with(axis, at))
    }))
}
