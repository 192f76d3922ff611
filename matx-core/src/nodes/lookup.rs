//! A function of the items at each index, which also reads a table wherever it likes.

use crate::engine::{
    Access, Binder, ByLane, Check, Cursor, Depth, Hints, Lanes, Mode, OwnShapes, Sizing, Twins,
};
use crate::error::Result;
use crate::mixing::Typed;
use crate::stages::{Planner, Siblings};
use crate::{Expr, Op, Rank, Visitor};

/// The node of [`lookup`].
#[derive(Clone, Copy)]
pub struct Lookup<T, O, F> {
    name: &'static str,
    table: T,
    operand: O,
    read: F,
}

/// `read(&table, item)` for each item of `operand`. Unlike what a closure captures, the table may hold stages.
pub fn lookup<T: Op, O: Op, U: Copy, F>(
    name: &'static str,
    table: T,
    operand: O,
    read: F,
) -> Expr<Lookup<T, O, F>>
where
    F: Fn(&T, O::Item) -> U + Copy + Send + Sync,
{
    Expr(Lookup { name, table, operand, read })
}

impl<T, O, F> Typed for Lookup<T, O, F> {}

impl<T: Op, O: Op, U: Copy, F: Fn(&T, O::Item) -> U + Copy + Send + Sync> Op for Lookup<T, O, F> {
    type Item = U;
    type Rank = O::Rank;
    const HINTS: Hints = Hints { is_stage: false, ..O::HINTS };

    #[inline(always)]
    fn size(&self) -> O::Rank {
        self.operand.size()
    }

    #[inline(always)]
    fn eval(&self, index: O::Rank) -> U {
        (self.read)(&self.table, self.operand.eval(index))
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.table);
        visitor.visit(&self.operand);
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<O::Rank> {
        self.operand.checked_size(sizing)
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        binder.reads.homes = binder.reads.homes.and(OwnShapes::of(&(self.table,))?);
        self.operand.bind(binder)
    }

    #[inline(always)]
    fn broadcast_eval<R: Rank>(&self, index: R, check: Check) -> U {
        (self.read)(&self.table, self.operand.broadcast_eval(index, check))
    }

    #[inline(always)]
    unsafe fn lanes<R: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<R, M>,
    ) -> impl ByLane<Item = U> {
        // SAFETY: `bind` bound the operand, and the caller promises the rest.
        let items = unsafe { Left::operand(&self.operand, cursor) };
        let mut found = Lanes::<U, M>::uninit();
        // On the CPU the reads get a loop of their own, so that what comes before and after them is vectorised.
        if const { matches!(M::ACCESS, Access::Host) } {
            let mut held = Lanes::<O::Item, M>::uninit();
            held.fill(
                #[inline(always)]
                |lane| items.at(lane),
            );
            // SAFETY: `fill` visits only lanes of `M`.
            found.fill(
                #[inline(always)]
                |lane| (self.read)(&self.table, unsafe { held.get(lane) }),
            );
        }
        #[inline(always)]
        move |lane| match const { matches!(M::ACCESS, Access::Host) } {
            // SAFETY: the caller asks only for lanes of `M`.
            true => unsafe { found.get(lane) },
            false => (self.read)(&self.table, items.at(lane)),
        }
    }

    fn prepare<P: Planner>(
        &mut self,
        planner: &mut P,
        check: Check,
    ) -> core::result::Result<(), P::Error> {
        if const { P::IS_THOROUGH } {
            self.table.prepare(planner, check)?;
        }
        self.operand.prepare(planner, check)
    }

    fn siblings<Left: Depth>(&self, list: impl Siblings, _: Check) -> impl Siblings {
        Left::siblings(&self.operand, list)
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        let operand = self.operand.number(twins);
        twins.number::<Self, _>(&(self.table, self.read), &[operand], 0)
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(self.name)
    }
}
