//! Reducing rows of different lengths.
//!
//! A team of lanes takes each result. If some row is long, the values are first reduced in even chunks, those in
//! chunks of chunks, and so on. A team then takes from each level only what the next does not cover, so none has
//! much more to do than the others.

use core::fmt;
use core::ops::Range;

use matx_core::engine::{Access, Alone, Cursor, Divisor, Mode, Source, Unravel, fixed};
use matx_core::reducers::{Reducer, write_result};
use matx_core::stages::RowLengths;
use matx_core::{Op, Position, Rank};

use crate::grid::{Grid, element, filled};
use crate::intrinsics::{Thread, WARP_THREADS, afresh};
use crate::tailored::small;
use crate::{BLOCK_THREADS, Kernel, warp};

/// The most turns that a team takes at its row while the rest of its warp waits.
const PATIENCE: usize = 3;

/// The values that a lane loads at once.
struct Spaced;

// SAFETY: four lanes, and room for four.
unsafe impl Mode for Spaced {
    const PACKET: usize = 1;
    const GROUPS: usize = 4;
    const ACCESS: Access = Access::Words;
    const IS_TAILORED: bool = true;
    const ISSUES_LOADS: bool = true;
    type Array<T: Copy> = [T; 4];
    type Team = Alone;
}

#[derive(Clone, Copy)]
struct Ragged<O, R: Rank, S, F> {
    values: Source<O, R>,
    splits: Source<S, [usize; 1]>,
    reducer: F,
    rows: usize,
    /// The shape of one value, and its elements.
    columns: (Unravel<R>, Divisor),
    team_log2: usize,
    /// Of the entries of a level that make one of the next.
    chunk_log2: usize,
    /// The level that this launch writes, or 0 for the results.
    level: usize,
    /// The highest level that it reads.
    highest: usize,
    /// 1 if the whole warp takes each row that is too long for its team.
    helps: usize,
    /// The results, or entries, that it writes.
    outputs: usize,
    /// The levels from 1 on, one after another.
    partials: usize,
    results: usize,
}

impl<O: Op, R: Rank, S: Op<Item: Position>, F: Reducer<O::Item>> Ragged<O, R, S, F> {
    /// # Safety
    /// There is such a split.
    #[inline(always)]
    unsafe fn split(&self, k: usize) -> usize {
        // SAFETY: promised by the caller.
        (unsafe { self.splits.get([k]) }.to_i64() as usize).min(self.values.shape.on(0))
    }

    /// The entries before a level, which is not 0.
    #[inline(always)]
    fn entries_before(&self, level: u32) -> usize {
        let entries = |level: u32| {
            self.values.shape.on(0).wrapping_shr(level.wrapping_mul(self.chunk_log2 as u32))
        };
        (1..level).map(entries).fold(0, usize::wrapping_add).wrapping_mul(self.columns.1.get())
    }

