//! An expression that is ready to be evaluated without checks.

use super::{Binder, ByLane, Cursor, Measured, Mode, Reads, Single, Top};
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;
use crate::shape;

/// An expression bound to a shape.
#[derive(Clone, Copy)]
pub struct Source<O, R> {
    op: O,
    /// The shape to walk. It has the bound shape's elements in the same row-major order, with
    /// axes merged where no node can tell.
    pub shape: R,
    /// Whether every view is packed or constant along the last axis, as `Access::Host` needs.
    pub has_packed_rows: bool,
    stretches: bool,
}

impl<O: Op, R: Rank> Source<O, R> {
    /// Binds `op` to a shape that it broadcasts to.
    ///
    /// # Errors
    /// If it does not.
    pub fn to(op: Measured<O>, shape: R) -> Result<(Self, Reads)> {
        shape::check_broadcasts_to(op.shape().as_ref(), shape.as_ref())?;
        shape::count(shape)?;
        Self::bind(op, Binder::new(shape), 0)
    }

    /// The value at one index.
    ///
    /// # Safety
    /// The index lies within `shape`, and this runs at the home of the views.
    #[inline(always)]
    pub unsafe fn get(&self, index: R) -> O::Item {
        // SAFETY: promised by the caller.
        unsafe { self.lanes::<Single>(Cursor::at(index))(0) }
    }

    /// Merges no axis before `first_merged`. `measured` broadcasts to the binder's shape.
    pub(crate) fn bind(
        measured: Measured<O>,
        mut binder: Binder<R>,
        first_merged: usize,
    ) -> Result<(Self, Reads)> {
        let mut op = measured.op;
        binder.is_measured = true;
        op.bind(&mut binder)?;
        Ok((
            Source {
                op,
                shape: binder.merged(first_merged),
                has_packed_rows: binder.has_packed_rows,
                stretches: measured.is_stretched_by(binder.shape),
            },
            binder.reads,
        ))
    }

    /// Loads what a cursor's lanes need, and returns the function from a lane to its value.
    ///
    /// # Safety
    /// Every lane lies within `shape`, this runs at the home of the views, and the function is
    /// called only with lanes below `M::LANES`.
    #[inline(always)]
    pub unsafe fn lanes<M: Mode>(&self, mut cursor: Cursor<R, M>) -> impl Fn(usize) -> O::Item {
        cursor.stretches = self.stretches;
        // SAFETY: `op` is bound, and the caller promises the rest.
        let lanes = unsafe { self.op.lanes::<R, M, Top>(cursor) };
        #[inline(always)]
        move |lane| lanes.at(lane)
    }
}
