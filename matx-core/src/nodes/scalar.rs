//! One value, everywhere.

use crate::engine::{Binder, Check, Hints, Twins};
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;

/// A value of rank 0, which broadcasts to any shape.
#[derive(Clone, Copy)]
pub struct Scalar<T>(pub T);

impl<T: Copy + Send + Sync> Op for Scalar<T> {
    type Item = T;
    type Rank = [usize; 0];
    const HINTS: Hints = Hints::CONSTANT;

    #[inline(always)]
    fn size(&self) -> [usize; 0] {
        []
    }

    #[inline(always)]
    fn eval(&self, []: [usize; 0]) -> T {
        self.0
    }

    fn bind<R: Rank>(&mut self, _: &mut Binder<R>) -> Result<()> {
        Ok(())
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        twins.number::<Self, _>(self, &[], 0)
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("scalar")
    }
}