    /// The total of one column of the entries from `start` up to `end`, of a row that starts at `origin`. The whole warp
    /// calls this, in teams of this size.
    ///
    /// # Safety
    /// They are entries of the level below the one that is written, and those that it may read have been written.
    #[inline(never)]
    unsafe fn total(
        &self,
        thread: impl Thread,
        [mut start, mut end, origin, column]: [usize; 4],
        team_log2: u32,
    ) -> F::Partial {
        let (reducer, log2, team) =
            (self.reducer, small(self.chunk_log2), 1usize.wrapping_shl(team_log2));
        let (mut level, highest, mut total) =
            (small(self.level).saturating_sub(1), small(self.highest), reducer.identity());
        let (index, width) = (self.columns.0.index(column), self.columns.1.get());
        let mut take = |level: u32, k: usize, end: usize| {
            let left = afresh(end.wrapping_sub(k).wrapping_sub(1).min(1 << 16) as u32);
            let later = left.wrapping_shr(team_log2).min(Spaced::GROUPS as u32 - 1) as usize;
            let at = |lane: usize| k.wrapping_add(lane.min(later).wrapping_shl(team_log2));
            let mut add = |lane: usize, partial| {
                total = if lane <= later { reducer.combine(total, partial) } else { total }
            };
            // SAFETY: each is from `k` up to `end`.
            unsafe {
                if level == 0 {
                    let items = self.values.lanes::<Spaced>(Cursor::grouped(
                        index.with(0, k),
                        R::ZERO.with(0, team),
                        later,
                        usize::MAX,
                    ));
                    Spaced::each(|lane| {
                        add(lane, reducer.lift(items(lane), at(lane).wrapping_sub(origin)))
                    });
                } else {
                    let first = element::<F::Partial>(
                        self.partials,
                        self.entries_before(level).wrapping_add(column),
                    );
                    Spaced::each(|lane| {
                        add(lane, first.wrapping_add(at(lane).wrapping_mul(width)).read())
                    });
                }
            }
        };
        loop {
            let above = start.wrapping_add(!usize::MAX.wrapping_shl(log2)).wrapping_shr(log2)
                ..end.wrapping_shr(log2);
            let climbs = highest != 0 && level < highest && !above.is_empty();
            let (mut piece, mut has_tail) =
                (start..if climbs { above.start.wrapping_shl(log2) } else { end }, climbs);
            loop {
                let mut k = piece.start.wrapping_add(thread.lane_id() & team.wrapping_sub(1));
                while k < piece.end {
                    take(level, k, piece.end);
                    k = k.wrapping_add(team.wrapping_mul(Spaced::GROUPS));
                }
                if !core::mem::take(&mut has_tail) {
                    break;
                }
                piece = above.end.wrapping_shl(log2)..end;
            }
            if !climbs {
                return warp::all_reduce(
                    thread,
                    total,
                    team,
                    (reducer.identity(), |a, b| reducer.combine(a, b)),
                );
            }
            (start, end, level) = (above.start, above.end, level.wrapping_add(1));
        }
    }

    /// The values of a chunk, unless it straddles two rows, and where its row starts.
    ///
    /// # Safety
    /// The splits are at home.
    #[inline(always)]
    unsafe fn within_row(&self, chunk: Range<usize>) -> (Range<usize>, usize) {
        let (mut row, mut left) = (0usize, self.rows);
        // SAFETY: `row + left` is never more than the number of rows.
        unsafe {
            while left > 1 {
                let half = left / 2;
                row = row.wrapping_add(if self.split(row.wrapping_add(half)) <= chunk.start {
                    half
                } else {
                    0
                });
                left = left.wrapping_sub(half);
            }
            (
                if self.split(row.wrapping_add(1)) >= chunk.end { chunk } else { 0..0 },
                self.split(row),
            )
        }
    }
}

impl<O: Op, R: Rank, S: Op<Item: Position>, F: Reducer<O::Item>> Kernel for Ragged<O, R, S, F> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.level {
            0 => write!(f, "ragged kernel, with {} lanes a row: {}", 1 << self.team_log2, F::NAME),
            level => write!(
                f,
                "kernel for chunks of {} values of long rows",
                1usize << (level * self.chunk_log2)
            ),
        }
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (team_log2, log2, written) =
            (small(self.team_log2), small(self.chunk_log2), small(self.level));
        let id = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        let (output, member) =
            (id.wrapping_shr(team_log2), id & !usize::MAX.wrapping_shl(team_log2));
        let (unit, column) = if R::N == 1 { (output, 0) } else { self.columns.1.div_rem(output) };
        // SAFETY: each range is within its level, the levels below have been written, and each output is one thread's
        // alone. A lane that has voted is still there to be asked.
        unsafe {
            let chunk = unit.wrapping_shl(log2)..unit.wrapping_add(1).wrapping_shl(log2);
            let (Range { start, end }, origin) = match written {
                _ if output >= self.outputs => (0..0, 0),
                0 => (self.split(unit)..self.split(unit.wrapping_add(1)), self.split(unit)),
                1 => self.within_row(chunk),
                _ => (chunk, 0),
            };
            let (count, helps) = (end.saturating_sub(start), fixed(self.helps) != 0);
            let mut is_waiting =
                helps && count > (PATIENCE * Spaced::GROUPS).wrapping_shl(team_log2);
            let mut total = self.total(
                thread,
                [start, if is_waiting { start } else { end }, origin, column],
                team_log2,
            );
            while helps && let waiting @ 1.. = thread.warp_vote_ballot(is_waiting) {
                let first = waiting.trailing_zeros() as usize;
                let [start, end] = warp::shuffle_or_any(thread, [start, end], first, [0; 2]);
                let shared = self.total(thread, [start, end, start, 0], WARP_THREADS.ilog2());
                if (thread.lane_id() ^ first).wrapping_shr(team_log2) == 0 {
                    (total, is_waiting) = (shared, false);
                }
            }
            match written {
                _ if member > 0 || output >= self.outputs => {}
                0 => write_result(&self.reducer, total, count, (self.results, output)),
                _ => element::<F::Partial>(
                    self.partials,
                    self.entries_before(written).wrapping_add(output),
                )
                .write(total),
            }
        }
    }
}

