//! Asking an expression for its shape, once a run.
//!
//! An operator of the user's may give another size each time. So the shape that a run allocates,
//! walks and writes is this one answer, and each view is checked against it for itself.

use super::bind::OwnShapes;
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;
use crate::shape;
use crate::stages::Planner;

/// What is handed down a tree while its size is worked out.
pub struct Sizing {
    /// For the message if operands do not broadcast.
    pub(crate) verb: &'static str,
    /// The axes on which an operator that was asked has length 1, a bit for each from the last.
    units: u32,
}

impl Sizing {
    pub(crate) const VERB: &'static str = "broadcast";

    /// Checks each operand of `op` on its own, and asks for its size.
    pub(crate) fn ask<O: Op>(&mut self, op: &O) -> Result<O::Rank> {
        OwnShapes::of(op)?;
        Ok(self.note(op.size()))
    }

    /// Takes note of the size of an operator that has no `lanes` of its own.
    pub(crate) fn note<R: Rank>(&mut self, size: R) -> R {
        self.units |= units(size);
        size
    }
}

fn units(shape: impl Rank) -> u32 {
    shape.as_ref().iter().fold(0, |bits, &len| bits << 1 | u32::from(len == 1))
}

/// An expression whose operands broadcast together, and the shape that they make.
#[derive(Clone, Copy)]
pub struct Measured<O: Op> {
    pub(crate) op: O,
    pub(crate) shape: O::Rank,
    pub(crate) units: u32,
}

impl<O: Op> Measured<O> {
    /// Measures `op`, whose axes may take their lengths from a destination.
    ///
    /// # Errors
    /// If its operands do not broadcast.
    pub fn new(op: O) -> Result<Self> {
        let mut sizing = Sizing { verb: Sizing::VERB, units: 0 };
        let shape = op.checked_size(&mut sizing)?;
        Ok(Measured { op, shape, units: sizing.units })
    }

    /// Measures `op`, which must have a shape of its own.
    ///
    /// # Errors
    /// If it has none, or its operands do not broadcast.
    pub fn whole(op: O) -> Result<Self> {
        let measured = Self::new(op)?;
        shape::count(measured.shape).map(|_| measured)
    }

    /// Shows `planner` the stages of a copy of the expression.
    ///
    /// # Errors
    /// If the planner fails.
    pub fn survey<P: Planner>(&self, planner: &mut P) -> core::result::Result<(), P::Error> {
        { self.op }.prepare(planner, super::Check::NEW)
    }

    /// The expression as a source that is not bound, and so is only to be prepared.
    pub fn unbound(self) -> super::Source<O, O::Rank> {
        super::Source { op: self.op, shape: self.shape, has_packed_rows: false, stretches: true }
    }

    /// The expression.
    pub fn op(&self) -> O {
        self.op
    }

    /// The shape.
    pub fn shape(&self) -> O::Rank {
        self.shape
    }

    /// Whether computing `shape` stretches an axis of some operator that was asked for its size.
    pub(crate) fn is_stretched_by(&self, shape: impl Rank) -> bool {
        self.units & !units(shape) != 0
    }
}
