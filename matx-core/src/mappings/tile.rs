//! Whole copies, side by side.

use super::mapped;
use crate::engine::Divisor;
use crate::nodes::{gather, sized};
use crate::rank::Max;
use crate::{Op, Operand, Rank, shape};

/// Repeats the whole array `copies[k]` times along each axis. The two align at their last axes.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2], vec![1, 2])?;
/// assert_eq!(matx::tile(&b, [2, 2])?.to_vec()?, [1, 2, 1, 2, 1, 2, 1, 2]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the result has too many elements.
pub fn tile<X: Operand, R: Rank>(x: X, copies: R) -> mapped!(X, Max<X::Shape, R>) {
    let ((x, inner), rank) = (sized(x)?, Max::<X::Shape, R>::N);
    let aligned = |lens: &[usize], k: usize| {
        (k + lens.len()).checked_sub(rank).map_or(1, |own| lens[own] as u128)
    };
    let outer = Max::<X::Shape, R>::from_fn(|k| {
        shape::saturated(aligned(inner.as_ref(), k) * aligned(copies.as_ref(), k))
    });
    shape::count(outer)?;
    let lens = X::Shape::each(|k| Divisor::new(inner[k]));
    Ok(gather("tile", (x,), outer, move |(x,), index| {
        let added = Max::<X::Shape, R>::N - X::Shape::N;
        x.eval(Rank::from_fn(|k| lens[k].div_rem(index[added + k]).1))
    }))
}
