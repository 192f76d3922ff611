//! Circular shifts.

use super::mapped;
use crate::nodes::{gather, sized};
use crate::shape::{self, Int};
use crate::{Expr, Op, Operand, Rank};

/// Moves elements `shift` places up an axis. Those that pass its end come back at its start.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([4], vec![1, 2, 3, 4])?;
/// assert_eq!(matx::roll(&b, 1, 0)?.to_vec()?, [4, 1, 2, 3]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is no such axis.
pub fn roll<X: Operand>(x: X, shift: impl Int, axis: impl Int) -> mapped!(X) {
    let (x, shape) = sized(x)?;
    let axis = shape::axis(axis, X::Shape::N)?;
    let first = (-shift.wide()).rem_euclid(shape[axis].max(1) as i128) as usize;
    Ok(starting_at(x, X::Shape::ZERO.with(axis, first)))
}

/// Moves the zero frequency from the start of each of `axes` to its centre.
///
/// # Errors
/// If an axis is out of range or listed twice.
pub fn fftshift<X: Operand, const K: usize>(x: X, axes: [impl Int; K]) -> mapped!(X) {
    let ((x, shape), listed) = (sized(x)?, shape::axis_mask::<X::Shape>(&axes)?);
    Ok(starting_at(x, Rank::from_fn(|k| if listed[k] { shape[k].div_ceil(2) } else { 0 })))
}

/// Undoes [`fftshift`].
///
/// # Errors
/// If an axis is out of range or listed twice.
pub fn ifftshift<X: Operand, const K: usize>(x: X, axes: [impl Int; K]) -> mapped!(X) {
    let ((x, shape), listed) = (sized(x)?, shape::axis_mask::<X::Shape>(&axes)?);
    Ok(starting_at(x, Rank::from_fn(|k| if listed[k] { shape[k] / 2 } else { 0 })))
}

fn starting_at<O: Op>(x: O, first: O::Rank) -> Expr<impl Op<Item = O::Item, Rank = O::Rank>> {
    let shape = x.size();
    gather("roll", (x,), shape, move |(x,), index| {
        x.eval(Rank::from_fn(|k| {
            let at = index[k].wrapping_add(first[k]);
            at.min(at.wrapping_sub(shape[k]))
        }))
    })
}
