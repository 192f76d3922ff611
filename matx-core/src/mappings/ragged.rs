//! Rows of different lengths, to and from a rectangle. `matx` validates the splits; with bad ones
//! these are still safe.

use core::hint::select_unpredictable;

use super::{Position, mapped};
use crate::engine::{Check, NARROW, speculate};
use crate::nodes::{gather, sized};
use crate::rank::{Larger, Smaller};
use crate::{Expr, IntoOp, Op, Operand, Rank, ensure, shape};

/// Row `r` is `values[splits[r]..splits[r + 1]]`, cut or filled to `columns`.
pub fn to_dense<X: Operand, S: Op<Item: Position, Rank = [usize; 1]>, F: IntoOp<X::Item>>(
    values: X,
    splits: S,
    columns: usize,
    fill: F,
) -> mapped!(X, Larger<X::Shape>) {
    let (values, from) = sized(values)?;
    shape::insert_position(0, X::Shape::N)?;
    let fill = Expr(fill.into_op()).broadcast_to(Smaller::<X::Shape>::from_fn(|k| from[k + 1]))?.0;
    let outer = [splits.size()[0].saturating_sub(1), columns];
    let shape = Larger::<X::Shape>::from_fn(|k| if k < 2 { outer[k] } else { from[k - 1] });
    shape::count(shape)?;
    let is_empty = usize::from(values.size().as_ref().contains(&0));
    Ok(gather(
        "ragged_to_dense",
        (values, splits, fill),
        shape,
        #[inline(always)]
        move |(values, splits, fill), index| {
            let (split, size) = (|row: usize| splits.eval([row]).to_i64() as usize, values.size());
            let (start, column) = (split(index.on(0)), index.on(1));
            let len = split(index.on(0).wrapping_add(1))
                .wrapping_sub(start)
                .min(speculate(columns, !NARROW, 0));
            let fill = fill.eval(Rank::from_fn(|k| index.on(k + 2)));
            if speculate(is_empty, !0, 0) != 0 {
                return fill;
            }
            // Padding reads a value near it again. With no branch, a row's loads overlap.
            let last = X::Shape::from_fn(|k| size[k].wrapping_sub(1));
            let start = start.min(last.on(0));
            let at = start.wrapping_add(
                column.min(len.saturating_sub(1).min(last.on(0).wrapping_sub(start))),
            );
            let near =
                X::Shape::from_fn(|k| if k == 0 { at } else { index.on(k + 1).min(last[k]) });
            // SAFETY: the values are not empty, and no position is past the last.
            select_unpredictable(
                column < len,
                unsafe { values.eval_inside(near, Check::NEW) },
                fill,
            )
        },
    ))
}

/// The start of each row of `dense`, as long as `splits` says, end to end.
pub fn from_dense<X: Operand, S: Op<Item: Position, Rank = [usize; 1]>>(
    dense: X,
    splits: S,
    values: usize,
) -> mapped!(X, Smaller<X::Shape>) {
    let ((dense, from), rows) = (sized(dense)?, splits.size()[0].saturating_sub(1));
    ensure!(
        X::Shape::N >= 2 && from[0] == rows,
        "shape {from:?} does not have the {rows} rows of the splits, and columns"
    );
    let shape = Smaller::<X::Shape>::from_fn(|k| from[k + 1]).with(0, values);
    Ok(gather("dense_to_ragged", (dense, splits), shape, move |(dense, splits), index| {
        let (split, at) = (|row: usize| splits.eval([row]).to_i64() as usize, index.on(0));
        // Finds the last row that starts at or before the value.
        let (mut row, mut left) = (0, rows);
        while left > 1 {
            let half = left / 2;
            row += if split(row + half) <= at { half } else { 0 };
            left -= half;
        }
        let within = X::Shape::from_fn(|k| index.on(k.wrapping_sub(1)));
        dense.eval(within.with(0, row).with(1, at.wrapping_sub(split(row))))
    }))
}
