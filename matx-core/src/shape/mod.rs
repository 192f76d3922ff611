//! Shape algebra, with checked arithmetic.
//!
//! ```
//! use matx::shape;
//!
//! assert_eq!(shape::broadcast([4, 1], [3])?, [4, 3]);
//! assert_eq!(shape::reduced([4, 5, 6], [-1, 0])?, [5]);
//! assert_eq!(shape::infer([-1, 2], 6)?, [3, 2]);
//! assert_eq!(shape::restride([2, 3], [1, 2], [6]), None);
//! # Ok::<(), matx::ShapeError>(())
//! ```

mod axes;
mod broadcast;
mod strides;

pub(crate) use axes::narrowed;
pub use axes::{all_axes, axis, axis_mask, insert_position, reduced, reduced_kept};
pub use broadcast::{broadcast, broadcasts_to, can_broadcast};
pub(crate) use broadcast::{broadcast_for, broadcast_unchecked, check_broadcasts_to};
pub use strides::{default_strides, restride};

use core::fmt;

use crate::ensure;
use crate::error::Result;
use crate::rank::{MAX_RANK, Plus, Rank};
use crate::sealed::Sealed;

/// The length of an axis that takes its length from the destination, as those of
/// [`apply_idx`](crate::apply_idx) do.
pub const ANY: usize = usize::MAX;

/// An integer given as an axis, a bound or a length. Negative ones count from the end.
///
/// Views believe its value, so it is sealed.
pub trait Int: Copy + fmt::Debug + Sealed {
    /// The value, in a type that holds all of them.
    fn wide(self) -> i128;
}

macro_rules! ints {
    ($($int:ty)*) => {$(
        impl Sealed for $int {}

        impl Int for $int {
            fn wide(self) -> i128 {
                self as i128
            }
        }
    )*};
}
ints!(i32 i64 isize u32 u64 usize);

/// Prints a shape, with `_` for [`ANY`].
#[derive(Clone, Copy)]
pub struct Show<'a>(pub &'a [usize]);

impl fmt::Display for Show<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (k, &len) in self.0.iter().enumerate() {
            f.write_str(if k > 0 { ", " } else { "" })?;
            if len == ANY { f.write_str("_") } else { write!(f, "{len}") }?;
        }
        f.write_str("]")
    }
}

/// The number of elements in a shape.
///
/// # Errors
/// If an axis is [`ANY`], or the nonzero lengths multiply to more than `isize::MAX`.
pub fn count(shape: impl AsRef<[usize]>) -> Result<usize> {
    let shape = shape.as_ref();
    ensure!(
        !shape.contains(&ANY),
        "an expression of shape {} takes its size from a destination: \
         assign it to a tensor, or give it a shape with `broadcast_to`",
        Show(shape)
    );
    let product = shape.iter().try_fold(1usize, |n, &len| n.checked_mul(len.max(1)));
    let product = product.unwrap_or(usize::MAX);
    ensure!(
        product <= isize::MAX as usize,
        "shape {shape:?} overflows: it has more than {} elements",
        isize::MAX
    );
    Ok(if shape.contains(&0) { 0 } else { product })
}

/// The shape that holds `elements`, with the length written as `-1`, if any, worked out.
///
/// # Errors
/// If there are two `-1` or another negative length, or no one shape holds `elements`.
pub fn infer<I: Int, const N: usize>(shape: [I; N], elements: usize) -> Result<[usize; N]> {
    let lens = shape.map(Int::wide);
    let unknown = lens.iter().filter(|&&len| len == -1).count();
    ensure!(unknown <= 1, "shape {shape:?} has more than one -1");
    ensure!(lens.iter().all(|&len| len >= -1), "shape {shape:?} has a length below -1");
    let known = count(lens.map(|len| len.unsigned_abs() as usize))?;
    ensure!(unknown == 0 || known > 0, "the -1 in shape {shape:?} could be any length");
    let fits = if unknown == 0 { known == elements } else { elements.is_multiple_of(known) };
    ensure!(fits, "cannot reshape {elements} elements to {shape:?}");
    Ok(lens.map(|len| if len == -1 { elements / known } else { len as usize }))
}

/// The axes of `a` followed by those of `b`.
///
/// # Errors
/// If that is more than [`MAX_RANK`] axes, or too many elements.
pub fn join<A: Rank, B: Rank>(a: A, b: B) -> Result<Plus<A, B>> {
    ensure!(A::N + B::N <= MAX_RANK, "shapes {a:?} and {b:?} together exceed rank {MAX_RANK}");
    let joined = Rank::from_fn(|k| if k < A::N { a[k] } else { b[k - A::N] });
    count(joined).map(|_| joined)
}

/// The index of the element at a row-major position within `shape`.
///
/// # Panics
/// If `shape` is empty.
pub fn unravel<R: Rank>(mut position: usize, shape: R) -> R {
    let mut index = R::ZERO;
    for k in (0..R::N).rev() {
        (position, index[k]) = (position / shape[k], position % shape[k]);
    }
    index
}

/// The row-major position of `index` within `shape`.
#[inline(always)]
pub fn ravel<R: Rank>(index: R, shape: R) -> usize {
    let mut position = 0usize;
    for k in 0..R::N {
        position = position.wrapping_mul(shape[k]).wrapping_add(index[k]);
    }
    position
}

/// A length that was worked out in a wider type. If it is too long, [`count`] then says so.
#[doc(hidden)]
pub fn saturated(len: u128) -> usize {
    len.min(ANY as u128 - 1) as usize
}

/// The index that follows `index` in row-major order. After the last comes the first.
#[inline(always)]
pub fn next_index<R: Rank>(mut index: R, shape: R) -> R {
    for k in (0..R::N).rev() {
        index[k] = index[k].wrapping_add(1);
        if index[k] < shape[k] {
            break;
        }
        index[k] = 0;
    }
    index
}

/// Checks that `shape` has `len` elements.
#[doc(hidden)]
pub fn check_len(shape: impl Rank, len: usize) -> Result<()> {
    let elements = count(shape)?;
    ensure!(elements == len, "shape {shape:?} needs {elements} elements, but there are {len}");
    Ok(())
}
