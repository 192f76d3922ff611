//! An expression whose axes are either kept or worked along, as reductions and scans see it.

use super::{Binder, Fusion, Measured, Reads, Source, Tuned};
use crate::error::Result;
use crate::{Op, Rank, shape};

/// A bound expression. Each of its indices is one of `kept` plus one of `reduced`.
#[derive(Clone, Copy)]
pub struct Partition<O: Op> {
    /// The expression.
    pub source: Source<O, O::Rank>,
    /// The shape to walk, with 1 on the reduced axes.
    pub kept: O::Rank,
    /// The shape to walk, with 1 on the kept axes.
    pub reduced: O::Rank,
}

impl<O: Op> Partition<O> {
    /// Binds `op`. `mask` says which axes are reduced.
    ///
    /// # Errors
    /// If it has no shape of its own.
    pub fn new(op: Measured<O>, mask: <O::Rank as Rank>::Of<bool>) -> Result<(Self, Reads)> {
        Self::fusing(op, mask, (Fusion::None, false))
    }

    /// The same, fusing the stages that can be, on the CPU or not.
    ///
    /// # Errors
    /// If it has no shape of its own.
    pub fn fusing(
        op: Measured<O>,
        mask: <O::Rank as Rank>::Of<bool>,
        fusion: (Fusion, bool),
    ) -> Result<(Self, Reads)> {
        let own = op.shape();
        shape::count(own)?;
        // Only trailing axes of one kind can merge. They end up in the last, whatever that was.
        let mut long_axes = (0..O::Rank::N).rev().filter(|&k| own[k] != 1);
        let last_kind = long_axes.next().is_some_and(|k| mask[k]);
        let first_merged = long_axes.find(|&k| mask[k] != last_kind).map_or(0, |k| k + 1);
        let (source, reads) = Source::bind(op, Binder::fusing(own, fusion), first_merged)?;
        let part = |kind: bool| {
            let is_reduced = |k: usize| if k >= first_merged { last_kind } else { mask[k] };
            Rank::from_fn(|k| if is_reduced(k) == kind { source.shape[k] } else { 1 })
        };
        Ok((Partition { source, kept: part(false), reduced: part(true) }, reads))
    }

    /// The same with the hints of `H`.
    pub fn tuned<H: super::Tuning<O>>(self) -> Partition<Tuned<O, H>> {
        Partition { source: self.source.tuned(), kept: self.kept, reduced: self.reduced }
    }

    /// The number of kept indices.
    pub fn outputs(&self) -> usize {
        self.kept.as_ref().iter().product()
    }

    /// The number of reduced indices.
    pub fn items(&self) -> usize {
        self.reduced.as_ref().iter().product()
    }

    /// Whether the innermost axis of any length is reduced.
    pub fn is_along(&self) -> bool {
        (0..O::Rank::N).rfind(|&k| self.source.shape[k] != 1).is_some_and(|k| self.reduced[k] != 1)
    }
}
