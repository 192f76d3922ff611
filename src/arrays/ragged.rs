//! Rows of different lengths, stored end to end, and the splits that say where each starts.

use matx_core::engine::Measured;
use matx_core::mappings::ragged;
use matx_core::nodes::{gather, sized};
use matx_core::rank::{Larger, Smaller};
use matx_core::reducers::{Extreme, Fold, Mean, Reducer, Sum};
use matx_core::stages::{RowLengths, reduce_rows};
use matx_core::{Element, Expr, IntoOp, Op, Operand, Position, Rank, ensure};

use super::Reduce;
use crate::algorithms::compact::Compare;
use crate::algorithms::compact::item_at;
use crate::error::Result;

/// Splits that have been checked: they start at 0 and never decrease. Row `r` is the values from
/// `splits[r]` up to `splits[r + 1]`.
///
/// Checking waits for the device. [`ragged_to_dense`] checks at each call, and this does it once.
#[derive(Clone, Copy)]
pub struct RowSplits<S> {
    pub(super) splits: S,
    pub(super) lengths: RowLengths,
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $reducer:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        /// As for [`reduce_with`](Self::reduce_with).
        pub fn $name<X: Operand>(self, values: X) -> Result<Expr<impl Op<Item = <$type as Reducer<X::Item>>::Output, Rank = X::Shape>>>
        where
            $type: Reducer<X::Item>,
        {
            self.reduce_with(values, $reducer)
        }
    )*};
}

impl<S: Op<Item: Position, Rank = [usize; 1]>> RowSplits<S> {
    /// Checks the splits of this many values.
    ///
    /// # Errors
    /// If there are none, or one is out of place. The message names it.
    pub fn new(splits: impl Operand<Node = S, Shape = [usize; 1]>, values: usize) -> Result<Self> {
        let (splits, [len]) = sized(splits)?;
        ensure!(len > 0, "there are no row splits: split 0 must be 0, even with no rows");
        // The least of each: a split that is out of place, a row that is empty, and the complement of a length.
        let each = gather("splits", (splits,), [len], move |(splits,), [k]| {
            let (split, before) =
                (splits.eval([k]).to_i64(), splits.eval([k.saturating_sub(1)]).to_i64());
            let (low, high) = (
                if k + 1 == len { values as i64 } else { 0 },
                if k == 0 { 0 } else { values as i64 },
            );
            let (is_bad, length) = (
                split < before || split < low || split > high,
                split.wrapping_sub(before) as usize,
            );
            [
                if is_bad { k } else { usize::MAX },
                if length == 0 { k.wrapping_sub(1) } else { usize::MAX },
                !length,
            ]
        });
        let [k, empty, longest] = each
            .reduce([usize::MAX; 3], |a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].min(b[2])])
            .item()?;
        if k < len {
            let (split, before) = (item_at(splits, [k])?, item_at(splits, [k.saturating_sub(1)])?);
            ensure!(k > 0 || split.to_i64() == 0, "row split 0 is {split}, but splits start at 0");
            ensure!(split >= before, "row split {k} is {split}, less than the {before} before it");
            ensure!(
                false,
                "row split {k} is {split}, but the splits must end at the {values} values"
            );
        }
        Ok(RowSplits {
            splits,
            lengths: RowLengths {
                rows: len - 1,
                values,
                longest: !longest,
                first_empty: (empty < len).then_some(empty),
            },
        })
    }

    /// Some values, if they are as many as the splits end at.
    fn measured<O: Op>(&self, values: O) -> Result<Measured<O>> {
        let (values, len) = (Measured::whole(values)?, self.lengths.values);
        let shape = values.shape();
        ensure!(
            shape.as_ref().first() == Some(&len),
            "values of shape {shape:?} are not the {len} that the splits end at"
        );
        Ok(values)
    }

    /// The reduction of each row by any [`Reducer`], such as those of [`reducers`](crate::reducers). It is lazy, and takes
    /// about as long however the lengths vary. A value may be an array: its axes then follow the rows.
    ///
    /// ```
    /// use matx::prelude::*;
    /// use matx::{RowSplits, reducers::ArgExtreme};
    ///
    /// let (values, splits) = (Tensor::from_vec([4], vec![1, 2, 9, 4])?, Tensor::from_vec([3], vec![0, 1, 4])?);
    /// let rows = RowSplits::new(&splits, 4)?;
    /// assert_eq!(rows.sum(&values * 2)?.to_vec()?, [2i64, 30]);
    /// assert_eq!(rows.reduce_with(&values, ArgExtreme::<true>)?.to_vec()?, [0, 1]); // within its row
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the number of values is not that of the splits, or a row is empty and the reducer needs an item.
    pub fn reduce_with<X: Operand, F: Reducer<X::Item>>(
        self,
        values: X,
        reducer: F,
    ) -> Result<Expr<impl Op<Item = F::Output, Rank = X::Shape>>> {
        if let Some(row) = self.lengths.first_empty {
            ensure!(
                !F::NEEDS_ITEMS,
                "cannot take the {} of row {row}, which is empty: `reduce` takes a value for such rows",
                F::NAME
            );
        }
        Ok(reduce_rows(self.measured(values.node())?, (self.splits, self.lengths), reducer)?)
    }

    /// Combines the values of each row with a closure, as [`Reduce::reduce`] does. An empty row gets `identity`.
    ///
    /// # Errors
    /// As for [`reduce_with`](Self::reduce_with).
    pub fn reduce<T: Element, X: Operand<Item = T>>(
        self,
        values: X,
        identity: T,
        f: impl Fn(T, T) -> T + Copy + Send + Sync,
    ) -> Result<Expr<impl Op<Item = T, Rank = X::Shape>>> {
        self.reduce_with(values, Fold(identity, f))
    }

    reductions! {
        /// The sum of each row, which of nothing is 0.
        sum: Sum = Sum;
        /// The mean of each row, which of nothing is NaN.
        mean: Mean = Mean;
        /// The least value of each row.
        min: Extreme<false> = Extreme::<false>;
        /// The greatest value of each row.
        max: Extreme<true> = Extreme::<true>;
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
        Ok(ragged::to_dense(Expr(self.measured(values.node())?.op()), self.splits, columns, fill)?)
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
