//! Stages that are fused by rows, and so take no temporary. A GPU holds each row in registers, and the CPU
//! works through strips of rows that stay in its cache.

use std::any::Any;
use std::ops::Range;

use matx_core::engine::{Home, Partition, Sink, Source};
use matx_core::reducers::Reducer;
use matx_core::stages::{Place, Planner, RowAlgorithms, Stage, Staged};
use matx_core::{Op, Rank};
use matx_gpu_kernels::rows as kernel;
use smallvec::SmallVec;

use super::reduce;
use crate::device::cpu::threads;
use crate::error::{Error, Result};
use crate::plan::Runner;

/// The elements in a strip, unless a row has more.
const STRIP_LEN: usize = 1 << 13;
/// Longer rows leave the CPU's cache. They are fused only if there are enough to share among threads.
const LONG_ROW: usize = 1 << 18;
const MANY_ROWS: usize = 64;

/// Whether a tree has stages that could be fused by rows, and a kernel has room for them.
pub(super) const fn could_fuse<O: Op>() -> bool {
    matches!(O::HINTS.row_stages, 1..=kernel::MOST_STAGES) && O::HINTS.row_bytes <= 128
}

/// Whether it pays to fuse by the rows of this destination.
pub(super) fn suits<D: Sink>(sink: D, runner: Runner<'_, '_>) -> bool {
    let (rows, width) = rows_and_width(sink.shape());
    match runner {
        Runner::Gpu(grid) => kernel::holds::<D>(&grid, sink.shape()),
        Runner::Cpu(_) => width <= LONG_ROW || rows >= MANY_ROWS,
    }
}

fn rows_and_width(shape: impl Rank) -> (usize, usize) {
    let (&width, outer) = shape.as_ref().split_last().unwrap_or((&1, &[]));
    (outer.iter().product(), width)
}

/// Calls `finish`, on several threads, with each strip's rows and a source that may be read in those rows.
///
/// # Safety
/// The source is fused by rows, prepared and not empty, and its views are on the host.
pub(super) unsafe fn by_strips<O: Op, R: Rank>(
    source: &Source<O, R>,
    finish: &(dyn Fn(Source<O, R>, Range<usize>) -> Result<()> + Sync),
) -> Result<()> {
    let (rows, width) = rows_and_width(source.shape);
    let (height, has_packed_rows) = ((STRIP_LEN / width).max(1), source.has_packed_rows);
    threads::try_split(rows, (threads::grain(true) / width).max(1), &|part| {
        part.clone().step_by(height).try_for_each(|top| {
            let (mut source, rows) = (*source, top..part.end.min(top + height));
            let mut strip = Strip { rows: rows.clone(), has_packed_rows, results: SmallVec::new() };
            source.prepare(&mut strip)?;
            finish(source, rows)
        })
    })
}

/// Computes each fused stage for some rows.
struct Strip {
    rows: Range<usize>,
    has_packed_rows: bool,
    /// Each stage's id, where its first row's result would be, and the memory of those of the strip.
    results: SmallVec<[(usize, usize, Box<dyn Any>); 4]>,
}

impl Planner for Strip {
    type Error = Error;
    const IS_THOROUGH: bool = false;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        if !stage.is_fused() {
            return Ok(());
        }
        let address = match self.results.iter().find(|known| known.0 == stage.id()) {
            Some(known) => known.1,
            None => {
                stage.prepare_input(self)?;
                let mut memory = Vec::<S::Item>::with_capacity(self.rows.len());
                let address = memory.as_mut_ptr().wrapping_sub(self.rows.start).expose_provenance();
                // SAFETY: the input is prepared for these rows, whose results the memory has room for.
                unsafe {
                    stage.compute_rows(self.has_packed_rows, Rows(self.rows.clone(), address))?
                };
                self.results.push((stage.id(), address, Box::new(memory)));
                address
            }
        };
        // SAFETY: only these rows are read, while the strip lasts. No code of the user's sees a fused stage.
        unsafe { stage.set_place(Place { address, home: Home::HOST, key: 0, scope: usize::MAX }) };
        Ok(())
    }
}

/// Some rows, and where the result of the first of all would be.
struct Rows(Range<usize>, usize);

impl RowAlgorithms for Rows {
    type Error = Error;

    unsafe fn reduce<O: Op, F: Reducer<O::Item>>(
        self,
        input: &Partition<O>,
        reducer: F,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { reduce::cpu::reduce(input, reducer, self.1, Some(self.0)) }
    }
}
