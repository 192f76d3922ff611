//! Rows of different lengths, stored end to end, and the splits that say where each starts.

use matx_core::mappings::ragged;
use matx_core::nodes::{gather, sized};
use matx_core::rank::{Larger, Smaller};
use matx_core::{Expr, IntoOp, Op, Operand, Position, Rank, ensure};

use crate::algorithms::compact::Compare;
use crate::algorithms::compact::item_at;
use crate::error::Result;

/// Splits that have been checked: they start at 0 and never decrease. Row `r` is the values from
/// `splits[r]` up to `splits[r + 1]`.
///
/// Checking waits for the device. [`ragged_to_dense`] checks at each call, and this does it once.
#[derive(Clone, Copy)]
pub struct RowSplits<S> {
    splits: S,
    values: usize,
}

impl<S: Op<Item: Position, Rank = [usize; 1]>> RowSplits<S> {
    /// Checks the splits of this many values.
    ///
    /// # Errors
    /// If there are none, or one is out of place. The message names it.
    pub fn new(splits: impl Operand<Node = S, Shape = [usize; 1]>, values: usize) -> Result<Self> {
        let (splits, [len]) = sized(splits)?;
        ensure!(len > 0, "there are no row splits: split 0 must be 0, even with no rows");
        let is_bad = gather("splits", (splits,), [len], move |(splits,), [k]| {
            let (split, before) =
                (splits.eval([k]).to_i64(), splits.eval([k.saturating_sub(1)]).to_i64());
            let (low, high) = (
                if k + 1 == len { values as i64 } else { 0 },
                if k == 0 { 0 } else { values as i64 },
            );
            split < before || split < low || split > high
        });
        if let Some([k]) = is_bad.find_nonzero()? {
            let (split, before) = (item_at(splits, [k])?, item_at(splits, [k.saturating_sub(1)])?);
            ensure!(k > 0 || split.to_i64() == 0, "row split 0 is {split}, but splits start at 0");
            ensure!(split >= before, "row split {k} is {split}, less than the {before} before it");
            ensure!(
                false,
                "row split {k} is {split}, but the splits must end at the {values} values"
            );
        }
        Ok(RowSplits { splits, values })
    }

    /// The rows as a lazy rectangle. See [`ragged_to_dense`].
    ///
    /// # Errors
    /// If the number of values is not that of the splits, or `fill` does not have a value's shape.
    pub fn to_dense<X: Operand, F: IntoOp<X::Item>>(
        self,
        values: X,
        columns: usize,
        fill: F,
    ) -> Result<Expr<impl Op<Item = X::Item, Rank = Larger<X::Shape>>>> {
        let (values, shape) = sized(values)?;
        ensure!(
            shape.as_ref().first() == Some(&self.values),
            "values of shape {shape:?} are not the {} that the splits end at",
            self.values
        );
        Ok(ragged::to_dense(Expr(values), self.splits, columns, fill)?)
    }
}

/// Lays rows of different lengths out as a lazy rectangle. Row `r` is
/// `values[row_splits[r]..row_splits[r + 1]]`, cut to `columns` or padded with `fill`.
///
/// ```
/// use matx::prelude::*;
///
/// let values = Tensor::from_vec([4], vec![1, 2, 3, 4])?;
/// let splits = Tensor::from_vec([3], vec![0, 1, 4])?;
/// let dense = matx::ragged_to_dense(&values, &splits, 3, -1)?;
/// assert_eq!(dense.to_vec()?, [1, -1, -1, 2, 3, 4]);
/// assert!(matx::dense_to_ragged(dense, &splits)?.equals(&values)?);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// A value may be an array: its axes then follow the columns, and `fill` broadcasts to its shape.
/// It waits while the splits are checked. [`RowSplits`] does that once for many uses.
///
/// # Errors
/// Unless the splits start at 0, never decrease, and end at the number of values.
pub fn ragged_to_dense<X, S, F>(
    values: X,
    row_splits: S,
    columns: usize,
    fill: F,
) -> Result<Expr<impl Op<Item = X::Item, Rank = Larger<X::Shape>>>>
where
    X: Operand,
    S: Operand<Item: Position, Shape = [usize; 1]>,
    F: IntoOp<X::Item>,
{
    let (values, shape) = sized(values)?;
    RowSplits::new(row_splits, shape.on(0))?.to_dense(Expr(values), columns, fill)
}

/// The inverse of [`ragged_to_dense`]: the start of each row, as long as the splits say, end to end.
/// It waits while the splits are checked, and is then lazy.
///
/// # Errors
/// If the splits do not start at 0, decrease, or do not fit the rows and columns of `dense`.
pub fn dense_to_ragged<X, S>(
    dense: X,
    row_splits: S,
) -> Result<Expr<impl Op<Item = X::Item, Rank = Smaller<X::Shape>>>>
where
    X: Operand,
    S: Operand<Item: Position, Shape = [usize; 1]>,
{
    let ((dense, shape), (splits, [len])) = (sized(dense)?, sized(row_splits)?);
    let values = if len == 0 { 0 } else { item_at(splits, [len - 1])?.to_i64().max(0) as usize };
    RowSplits::new(Expr(splits), values)?;
    let (rows, columns) = (ragged::from_dense(Expr(dense), splits, values)?, shape.on(1));
    let is_long = gather("rows", (splits,), [len - 1], move |(splits,), [row]| {
        (splits.eval([row + 1]).to_i64() - splits.eval([row]).to_i64()) as usize > columns
    });
    if let Some([row]) = is_long.find_nonzero()? {
        ensure!(
            false,
            "row splits {row} and {} are further apart than the {columns} columns",
            row + 1
        );
    }
    Ok(rows)
}
