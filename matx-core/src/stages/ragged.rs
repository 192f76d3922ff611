//! A reduction of each of some rows of different lengths.

use super::{Algorithms, Stage, Staged};
use crate::engine::{Hints, Measured};
use crate::error::Result;
use crate::nodes::gather;
use crate::reducers::Reducer;
use crate::{Expr, Op, Position, Rank, shape};

/// What is known of some row splits. If it is wrong, so are the results, and no more.
#[derive(Clone, Copy, Debug)]
pub struct RowLengths {
    /// The number of rows.
    pub rows: usize,
    /// The sum of their lengths.
    pub values: usize,
    /// The greatest.
    pub longest: usize,
    /// The first row that is empty.
    pub first_empty: Option<usize>,
}

#[derive(Clone, Copy)]
struct Ragged<I, O: Op, S, F> {
    /// A node that has both for its operands.
    input: I,
    values: Measured<O>,
    splits: S,
    lengths: RowLengths,
    reducer: F,
}

/// The reduction of each row, along the first axis of `values`.
///
/// # Errors
/// If the results are too many.
pub fn reduce_rows<O: Op, S: Op<Item: Position, Rank = [usize; 1]>, F: Reducer<O::Item>>(
    values: Measured<O>,
    (splits, lengths): (S, RowLengths),
    reducer: F,
) -> Result<Expr<impl Op<Item = F::Output, Rank = O::Rank> + use<O, S, F>>> {
    shape::count(values.shape.with(0, lengths.rows))?;
    let input = gather("", (values.op, splits), [], |_, []| ()).0;
    Ok(Staged::new(Ragged { input, values, splits, lengths, reducer }))
}

impl<I: Op, O: Op, S: Op<Item: Position, Rank = [usize; 1]>, F: Reducer<O::Item>> Stage
    for Ragged<I, O, S, F>
{
    type Input = I;
    type Item = F::Output;
    type Rank = O::Rank;
    const NAME: &'static str = F::NAME;
    const HINTS: Hints = Hints::CONSTANT;

    super::input_is!(input);

    fn shape(&self, _: I::Rank) -> O::Rank {
        self.values.shape.with(0, self.lengths.rows)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        _: Measured<I>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe {
            algorithms.ragged(
                self.values,
                (Measured::whole(self.splits)?, self.lengths),
                self.reducer,
            )
        }
    }
}
