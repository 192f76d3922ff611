//! Any expression as a stage.

use super::{Algorithms, Stage, Staged};
use crate::engine::{Hints, Measured};
use crate::{Element, Expr, Op};

/// The stage of [`Expr::cached`].
#[derive(Clone, Copy)]
pub struct Cached<O>(O);

impl<O: Op<Item: Element>> Expr<O> {
    /// The same values, computed once in each run, into a temporary.
    ///
    /// It pays where a costly expression is read many times: by a broadcast, a window or a sampler, or
    /// by several reductions.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let x = Tensor::from_vec([3], vec![0.0f32, 1., 2.])?;
    /// let costly = x.exp2().cached();
    /// assert_eq!(matx::outer(costly, costly)?.sum().item()?, 49.0);
    /// # Ok::<(), matx::Error>(())
    /// ```
    pub fn cached(self) -> Expr<Staged<Cached<O>>> {
        Staged::new(Cached(self.0))
    }
}

impl<O: Op<Item: Element>> Stage for Cached<O> {
    type Input = O;
    type Item = O::Item;
    type Rank = O::Rank;
    const NAME: &'static str = "cached";
    const HINTS: Hints = Hints::CONSTANT;

    super::input_is!(0);

    fn shape(&self, from: O::Rank) -> O::Rank {
        from
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.evaluate(input) }
    }
}
