//! Extending an array past its edges.

use super::mapped;
use crate::engine::Divisor;
use crate::nodes::{gather, sized};
use crate::{Op, Operand, Rank, ensure, shape};

/// What [`pad`] puts beyond the edges of `abc`. The names are NumPy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pad<T> {
    /// `xx abc xx`
    Constant(T),
    /// `aa abc cc`
    Edge,
    /// `cb abc ba`
    Reflect,
    /// `ba abc cb`
    Symmetric,
    /// `bc abc ab`
    Wrap,
}

/// Adds elements to each axis: `widths` has the number before it and the number after it.
///
/// ```
/// use matx::prelude::*;
/// use matx::{Pad, pad};
///
/// let b = Tensor::from_vec([3], vec![1, 2, 3])?;
/// assert_eq!(pad(&b, [(2, 1)], Pad::Reflect)?.to_vec()?, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there is not one pair for each axis, or an empty axis is extended by anything but a constant.
pub fn pad<X: Operand<Item: Send + Sync>, const N: usize>(
    x: X,
    widths: [(usize, usize); N],
    mode: Pad<X::Item>,
) -> mapped!(X) {
    let (x, inner) = sized(x)?;
    ensure!(N == X::Shape::N, "widths {widths:?} are not one pair for each axis of {inner:?}");
    let outer = X::Shape::from_fn(|k| {
        shape::saturated(widths[k].0 as u128 + inner[k] as u128 + widths[k].1 as u128)
    });
    shape::count(outer)?;
    ensure!(
        matches!(mode, Pad::Constant(_)) || (0..N).all(|k| inner[k] > 0 || outer[k] == 0),
        "only a constant can pad an empty axis of shape {inner:?} by {widths:?}"
    );
    // The repeating modes fold a position into one period, whose second part runs backwards.
    let before = X::Shape::from_fn(|k| widths[k].0);
    let periods = X::Shape::each(|k| match mode {
        Pad::Reflect => Divisor::new(2 * inner[k].saturating_sub(1)),
        Pad::Symmetric => Divisor::new(2 * inner[k]),
        _ => Divisor::new(inner[k]),
    });
    let phase = X::Shape::from_fn(|k| periods[k].get() - before[k] % periods[k].get());
    Ok(gather("pad", (x,), outer, move |(x,), index| {
        let at = X::Shape::from_fn(|k| index[k].wrapping_sub(before[k]));
        let inside = (0..N).fold(true, |inside, k| inside & (at[k] < inner[k]));
        x.eval(match mode {
            _ if inside => at,
            Pad::Constant(value) => return value,
            Pad::Edge => Rank::from_fn(|k| index[k].saturating_sub(before[k]).min(inner[k] - 1)),
            _ => Rank::from_fn(|k| {
                let at = periods[k].div_rem(index[k].wrapping_add(phase[k])).1;
                let turn = periods[k].get() - usize::from(matches!(mode, Pad::Symmetric));
                if at < inner[k] { at } else { turn - at }
            }),
        })
    }))
}
