//! The later passes of a reduction, over a matrix of partial results.
//!
//! There is so little to do that the time is all latency, so this kernel is as short as can be.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::Divisor;
use matx_core::reducers::{Reducer, write_result};

use crate::block::{self, Team};
use crate::grid::{Grid, element, filled};
use crate::intrinsics::Thread;
use crate::{Kernel, tuning};

/// Where a pass of a reduction leaves what each team finds.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    address: usize,
    outputs: usize,
    /// The items of each output, in the first pass.
    items: usize,
    /// The stretches that each output's items are cut into. With several, this is a matrix of
    /// partial results with a row for each.
    stretches: usize,
    /// What the pass that writes the results fills.
    fills: [usize; 2],
}

impl Target {
    pub fn results(address: usize, outputs: usize, items: usize, fills: Range<usize>) -> Target {
        Target { address, outputs, items, stretches: 1, fills: [fills.start, fills.end] }
    }

    /// What a pass with this target fills.
    pub fn bytes<T, F: Reducer<T>>(&self) -> Range<usize> {
        match self.stretches {
            1 => self.fills[0]..self.fills[1],
            stretches => filled::<F::Partial>(self.address, stretches * self.outputs),
        }
    }

    /// Has `first` queue a pass with this many stretches, then queues those that end in these results.
    ///
    /// # Safety
    /// `first` fills the target that it is given, and the results may be written.
    pub unsafe fn by_way_of<G: Grid, T, F: Reducer<T>>(
        self,
        grid: &G,
        reducer: F,
        stretches: usize,
        first: &dyn Fn(Target) -> Result<(), G::Error>,
    ) -> Result<(), G::Error> {
        if stretches == 1 {
            return first(self);
        }
        let (_memory, address) = grid.scratch::<F::Partial>(stretches * self.outputs)?;
        let from = Target { address, stretches, ..self };
        first(from)?;
        let team = tuning::merge_team(self.outputs, stretches);
        let tiles = Divisor::new(self.outputs.div_ceil(team.per_block()));
        // SAFETY: the partial results are filled, and are kept until this pass is queued.
        unsafe {
            self.by_way_of(
                grid,
                reducer,
                stretches.div_ceil(tuning::MERGED * team.threads()),
                &|to| {
                    let kernel = MergeKernel { reducer, from, to, team, tiles, item: PhantomData };
                    grid.launch(&kernel, tiles.get() * to.stretches, to.bytes::<T, F>())
                },
            )
        }
    }

    /// # Safety
    /// This output of this stretch exists, and belongs to the calling thread alone.
    #[inline(always)]
    pub unsafe fn write<T, F: Reducer<T>>(
        &self,
        reducer: &F,
        stretch: usize,
        output: usize,
        total: F::Partial,
    ) {
        // SAFETY: promised by the caller.
        unsafe {
            if self.stretches == 1 {
                write_result(reducer, total, self.items, (self.address, output));
            } else {
                let place = stretch.wrapping_mul(self.outputs).wrapping_add(output);
                element::<F::Partial>(self.address, place).write(total);
            }
        }
    }
}

struct MergeKernel<T, F> {
    reducer: F,
    from: Target,
    to: Target,
    team: Team,
    /// The blocks that it takes to cover the outputs once.
    tiles: Divisor,
    item: PhantomData<fn(T)>,
}

impl<T, F: Reducer<T>> Kernel for MergeKernel<T, F> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "merging kernel, {} partial results of each", self.from.stretches)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (MergeKernel { reducer, from, team, .. }, identity) = (self, self.reducer.identity());
        // SAFETY: the reduction is made first, rows and columns are checked, and a team has its own output.
        unsafe {
            let shared = block::TeamTotals::new(thread, *team, identity, 1);
            let ((stretch, tile), (seat, member)) =
                (self.tiles.div_rem_narrow(thread.block_idx_x()), team.locate(thread));
            let output = tile.wrapping_mul(team.per_block()) | seat;
            let mut row =
                stretch.wrapping_mul(tuning::MERGED).wrapping_mul(team.threads()) | member;
            let end = row.wrapping_add(tuning::MERGED.wrapping_mul(team.threads()));
            let end = end.min(if output < from.outputs { from.stretches } else { 0 });

            let batch = const {
                if size_of::<F::Partial>() <= 8 {
                    16
                } else if size_of::<F::Partial>() <= 32 {
                    4
                } else {
                    1
                }
            };
            let (mut total, step) = (identity, from.outputs.wrapping_mul(team.threads()));
            while row < end {
                let first = element::<F::Partial>(
                    from.address,
                    row.wrapping_mul(from.outputs).wrapping_add(output),
                );
                let (mut values, left) = (
                    [identity; 16],
                    end.wrapping_sub(row).wrapping_sub(1).wrapping_shr(team.len_log2) as u32,
                );
                // Those past the end are loaded again, with no branch, so that all loads overlap.
                for k in 0..batch {
                    values[k as usize] =
                        first.wrapping_add((k.min(left) as usize).wrapping_mul(step)).read();
                }
                for k in 0..batch {
                    total = reducer
                        .combine(total, if k <= left { values[k as usize] } else { identity });
                }
                row = row.wrapping_add((batch as usize).wrapping_mul(team.threads()));
            }
            shared.offer(thread, 0, total, |a, b| reducer.combine(a, b));
            shared.finish(
                thread,
                |a, b| reducer.combine(a, b),
                |_, total| {
                    if output < from.outputs {
                        self.to.write(reducer, stretch, output, total);
                    }
                },
            );
        }
    }
}
