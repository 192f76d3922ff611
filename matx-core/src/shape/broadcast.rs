//! NumPy's broadcasting: shapes align at their last axis, and a length of 1 stretches.

use super::{ANY, Show, count};
use crate::ensure;
use crate::error::{Result, ShapeError};
use crate::rank::{Max, Rank};

/// The first axis of the broadcast on which two shapes disagree.
#[inline]
fn conflict(a: &[usize], b: &[usize]) -> Option<usize> {
    let stretches = |len: usize| len == 1 || len == ANY;
    let mut pairs = a.iter().rev().zip(b.iter().rev());
    let from_end = pairs.rposition(|(&x, &y)| x != y && !stretches(x) && !stretches(y))?;
    Some(a.len().max(b.len()) - 1 - from_end)
}

/// Whether two shapes have a broadcast.
pub fn can_broadcast(a: impl AsRef<[usize]>, b: impl AsRef<[usize]>) -> bool {
    conflict(a.as_ref(), b.as_ref()).is_none()
}

/// Whether `from` stretches to exactly `to`.
#[inline]
pub fn broadcasts_to(from: impl AsRef<[usize]>, to: impl AsRef<[usize]>) -> bool {
    let (from, to) = (from.as_ref(), to.as_ref());
    let mut pairs = from.iter().rev().zip(to.iter().rev());
    from.len() <= to.len() && pairs.all(|(&x, &y)| x == y || x == 1 || x == ANY)
}

/// The shape that both shapes stretch to.
///
/// # Errors
/// If they disagree on an axis, or the result has too many elements.
pub fn broadcast<A: Rank, B: Rank>(a: A, b: B) -> Result<Max<A, B>> {
    let shape = broadcast_for("broadcast", a, b)?;
    count(shape).map(|_| shape)
}

pub(crate) fn broadcast_for<A: Rank, B: Rank>(verb: &str, a: A, b: B) -> Result<Max<A, B>> {
    let differing = conflict(a.as_ref(), b.as_ref());
    ensure!(
        differing.is_none(),
        "cannot {verb} shapes {} and {}: axis {} differs",
        Show(a.as_ref()),
        Show(b.as_ref()),
        differing.unwrap_or(0)
    );
    Ok(broadcast_unchecked(a, b))
}

/// The broadcast of shapes that have one. It reports nothing, so it can run on a GPU.
#[inline(always)]
pub(crate) fn broadcast_unchecked<A: Rank, B: Rank>(a: A, b: B) -> Max<A, B> {
    let n = Max::<A, B>::N;
    Rank::from_fn(|k| {
        let x = if k + A::N >= n { a[k + A::N - n] } else { ANY };
        let y = if k + B::N >= n { b[k + B::N - n] } else { ANY };
        if x == ANY || (x == 1 && y != ANY) { y } else { x }
    })
}

#[inline]
pub(crate) fn check_broadcasts_to(from: &[usize], to: &[usize]) -> Result<()> {
    #[cold]
    fn error(from: &[usize], to: &[usize]) -> ShapeError {
        ShapeError::new(format_args!("cannot broadcast shape {} to {}", Show(from), Show(to)))
    }
    if broadcasts_to(from, to) { Ok(()) } else { Err(error(from, to)) }
}
