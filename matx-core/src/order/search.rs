//! Finding values among items that are in order.

use core::hint::select_unpredictable;

use super::{Key, Ordered};
use crate::engine::{Check, fault};
use crate::error::Result;
use crate::math::Cast;
use crate::nodes::{gather, lookup, sized};
use crate::{Expr, Float, Op, Operand, ensure};

/// Where [`searchsorted`] puts a value among its equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// How many items of `sorted` come before that side of `value`.
#[inline(always)]
pub(crate) fn count_before<O: Op<Item: Ordered, Rank = [usize; 1]>>(
    sorted: &O,
    value: O::Item,
    side: Side,
) -> usize {
    let ([first, last], [mut left], mut count) = (value.ties(), sorted.size(), 0usize);
    if side == Side::Left && first == Key::FIRST {
        return 0;
    }
    let limit = if side == Side::Left { first.minus(Key::of(1)) } else { last };
    while left > 0 {
        let further = count.wrapping_add(left.wrapping_sub(left / 2));
        // SAFETY: `count + left` is never more than the length.
        let own = unsafe { sorted.eval_inside([further.wrapping_sub(1)], Check::NEW) };
        (count, left) = (select_unpredictable(own.exact_key() <= limit, further, count), left / 2);
    }
    count
}

/// The same items, computed once. The run fails if one is less than the one before it, or is NaN.
#[track_caller]
pub(crate) fn ascending<O: Op<Item: Ordered, Rank = [usize; 1]>>(
    edges: O,
    len: usize,
) -> impl Op<Item = O::Item, Rank = [usize; 1]> {
    let caller = fault::caller();
    let checked = gather("ascending", (edges,), [len], move |(edges,), [k]| {
        let (edge, before) = (edges.eval([k]), edges.eval([k.saturating_sub(1)]));
        if edge.is_unordered() || edge.tied_key() < before.tied_key() && !before.is_unordered() {
            // SAFETY: the caller is that of `fault::caller`.
            unsafe { fault::bad_edge(k, edge.to_double().to_bits(), caller) }
        }
        edge
    });
    checked.cached().0
}

/// For each value, the position at which it would go into `sorted` to keep that in order, as `i64`. NaN comes
/// last, as `sort` leaves it. If `sorted` is out of order, it is some position from 0 to its length.
///
/// ```
/// use matx::prelude::*;
/// use matx::{Side, searchsorted};
///
/// let (sorted, values) = (Tensor::from_vec([4], vec![1, 3, 3, 7])?, Tensor::from_vec([3], vec![0, 3, 9])?);
/// assert_eq!(searchsorted(&sorted, &values, Side::Left)?.to_vec()?, [0, 1, 4]);
/// assert_eq!(searchsorted(&sorted, &values, Side::Right)?.to_vec()?, [0, 3, 4]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If `sorted` has no shape of its own.
pub fn searchsorted<S: Operand<Item: Ordered, Shape = [usize; 1]>, X: Operand<Item = S::Item>>(
    sorted: S,
    values: X,
    side: Side,
) -> Result<Expr<impl Op<Item = i64, Rank = X::Shape>>> {
    Ok(lookup(
        "searchsorted",
        sized(sorted)?.0,
        values.node(),
        #[inline(always)]
        move |sorted, value| count_before(sorted, value, side) as i64,
    ))
}

/// The piecewise linear function through the points `(xp, fp)`, at each `x`. Past either end it is level.
///
/// ```
/// use matx::prelude::*;
///
/// let (xp, fp) = (Tensor::from_vec([3], vec![0.0f32, 1., 3.])?, Tensor::from_vec([3], vec![0.0, 10., 0.])?);
/// let x = Tensor::from_vec([3], vec![0.5, 2.5, 9.0])?;
/// assert_eq!(matx::interp(&x, &xp, &fp)?.to_vec()?, [5.0, 2.5, 0.0]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// If `xp` decreases or holds NaN, the run fails, with that value and the line of this call.
///
/// # Errors
/// If there are no points, or `xp` and `fp` differ in length.
#[track_caller]
pub fn interp<T: Float, X: Operand<Item = T>>(
    x: X,
    xp: impl Operand<Item = T, Shape = [usize; 1]>,
    fp: impl Operand<Item = T, Shape = [usize; 1]>,
) -> Result<Expr<impl Op<Item = T, Rank = X::Shape>>> {
    let ((xp, [len]), (fp, [values])) = (sized(xp)?, sized(fp)?);
    ensure!(
        len == values && len > 0,
        "cannot interpolate between {len} points with {values} values"
    );
    Ok(lookup(
        "interp",
        (ascending(xp, len), fp),
        x.node(),
        #[inline(always)]
        move |(xp, fp), x| {
            let after = count_before(xp, x, Side::Right);
            let [left, right] = [after.saturating_sub(1), after.min(len.wrapping_sub(1))];
            let precise = <T as Cast<T::Precise>>::convert;
            let (x0, x1, y0, y1) = (
                precise(xp.eval([left])),
                precise(xp.eval([right])),
                precise(fp.eval([left])),
                precise(fp.eval([right])),
            );
            match precise(x) {
                _ if x.is_unordered() => x,
                x if left == right || x == x0 || y0 == y1 => y0.convert(),
                x => {
                    let slope = (y1 - y0) / (x1 - x0);
                    // From an infinite end, the line has no value.
                    let forward = slope * (x - x0) + y0;
                    if forward.is_unordered() { slope * (x - x1) + y1 } else { forward }.convert()
                }
            }
        },
    ))
}
