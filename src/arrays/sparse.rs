//! Sparse matrices in compressed rows.

use std::ops::Mul;

use matx_core::engine::Divisor;
use matx_core::math::Cast;
use matx_core::nodes::{lookup, sized};
use matx_core::order::{Side, searchsorted, sort_by_key};
use matx_core::reducers::Widen;
use matx_core::stages::RowLengths;
use matx_core::{
    Element, Elementwise, Expr, Op, Operand, Position, View, Views, apply, ensure, from_fn, index,
};

use super::RowSplits;
use crate::algorithms::assign::{Evaluate, Together};
use crate::algorithms::compact::{Compare, item_at};
use crate::error::Result;
use crate::tensor::{Tensor, ViewMut};

/// A sparse matrix in compressed sparse row form, with indices of type `I`. Entries at the same place add up.
///
/// ```
/// use matx::prelude::*;
///
/// let (rows, columns) = (Tensor::from_vec([3], vec![1, 0, 1])?, Tensor::from_vec([3], vec![2, 1, 0])?);
/// let values = Tensor::from_vec([3], vec![3.0f32, 1., 2.])?;
/// let matrix = matx::Csr::from_coordinates([2, 3], &rows, &columns, &values)?; // [[0, 1, 0], [2, 0, 3]]
/// let x = Tensor::from_vec([3], vec![1., 10., 100.])?;
/// assert_eq!(matrix.matvec(&x)?.to_vec()?, [10., 302.]);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Debug)]
pub struct Csr<T: Element, I: Element = i32> {
    shape: [usize; 2],
    splits: Tensor<I, 1>,
    columns: Tensor<I, 1>,
    values: Tensor<T, 1>,
    lengths: RowLengths,
}

/// Fails unless each index is below `len`. `kind` is for the message.
fn check_indices(
    indices: impl Op<Item: Position, Rank = [usize; 1]>,
    len: usize,
    kind: &str,
) -> Result<()> {
    if let Some([k]) =
        apply(move |index| Position::to_i64(index) as usize >= len, Expr(indices)).find_nonzero()?
    {
        ensure!(
            false,
            "entry {k} is in {kind} {}, but the matrix has {len} {kind}s",
            item_at(indices, [k])?
        );
    }
    Ok(())
}

impl<T: Element, I: Position> Csr<T, I> {
    /// The matrix whose row `r` has the entries from `splits[r]` up to `splits[r + 1]`. It waits while they are checked.
    ///
    /// # Errors
    /// If the lengths do not fit, or a split or a column is out of place. The message names it.
    pub fn new(
        shape: [usize; 2],
        splits: Tensor<I, 1>,
        columns: Tensor<I, 1>,
        values: Tensor<T, 1>,
    ) -> Result<Self> {
        ensure!(
            splits.len().checked_sub(1) == Some(shape[0]),
            "{} splits do not make the rows of shape {shape:?}",
            splits.len()
        );
        ensure!(
            columns.len() == values.len(),
            "there are {} columns for {} values",
            columns.len(),
            values.len()
        );
        check_indices(columns.view(), shape[1], "column")?;
        let lengths = RowSplits::new(&splits, values.len())?.lengths;
        Ok(Csr { shape, splits, columns, values, lengths })
    }

