//! Running totals along an axis.
//!
//! A run of lanes walks one stretch of one line. If lines have several stretches, a first pass
//! finds the total of each, those totals are scanned in turn, and a last pass starts from them.

use core::marker::PhantomData;

use matx_core::engine::{Access, Cursor, Divisor, Mode, Partition, Source, Unravel};
use matx_core::reducers::{Merge, Reducer};
use matx_core::{Op, Rank, shape};

use crate::grid::{Grid, element, filled};
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::{BLOCK_THREADS, Kernel, warp};

struct ScanMode<O>(PhantomData<O>);

// SAFETY: the default `each` visits the lanes, which are fewer than the array's slots.
unsafe impl<O: Op> Mode for ScanMode<O> {
    const PACKET: usize = 1;
    const GROUPS: usize = if O::HINTS.loaded_bytes <= 16 && !O::HINTS.computed { 8 } else { 2 };
    const ACCESS: Access = Access::Elements;
    type Array<T: Copy> = [T; 8];
}

/// What a pass writes.
#[derive(Clone, Copy, PartialEq)]
enum Writes {
    /// The total of each stretch.
    Totals,
    /// Each running total, for a later pass.
    Partials,
    /// Each result.
    Results,
}

/// One pass of a scan.
#[derive(Clone, Copy)]
pub struct ScanKernel<O: Op, F> {
    source: Source<O, O::Rank>,
    reducer: F,
    axis: usize,
    len: usize,
    kept: Unravel<O::Rank>,
    lines: Divisor,
    stretches: usize,
    /// A run has `2^run_log2` lanes.
    run_log2: u32,
    rounds: usize,
    /// Where the scanned totals of the stretches are.
    carries: usize,
    address: usize,
    writes: Writes,
}

impl<O: Op, F: Reducer<O::Item>> ScanKernel<O, F> {
    fn new(input: &Partition<O>, reducer: F, address: usize, writes: Writes) -> Self {
        let (len, lines, groups) = (input.items(), input.outputs(), ScanMode::<O>::GROUPS);
        let run = len.div_ceil(groups).next_power_of_two().min(WARP_THREADS);
        let run = if input.is_along() { run } else { 1 };
        // With enough lines to fill a GPU, longer stretches may save evaluating the input twice.
        let steps = if lines * run >= 1 << 17 { 256 } else { 32 };
        let rounds = len.div_ceil(run * groups).min(steps / groups);
        ScanKernel {
            source: input.source,
            reducer,
            axis: (0..O::Rank::N).find(|&k| input.reduced[k] != 1).unwrap_or(usize::MAX),
            len,
            kept: Unravel::new(input.kept),
            lines: Divisor::new(lines),
            stretches: len.div_ceil(run * groups * rounds),
            run_log2: run.ilog2(),
            rounds,
            carries: 0,
            address,
            writes,
        }
    }

    /// Queues all passes. `scan_totals` scans a matrix of partial results into another.
    ///
    /// # Safety
    /// As for [`scan`].
    unsafe fn queue<G: Grid>(
        self,
        grid: &G,
        scan_totals: impl FnOnce(usize, [usize; 2], usize) -> Result<(), G::Error>,
    ) -> Result<(), G::Error> {
        let runs = self.stretches * self.lines.get();
        let blocks = (runs << self.run_log2).div_ceil(BLOCK_THREADS);
        let fills = match self.writes {
            Writes::Results => filled::<F::Output>(self.address, self.len * self.lines.get()),
            _ => filled::<F::Partial>(self.address, self.len * self.lines.get()),
        };
        // SAFETY: each pass writes only the results or scratch memory, and reads what is filled.
        unsafe {
            if self.stretches == 1 {
                return grid.launch(&self, blocks, fills);
            }
            let (_totals, totals) = grid.scratch::<F::Partial>(runs)?;
            let (_carries, carries) = grid.scratch::<F::Partial>(runs)?;
            grid.launch(
                &ScanKernel { address: totals, writes: Writes::Totals, ..self },
                blocks,
                filled::<F::Partial>(totals, runs),
            )?;
            scan_totals(totals, [self.stretches, self.lines.get()], carries)?;
            grid.launch(&ScanKernel { carries, ..self }, blocks, fills)
        }
    }
}

