//! Running totals.

use super::{Algorithms, Stage, Staged};
use crate::engine::{Hints, Measured};
use crate::error::Result;
use crate::reducers::Reducer;
use crate::shape::{self, Int};
use crate::{Expr, Op, Rank};

/// Lazy running totals of `O` by `F` along an axis. They have the shape of `O`, and are an operand like
/// any other.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([4], vec![3, 1, 4, 1])?;
/// assert_eq!(b.cumsum(0).to_vec()?, [3i64, 4, 8, 9]);
/// assert_eq!((b.scan(0, i32::MIN, i32::max) - &b).to_vec()?, [0, 2, 0, 3]);
/// # Ok::<(), matx::Error>(())
/// ```
pub type Scan<O, F> = Expr<Staged<Scanned<O, F>>>;

/// The stage of a [`Scan`].
#[derive(Clone, Copy)]
pub struct Scanned<O, F> {
    input: O,
    reducer: F,
    /// A bad one is reported when the scan is used.
    axis: i64,
}

impl<O: Op, F: Reducer<O::Item>> Scanned<O, F> {
    /// The running totals of `input`.
    pub fn along(input: O, reducer: F, axis: impl Int) -> Scan<O, F> {
        Staged::new(Scanned { input, reducer, axis: shape::narrowed(axis) })
    }
}

impl<O: Op, F: Reducer<O::Item>> Stage for Scanned<O, F> {
    type Input = O;
    type Item = F::Output;
    type Rank = O::Rank;
    const NAME: &'static str = "scan";
    const HINTS: Hints = Hints::CONSTANT;

    super::input_is!(input);

    fn shape(&self, from: O::Rank) -> O::Rank {
        from
    }

    fn check(&self, _: O::Rank) -> Result<()> {
        shape::axis(self.axis, O::Rank::N).map(drop)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.scan(input, shape::axis(self.axis, O::Rank::N)?, self.reducer) }
    }
}
