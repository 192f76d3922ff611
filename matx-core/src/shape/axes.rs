//! Naming axes.

use super::Int;
use crate::ensure;
use crate::error::Result;
use crate::rank::{MAX_RANK, Minus, Rank};

/// An axis as a number from 0, where -1 is the last.
///
/// # Errors
/// If `rank` has no such axis.
pub fn axis(axis: impl Int, rank: usize) -> Result<usize> {
    let (k, n) = (axis.wide(), rank as i128);
    ensure!((-n..n).contains(&k), "axis {k} is out of range for rank {rank}");
    Ok(k.rem_euclid(n) as usize)
}

/// Where a new axis goes, as a number from 0, where -1 is after the last.
///
/// # Errors
/// If `rank` has no such position, or is already [`MAX_RANK`].
pub fn insert_position(position: impl Int, rank: usize) -> Result<usize> {
    ensure!(rank < MAX_RANK, "cannot add an axis to rank {rank}: the limit is {MAX_RANK}");
    let (k, n) = (position.wide(), rank as i128 + 1);
    ensure!((-n..n).contains(&k), "cannot insert an axis at {k} into rank {rank}");
    Ok(k.rem_euclid(n) as usize)
}

/// The list of all axes: `[0, 1, ..]`.
pub fn all_axes<R: Rank>() -> R {
    R::from_fn(|k| k)
}

/// Which axes of rank `R` are listed.
///
/// # Errors
/// If one is out of range or listed twice.
pub fn axis_mask<R: Rank>(axes: &[impl Int]) -> Result<R::Of<bool>> {
    let mut mask = R::each(|_| false);
    for &listed in axes {
        let k = axis(listed, R::N)?;
        ensure!(!mask[k], "axes {axes:?} name axis {k} twice");
        mask[k] = true;
    }
    Ok(mask)
}

/// The shape left by reducing over `axes`, which are dropped.
///
/// # Errors
/// If an axis is out of range or listed twice.
pub fn reduced<R: Rank, I: Int, const K: usize>(
    shape: R,
    axes: [I; K],
) -> Result<Minus<R, [usize; K]>>
where
    [usize; K]: Rank,
{
    let mask = axis_mask::<R>(&axes)?;
    let mut left = (0..R::N).filter(|&k| !mask[k]);
    Ok(Rank::from_fn(|_| left.next().map_or(1, |k| shape[k])))
}

/// The shape left by reducing over `axes`, which are kept with length 1.
///
/// # Errors
/// If an axis is out of range or listed twice.
pub fn reduced_kept<R: Rank, I: Int>(shape: R, axes: impl AsRef<[I]>) -> Result<R> {
    let mask = axis_mask::<R>(axes.as_ref())?;
    Ok(R::from_fn(|k| if mask[k] { 1 } else { shape[k] }))
}

/// An axis that is kept until it is checked. One too large for this stays out of range.
pub(crate) fn narrowed(axis: impl Int) -> i64 {
    axis.wide().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
