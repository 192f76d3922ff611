//! The greatest or least few items of each line.

use super::{Order, Ordered};
use crate::engine::Lines;
use crate::engine::Measured;
use crate::error::Result;
use crate::shape::{self, Int};
use crate::stages::{Algorithms, Half, Halves, Pair, halves};
use crate::{Op, Rank, ensure};

/// The stages of `top_k`: the items, and where they were.
#[derive(Clone, Copy)]
pub struct Top<O: Op> {
    input: Measured<O>,
    order: Order,
    k: usize,
    axis: usize,
}

impl<O: Op<Item: Ordered>> Top<O> {
    /// The first `k` items along an axis, in this order.
    ///
    /// # Errors
    /// If there is no such axis, or it is too short or too long.
    pub fn along(input: O, k: usize, axis: impl Int, is_descending: bool) -> Result<Halves<Self>> {
        let (input, axis) = (Measured::whole(input)?, shape::axis(axis, O::Rank::N)?);
        let (from, lines) = (input.shape, Lines::along(input.shape.as_ref(), axis..axis + 1));
        ensure!(
            k <= lines.len,
            "cannot take {k} items of the {} on axis {axis} of shape {from:?}",
            lines.len
        );
        ensure!(
            lines.len < u32::MAX as usize,
            "cannot take the first {k} of {} items: the limit is 2^32 - 2, so take them from parts first",
            lines.len
        );
        Ok(halves(Top { input, order: Order { lines, is_descending }, k, axis }, input))
    }
}

impl<O: Op<Item: Ordered>> Pair for Top<O> {
    type Input = O;
    type First = O::Item;
    type Second = i64;
    type Rank = O::Rank;
    const NAMES: [&'static str; 2] = ["top items", "top indices"];

    fn shape(&self) -> O::Rank {
        self.input.shape.with(self.axis, self.k)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        half: Half,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: `along` checked the lengths, and the caller promises the rest.
        unsafe { algorithms.top(self.input, (self.order, self.k), half) }
    }
}