impl<O: Op, F: Reducer<O::Item>> Kernel for ScanKernel<O, F> {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (identity, run) = (self.reducer.identity(), 1usize.wrapping_shl(self.run_log2));
        let combine = |a, b| self.reducer.combine(a, b);
        let id = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        let (number, member) = (id.wrapping_shr(self.run_log2), id & run.wrapping_sub(1));
        let (stretch, line) = self.lines.div_rem(number);
        let (line, is_inside) = (self.kept.index(line), stretch < self.stretches);
        let carry = match self.writes != Writes::Totals && stretch > 0 && is_inside {
            // SAFETY: it is the scanned total of the line's previous stretch.
            true => unsafe {
                element::<F::Partial>(self.carries, number.wrapping_sub(self.lines.get())).read()
            },
            false => identity,
        };

        let (round_len, mut total) = (run.wrapping_mul(ScanMode::<O>::GROUPS), identity);
        let mut first = stretch.wrapping_mul(self.rounds).wrapping_mul(round_len) | member;
        for _ in 0..self.rounds {
            // ScanMode past the end load the last item again, and take part with the identity.
            let start = first.min(self.len.wrapping_sub(1));
            let last_group =
                self.len.wrapping_sub(1).wrapping_sub(start).wrapping_shr(self.run_log2);
            let step = O::Rank::ZERO.with(self.axis, run);
            let cursor = Cursor::<_, ScanMode<O>>::grouped(
                line.with(self.axis, start),
                step,
                last_group,
                usize::MAX,
            );
            // SAFETY: every lane lies on the line.
            let values = unsafe { self.source.lanes(cursor) };
            ScanMode::<O>::each(|group| {
                let at = first.wrapping_add(group.wrapping_mul(run));
                let lifted = self.reducer.lift(values(group), at);
                let own = if at < self.len { lifted } else { identity };
                let running = combine(total, warp::scan(thread, own, run, (identity, combine)));
                total = warp::shuffle(
                    thread,
                    running,
                    thread.lane_id() | run.wrapping_sub(1),
                    identity,
                );
                if at < self.len && self.writes != Writes::Totals {
                    let (all, place) = (
                        combine(carry, running),
                        shape::ravel(cursor.index(group), self.source.shape),
                    );
                    // SAFETY: this element belongs to this lane alone.
                    unsafe {
                        if self.writes == Writes::Partials {
                            element::<F::Partial>(self.address, place).write(all);
                        } else {
                            element::<F::Output>(self.address, place)
                                .write(self.reducer.finish(all, at.wrapping_add(1)));
                        }
                    }
                }
            });
            first = first.wrapping_add(round_len);
        }
        if self.writes == Writes::Totals && member == 0 && is_inside {
            // SAFETY: this total belongs to this run alone.
            unsafe { element::<F::Partial>(self.address, number).write(total) };
        }
    }
}

/// Queues a scan along the one reduced axis of `input`.
///
/// # Safety
/// The input is not empty, and its views are at the grid's home. `address` has room there for a
/// result for each item, and nothing else uses that.
///
/// # Errors
/// If the grid fails.
pub unsafe fn scan<G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    address: usize,
) -> Result<(), G::Error> {
    // SAFETY: promised by the caller.
    unsafe {
        ScanKernel::new(input, reducer, address, Writes::Results)
            .queue(grid, |from, shape, to| scan_totals(grid, reducer, from, shape, to))
    }
}

/// # Safety
/// Both addresses are of packed matrices of partial results with this shape.
unsafe fn scan_totals<G: Grid, T, F: Reducer<T>>(
    grid: &G,
    reducer: F,
    from: usize,
    shape: [usize; 2],
    to: usize,
) -> Result<(), G::Error> {
    // SAFETY: promised by the caller.
    unsafe {
        let input = Partition::of_partials(from, shape, grid.home())?;
        ScanKernel::new(&input, Merge::new(reducer), to, Writes::Partials)
            .queue(grid, |from, shape, to| scan_totals(grid, reducer, from, shape, to))
    }
}
