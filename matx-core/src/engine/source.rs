//! An expression that is ready to be evaluated without checks.

use super::{
    Binder, ByLane, Check, Cursor, Fusion, Measured, Mode, Motion, Reads, Single, Top, Tuned,
    Twins, twins,
};
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;
use crate::shape;
use crate::stages::Planner;

/// An expression bound to a shape.
#[derive(Clone, Copy)]
pub struct Source<O, R> {
    pub(crate) op: O,
    /// The shape to walk. It has the bound shape's elements in the same row-major order, with
    /// axes merged where no node can tell.
    pub shape: R,
    /// Whether every view is packed or constant along the last axis, as `Access::Host` needs.
    pub has_packed_rows: bool,
    pub(crate) stretches: bool,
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

    /// Binds `op` to its own shape, with no axes merged. If it `is_shifted`, packets may start at any column.
    ///
    /// # Errors
    /// If it has no shape of its own.
    pub fn unmerged(op: Measured<O>, is_shifted: bool) -> Result<(Self, Reads)>
    where
        O: Op<Rank = R>,
    {
        let mut binder = Binder::new(op.shape());
        binder.is_shifted = is_shifted;
        Self::bind(op, binder, R::N)
    }

    /// The memory that holds its values, if it is a view or a prepared stage.
    pub fn memory(&self) -> Option<super::Strided<O::Item, O::Rank>> {
        self.op.memory(Check::NEW)
    }

    /// Has `planner` see to the stages. Only then may the source be evaluated.
    ///
    /// # Errors
    /// If the planner fails.
    pub fn prepare<P: Planner>(&mut self, planner: &mut P) -> core::result::Result<(), P::Error> {
        self.op.prepare(planner, Check::NEW)
    }

    /// Has equal subtrees share their values, for a thread that moves like this.
    pub fn share(&mut self, motion: Motion) {
        if const { O::HINTS.repeats } {
            self.op.number(&mut Twins::new(motion));
        }
    }

    /// The same with the hints of `H`.
    pub fn tuned<H>(self) -> Source<Tuned<O, H>, R> {
        let Source { op, shape, has_packed_rows, stretches } = self;
        Source { op: Tuned::new(op), shape, has_packed_rows, stretches }
    }

    /// The value at one index.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes).
    #[inline(always)]
    pub unsafe fn get(&self, index: R) -> O::Item {
        // SAFETY: promised by the caller.
        unsafe { self.get_within(index, usize::MAX) }
    }

    /// The same, for an index with no bit set outside `index_bits`.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes).
    #[inline(always)]
    pub unsafe fn get_within(&self, index: R, index_bits: usize) -> O::Item {
        let get = const {
            match (O::HINTS.repeats, O::HINTS.fusion) {
                (_, Fusion::Loops) => Self::single::<true, true>,
                (true, _) => Self::single::<true, false>,
                (false, _) => Self::single::<false, false>,
            }
        };
        // SAFETY: promised by the caller.
        unsafe { get(self, index, index_bits) }
    }

    #[inline(always)]
    unsafe fn single<const SHARES: bool, const LOOPS: bool>(
        &self,
        index: R,
        index_bits: usize,
    ) -> O::Item {
        // SAFETY: as for `get_within`, which has chosen the mode that suits the root.
        unsafe {
            self.lanes::<Single<SHARES, LOOPS>>(Cursor::grouped(index, R::ZERO, 0, index_bits))(0)
        }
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
                stretches: binder.reads.fused || measured.is_stretched_by(binder.shape),
            },
            binder.reads,
        ))
    }

    /// Loads what a cursor's lanes need, and returns the function from a lane to its value.
    ///
    /// # Safety
    /// It is bound and prepared, every lane lies within `shape`, and this runs at the home of the views. The
    /// function is called only with lanes below `M::LANES`, and not once this has been called again.
    /// If binding fused a stage, `M` fuses in the same way. With `Access::Host`, it shares only if the tree's
    /// hints say that it fits a memo.
    #[inline(always)]
    pub unsafe fn lanes<M: Mode>(&self, mut cursor: Cursor<R, M>) -> impl Fn(usize) -> O::Item {
        cursor.stretches = self.stretches;
        // SAFETY: `op` is bound, and the caller promises the rest.
        let lanes = unsafe {
            if const { M::SHARES } {
                twins::forget(&cursor);
            }
            self.op.lanes::<R, M, Top>(cursor)
        };
        #[inline(always)]
        move |lane| lanes.at(lane)
    }
}
