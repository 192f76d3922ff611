//! Changing the rate along an axis by a whole factor, with no filter.

use num_traits::Zero;

use super::mapped;
use crate::engine::Divisor;
use crate::error::Result;
use crate::nodes::{gather, sized};
use crate::shape::{self, Int};
use crate::{Op, Operand, Rank, ensure};

/// Puts `factor - 1` zeros after each element along an axis.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2], vec![1, 2])?;
/// assert_eq!(matx::upsample(&b, 2, 0)?.to_vec()?, [1, 0, 2, 0]);
/// assert_eq!(matx::repeat(&b, 2, 0)?.to_vec()?, [1, 1, 2, 2]);
/// assert_eq!(matx::downsample(&b, 2, 0)?.to_vec()?, [1]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is no such axis, `factor` is 0, or the result has too many elements.
pub fn upsample<X: Operand<Item: Zero>>(x: X, factor: usize, axis: impl Int) -> mapped!(X) {
    ensure!(factor > 0, "cannot upsample by a factor of 0");
    let (x, shape) = sized(x)?;
    let ((shape, axis), factor) = (longer(shape, factor, axis)?, Divisor::new(factor));
    Ok(gather("upsample", (x,), shape, move |(x,), index| match factor.div_rem(index.on(axis)) {
        (at, 0) => x.eval(index.with(axis, at)),
        _ => Zero::zero(),
    }))
}

/// Has each element `times` times in a row along an axis.
///
/// # Errors
/// If there is no such axis, or the result has too many elements.
pub fn repeat<X: Operand>(x: X, times: usize, axis: impl Int) -> mapped!(X) {
    let (x, shape) = sized(x)?;
    let ((shape, axis), times) = (longer(shape, times, axis)?, Divisor::new(times));
    Ok(gather("repeat", (x,), shape, move |(x,), index| {
        x.eval(index.with(axis, times.div_rem(index.on(axis)).0))
    }))
}

/// Keeps every `factor`th element along an axis, from the first.
///
/// # Errors
/// If there is no such axis, or `factor` is 0.
pub fn downsample<X: Operand>(x: X, factor: usize, axis: impl Int) -> mapped!(X) {
    ensure!(factor > 0, "cannot downsample by a factor of 0");
    let ((x, shape), axis) = (sized(x)?, shape::axis(axis, X::Shape::N)?);
    let shape = shape.with(axis, shape[axis].div_ceil(factor));
    Ok(gather("downsample", (x,), shape, move |(x,), index| {
        x.eval(index.with(axis, index.on(axis).wrapping_mul(factor)))
    }))
}

fn longer<R: Rank>(shape: R, factor: usize, axis: impl Int) -> Result<(R, usize)> {
    let axis = shape::axis(axis, R::N)?;
    let shape = shape.with(axis, shape::saturated(shape[axis] as u128 * factor as u128));
    shape::count(shape).map(|_| (shape, axis))
}
