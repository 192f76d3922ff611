//! Strides: how far apart neighbours along each axis are.

use super::count;
use crate::error::Result;
use crate::rank::Rank;

/// The strides, in elements, of a packed row-major tensor. An empty axis counts as 1.
///
/// # Errors
/// If the shape has too many elements.
pub fn default_strides<R: Rank>(shape: R) -> Result<R::Of<isize>> {
    count(shape)?;
    Ok(R::each(|k| shape.as_ref()[k + 1..].iter().map(|&len| len.max(1) as isize).product()))
}

/// The strides with which a strided view takes `new_shape` without copying, in the unit of
/// `strides`. `None` if there are none, or the shapes differ in their number of elements.
pub fn restride<R: Rank, Q: Rank>(
    shape: R,
    strides: R::Of<isize>,
    new_shape: Q,
) -> Option<Q::Of<isize>> {
    let elements = count(shape).ok()?;
    if elements != count(new_shape).ok()? {
        return None;
    }
    if elements == 0 {
        return Some(Q::each(|_| 0));
    }
    // From the innermost axis out, each new axis is cut from a run of evenly spaced elements.
    // A run that does not divide is extended by the next old axis, if that continues it.
    let mut old = (0..R::N).rev().filter(|&k| shape[k] != 1).map(|k| (shape[k], strides[k]));
    let (mut run, mut stride) =
        old.next().unwrap_or((1, strides.as_ref().last().map_or(0, |&s| s)));
    let mut new_strides = Q::each(|_| 0);
    for k in (0..Q::N).rev() {
        while run % new_shape[k] != 0 {
            let (len, next_stride) = old.next()?;
            if run == 1 {
                stride = next_stride;
            } else if Some(next_stride) != stride.checked_mul(run as isize) {
                return None;
            }
            run *= len;
        }
        new_strides[k] = stride;
        run /= new_shape[k];
        stride = stride.wrapping_mul(new_shape[k] as isize);
    }
    Some(new_strides)
}
