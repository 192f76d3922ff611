//! What a closure would capture, as an operand, so that a run can check it and compute its stages.

use super::Inputs;
use crate::engine::{Binder, Check, Hints, OwnShapes};
use crate::error::Result;
use crate::{Op, Rank, Visitor};

/// A scalar whose value is the inputs themselves.
#[derive(Clone, Copy)]
pub(crate) struct Captured<I>(pub I);

impl<I: Inputs> Op for Captured<I> {
    type Item = I;
    type Rank = [usize; 0];
    const HINTS: Hints = Hints::CONSTANT;

    #[inline(always)]
    fn size(&self) -> [usize; 0] {
        []
    }

    #[inline(always)]
    fn eval(&self, []: [usize; 0]) -> I {
        self.0
    }

    fn operands(&self, visitor: &mut impl Visitor) {
        self.0.visit(visitor);
    }

    fn bind<R: Rank>(&mut self, binder: &mut Binder<R>) -> Result<()> {
        OwnShapes::of(self).map(|homes| binder.reads.homes = binder.reads.homes.and(homes))
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("")
    }
}