    /// The matrix with these entries, in any order. Each row's are sorted by column. It waits while they are checked.
    ///
    /// # Errors
    /// If the three differ in length, an entry is outside the shape, or `I` cannot count the entries.
    pub fn from_coordinates(
        shape @ [height, width]: [usize; 2],
        rows: impl Operand<Item = I, Shape = [usize; 1]>,
        columns: impl Operand<Item = I, Shape = [usize; 1]>,
        values: impl Operand<Item = T, Shape = [usize; 1]>,
    ) -> Result<Self>
    where
        I: TryFrom<usize>,
        i64: Cast<I>,
    {
        let ((rows, [a]), (columns, [b]), (values, [len])) =
            (sized(rows)?, sized(columns)?, sized(values)?);
        ensure!(a == len && b == len, "there are {a} rows and {b} columns for {len} values");
        ensure!(
            I::try_from(len).is_ok(),
            "indices of type {} cannot count {len} entries",
            std::any::type_name::<I>()
        );
        let elements = height.checked_add(1).and_then(|splits| splits.checked_mul(width.max(1)));
        ensure!(
            elements.is_some_and(|all| all <= isize::MAX as usize),
            "a sparse matrix has fewer than 2^63 places, not {shape:?}"
        );
        check_indices(rows, height, "row")?;
        check_indices(columns, width, "column")?;
        let place = move |(row, column): (I, I)| {
            (row.to_i64() as usize).wrapping_mul(width).wrapping_add(column.to_i64() as usize)
        };
        let (places, values) =
            sort_by_key(apply(place, (Expr(rows), Expr(columns))), Expr(values), 0)?.to_tensor()?;
        let (starts, divisor) =
            (from_fn([height + 1], move |[row]| row.wrapping_mul(width)), Divisor::new(width));
        let splits = searchsorted(&places, starts, Side::Left)?.cast().to_tensor()?;
        let columns =
            apply(move |place| (divisor.div_rem(place).1 as i64).convert(), &places).to_tensor()?;
        Self::new(shape, splits, columns, values)
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Where each row's entries start, and then their number.
    pub fn splits(&self) -> &Tensor<I, 1> {
        &self.splits
    }

    /// The column of each entry.
    pub fn columns(&self) -> &Tensor<I, 1> {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &Tensor<T, 1> {
        &self.values
    }

    /// The same, to give the entries new values.
    pub fn values_mut(&mut self) -> ViewMut<'_, T, 1> {
        self.values.view_mut()
    }

    /// Its rows, for any reduction over an expression of the entries.
    pub fn rows(&self) -> RowSplits<View<'_, I, 1>> {
        RowSplits { splits: self.splits.view(), lengths: self.lengths }
    }

    /// Its lazy product with a vector.
    ///
    /// # Errors
    /// If that has not an item for each column.
    pub fn matvec(
        &self,
        vector: impl Operand<Item = T, Shape = [usize; 1]>,
    ) -> Result<Expr<impl Op<Item = T::Sum, Rank = [usize; 1]>>>
    where
        T: Widen + Mul<Output = T>,
    {
        let (vector, shape) = sized(vector)?;
        ensure!(
            shape == [self.shape[1]],
            "cannot multiply a matrix of shape {:?} by shape {shape:?}",
            self.shape
        );
        let entries = (self.values.view(), self.columns.view());
        self.rows().sum(lookup(
            "products",
            vector,
            entries,
            #[inline(always)]
            |vector, (value, column): (T, I)| value * vector.eval([column.to_i64() as usize]),
        ))
    }

    /// Its lazy product with a dense matrix.
    ///
    /// # Errors
    /// If that has not a row for each column.
    pub fn matmul(
        &self,
        matrix: impl Operand<Item = T, Shape = [usize; 2]>,
    ) -> Result<Expr<impl Op<Item = T::Sum, Rank = [usize; 2]>>>
    where
        T: Widen + Mul<Output = T>,
    {
        let (matrix, shape) = sized(matrix)?;
        ensure!(
            shape[0] == self.shape[1],
            "cannot multiply a matrix of shape {:?} by shape {shape:?}",
            self.shape
        );
        let wide = [self.values.len(), shape[1]];
        let entries =
            (self.values.unsqueeze(1)?.broadcast_to(wide)?, self.columns.unsqueeze(1)?, index(1).0);
        self.rows().sum(lookup(
            "products",
            matrix,
            entries,
            #[inline(always)]
            |matrix, (value, column, k): (T, I, usize)| {
                value * matrix.eval([column.to_i64() as usize, k])
            },
        ))
    }
}
