//! A root that asks for another kernel than its tree alone would get.

use core::marker::PhantomData;

use super::{Binder, ByLane, Check, Cursor, Depth, Fusion, Hints, Mode, Sizing, Twins, larger};
use crate::error::Result;
use crate::stages::Planner;
use crate::{Op, Rank, Visitor};

/// What a [`Tuned`] root says of the tree `O`.
pub trait Tuning<O>: Copy + Send + Sync {
    /// In the place of the tree's own.
    const HINTS: Hints;
}

/// For [`Fusion::Rows`].
#[derive(Clone, Copy)]
pub struct ByRows;

impl<O: Op> Tuning<O> for ByRows {
    const HINTS: Hints = Hints { fusion: Fusion::Rows, repeats: true, ..O::HINTS };
}

/// For [`Fusion::Loops`]. A loop has enough loads in flight with few lanes.
#[derive(Clone, Copy)]
pub struct ByLoops;

impl<O: Op> Tuning<O> for ByLoops {
    const HINTS: Hints = Hints {
        fusion: Fusion::Loops,
        repeats: true,
        loaded_bytes: larger(O::HINTS.loaded_bytes, 17),
        computed: false,
        has_index: true,
        ..O::HINTS
    };
}

/// For the inputs of reductions that share a pass, which are most likely all the same.
#[derive(Clone, Copy)]
pub struct Abreast;

impl<A: Op, B: Op> Tuning<(A, B)> for Abreast {
    const HINTS: Hints = Hints {
        loaded_bytes: larger(A::HINTS.loaded_bytes, B::HINTS.loaded_bytes),
        repeats: true,
        ..<(A, B)>::HINTS
    };
}

/// The tree `O`, with the hints of `H`.
#[derive(Clone, Copy)]
pub struct Tuned<O, H>(O, PhantomData<H>);

impl<O, H> Tuned<O, H> {
    pub(crate) fn new(op: O) -> Self {
        Tuned(op, PhantomData)
    }
}

impl<O: Op, H: Tuning<O>> Op for Tuned<O, H> {
    type Item = O::Item;
    type Rank = O::Rank;
    const HINTS: Hints = H::HINTS;

    #[inline(always)]
    fn size(&self) -> O::Rank {
        self.0.size()
    }

    #[inline(always)]
    fn eval(&self, index: O::Rank) -> O::Item {
        self.0.eval(index)
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.0);
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<O::Rank> {
        self.0.checked_size(sizing)
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        self.0.bind(binder)
    }

    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        check: Check,
    ) -> core::result::Result<(), P::Error> {
        self.0.prepare(planner, check)
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        self.0.number(twins)
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = O::Item> {
        // SAFETY: promised by the caller.
        unsafe { self.0.lanes::<R, M, Left>(cursor) }
    }
}