/// Queues [`Algorithms::ragged`](matx_core::stages::Algorithms::ragged).
///
/// # Safety
/// As there. Both inputs are prepared, the values have no axes merged, and there is a split more than there are rows.
/// All is at the grid's home, and `fills` is as for [`Grid::launch`].
///
/// # Errors
/// If the grid fails.
pub unsafe fn reduce<G: Grid, O: Op, R: Rank, S: Op<Item: Position>, F: Reducer<O::Item>>(
    grid: &G,
    (values, splits): (Source<O, R>, Source<S, [usize; 1]>),
    (RowLengths { rows, longest, .. }, reducer): (RowLengths, F),
    (results, fills): (usize, Range<usize>),
) -> Result<(), G::Error> {
    let (len, value) = (values.shape.on(0), values.shape.with(0, 1));
    let width = value.as_ref().iter().product::<usize>();
    // Where a value is an array, neighbouring lanes take its elements.
    let team = if width > 1 {
        1
    } else {
        (len / rows).div_ceil(Spaced::GROUPS).next_power_of_two().min(WARP_THREADS)
    };
    let chunk_log2 = if width > 1 { 64 } else { (64 * team).max(256) }.ilog2() as usize;
    let highest = (longest.min(len) / 2).checked_ilog2().unwrap_or(0) as usize / chunk_log2;
    let (columns, team_log2) = ((Unravel::new(value), Divisor::new(width)), team.ilog2() as usize);
    let mut last = Ragged {
        values,
        splits,
        reducer,
        rows,
        columns,
        team_log2,
        chunk_log2,
        level: 0,
        highest,
        helps: usize::from(
            width == 1 && team < WARP_THREADS && longest > PATIENCE * Spaced::GROUPS * team,
        ),
        outputs: rows * width,
        partials: 0,
        results,
    };
    let memory = (highest > 0)
        .then(|| grid.scratch::<F::Partial>(last.entries_before(highest as u32 + 1)))
        .transpose()?;
    last.partials = memory.as_ref().map_or(0, |memory| memory.1);
    // SAFETY: promised by the caller.
    let launch = |kernel: Ragged<O, R, S, F>, fills| unsafe {
        grid.launch(&kernel, (kernel.outputs << kernel.team_log2).div_ceil(BLOCK_THREADS), fills)
    };
    for level in 1..=highest {
        let (outputs, team_log2) = (
            (len >> (level * chunk_log2)) * width,
            if width > 1 { 0 } else { chunk_log2 - 5 }.min(5),
        );
        let first = last.partials + last.entries_before(level as u32) * size_of::<F::Partial>();
        launch(
            Ragged { level, highest: level - 1, helps: 0, outputs, team_log2, ..last },
            filled::<F::Partial>(first, outputs),
        )?;
    }
    launch(last, fills)
}
