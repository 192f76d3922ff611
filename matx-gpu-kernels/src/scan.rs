//! Running totals along an axis, from one read of the input.
//!
//! A block holds a tile of some lines in its registers. A line's share of it is a run of lanes in each of
//! some warps. If lines have several tiles, each block posts its totals on a [`Board`], and looks there for
//! those before it. It waits only so long: a block that is late may never have started, or have panicked.
//! It then does that block's work, up to the posting, and starts its own again.

use core::fmt;
use core::marker::PhantomData;

use matx_core::engine::{
    Access, Cursor, Divisor, Home, Mode, Partition, RowTeam, Sink, Source, Strided, Unravel, fixed,
};
use matx_core::reducers::Reducer;
use matx_core::views::Layout;
use matx_core::{Op, Rank, ensure};

use crate::block::Relay;
use crate::board::{Board, MOST_TILES};
use crate::grid::{Grid, filled};
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tiling::CountedGroups;
use crate::{BLOCK_THREADS, Kernel, tuning, warp};

const WARPS: usize = BLOCK_THREADS / WARP_THREADS;

/// For partial results of type `P`.
struct ScanMode<O, P, const WORDS: bool>(PhantomData<(O, P)>);

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<O: Op, P, const WORDS: bool> Mode for ScanMode<O, P, WORDS> {
    const PACKET: usize = if WORDS { tuning::scan_packet(size_of::<P>()) } else { 1 };
    const GROUPS: usize = tuning::scan_groups(
        Self::PACKET,
        size_of::<P>(),
        O::HINTS.distinct_bytes(),
        O::HINTS.computed,
    );
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    type Array<T: Copy> = [T; 32];
    type Team = CountedGroups;
}

/// Scans in aligned words along the last axis if `WORDS`, and otherwise in single elements along any.
struct ScanKernel<O: Op, F: Reducer<O::Item>, const WORDS: bool> {
    source: Source<O, O::Rank>,
    reducer: F,
    results: Strided<F::Output, O::Rank>,
    board: Board<F::Partial>,
    axis: usize,
    /// The packets in a line.
    cells: usize,
    starts: Unravel<O::Rank>,
    lines: usize,
    /// The blocks that it takes to cover a tile of every line.
    abreast: Divisor,
    /// A run has `2^run_log2` lanes, and a tile `2^parts_log2` runs.
    run_log2: usize,
    parts_log2: usize,
    groups: usize,
    /// 1 if a line has several tiles. A tile then has a run in every warp.
    has_board: usize,
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> ScanKernel<O, F, WORDS> {
    const PACKET: usize = ScanMode::<O, F::Partial, WORDS>::PACKET;
    const GROUPS: usize = ScanMode::<O, F::Partial, WORDS>::GROUPS;

    /// # Safety
    /// As for [`scan`], and if `WORDS`, lines are of whole packets, which the results take.
    unsafe fn queue<G: Grid>(
        grid: &G,
        input: &Partition<O>,
        reducer: F,
        results: Strided<F::Output, O::Rank>,
    ) -> Result<(), G::Error> {
        let (Partition { mut source, kept, reduced }, lines, len) =
            (*input, input.outputs(), input.items());
        let axis = (0..O::Rank::N).find(|&k| reduced[k] != 1).unwrap_or(O::Rank::N);
        let (cells, neighbours) = (len / Self::PACKET, kept.as_ref().iter().skip(axis).product());
        let (run, parts, groups) = tuning::scan_tile(cells, neighbours, Self::GROUPS, Self::PACKET);
        let (tiles, abreast) =
            (cells.div_ceil(run * parts * groups), lines.div_ceil(BLOCK_THREADS / (run * parts)));
        ensure!(
            tiles <= MOST_TILES,
            "a GPU scans at most {} of these items in a line, not {len}",
            len / tiles * MOST_TILES
        );
        let (_memory, board) = Board::new(grid, lines, tiles)?;
        tuning::share(&mut source);
        let kernel = Self {
            source,
            reducer,
            results,
            board,
            axis,
            cells,
            starts: Unravel::new(kept),
            lines,
            abreast: Divisor::new(abreast),
            run_log2: run.ilog2() as usize,
            parts_log2: parts.ilog2() as usize,
            groups,
            has_board: usize::from(tiles > 1),
        };
        // SAFETY: promised by the caller, and the board is kept until this is queued.
        unsafe {
            grid.launch(
                &kernel,
                tiles * abreast,
                filled::<F::Output>(results.layout.origin[0], lines * len),
            )
        }
    }

    /// The lanes of a thread whose first is this cell of the line at `start`. Those past the end of the
    /// line repeat its last cell, and do not count.
    #[inline(always)]
    fn cursor(
        &self,
        start: O::Rank,
        cell: usize,
        is_inside: bool,
    ) -> Cursor<O::Rank, ScanMode<O, F::Partial, WORDS>> {
        let (run_log2, groups) = (fixed(self.run_log2) as u32, fixed(self.groups));
        let axis = if WORDS { O::Rank::N.wrapping_sub(1) } else { fixed(self.axis) };
        let first = cell.min(self.cells.wrapping_sub(1));
        let last_group = self
            .cells
            .wrapping_sub(1)
            .wrapping_sub(first)
            .wrapping_shr(run_log2)
            .min(Self::GROUPS - 1);
        let own = CountedGroups::new(
            groups,
            if is_inside & (cell == first) { (last_group as u32).wrapping_add(1) } else { 0 },
        );
        let step = O::Rank::ZERO.with(axis, Self::PACKET.wrapping_shl(run_log2));
        Cursor::in_team(
            own,
            start.with(axis, first.wrapping_mul(Self::PACKET)),
            step,
            last_group,
            usize::MAX,
        )
    }
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> Kernel for ScanKernel<O, F, WORDS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = 1 << (self.run_log2 + self.parts_log2);
        write!(
            f,
            "scanning kernel, teams of {threads}, {} x {} elements a thread",
            self.groups,
            Self::PACKET
        )
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        // SAFETY: nothing has run yet that could panic.
        let mut relay = unsafe { Relay::new(thread) };
        // SAFETY: promised by the caller.
        unsafe { self.tiles(thread, &mut relay) };
    }
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> ScanKernel<O, F, WORDS> {
    /// Scans the block's tile, and any that it must stand in for. It gives up if a thread has exited.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn tiles<T: Thread>(&self, thread: T, relay: &mut Relay<F::Partial>) -> Option<()> {
        let (reducer, identity) = (self.reducer, self.reducer.identity());
        let combine = |a, b| reducer.combine(a, b);
        let (run_log2, parts_log2, groups) =
            (fixed(self.run_log2) as u32, fixed(self.parts_log2) as u32, fixed(self.groups));
        let (run, parts) = (1usize.wrapping_shl(run_log2), 1usize.wrapping_shl(parts_log2));
        let (lane, warp) = (thread.lane_id(), thread.warp_id());
        let (member, part) = (lane & run.wrapping_sub(1), warp & parts.wrapping_sub(1));
        let (own_tile, block) = self.abreast.div_rem_narrow(thread.block_idx_x());
        let seat = (warp.wrapping_shr(parts_log2).wrapping_mul(WARP_THREADS) | lane)
            .wrapping_shr(run_log2);
        let line = block
            .wrapping_mul(BLOCK_THREADS.wrapping_shr(run_log2.wrapping_add(parts_log2)))
            | seat;
        let (is_inside, start) =
            (line < self.lines, self.starts.index(line.min(self.lines.wrapping_sub(1))));

        let mut tile = own_tile;
        loop {
            let cell =
                (tile.wrapping_shl(parts_log2) | part).wrapping_mul(groups).wrapping_shl(run_log2)
                    | member;
            let cursor = self.cursor(start, cell, is_inside);
            let position = |k: usize| {
                let cell = cell.wrapping_add((k / Self::PACKET).wrapping_shl(run_log2));
                cell.wrapping_mul(Self::PACKET) | (k % Self::PACKET)
            };
            // SAFETY: every lane lies on the line.
            let values = unsafe { self.source.lanes(cursor) };
            // The running totals within each packet, and for each packet that of the run before it.
            let (mut within, mut before, mut total) = ([identity; 32], [identity; 32], identity);
            ScanMode::<O, F::Partial, WORDS>::each(|k| {
                let (group, at) = (k / Self::PACKET, position(k));
                if group >= groups {
                    return;
                }
                within[k] = match k % Self::PACKET {
                    0 => reducer.lift(values(k), at),
                    _ => reducer.append(within[k.wrapping_sub(1) % 32], values(k), at),
                };
                if k % Self::PACKET + 1 == Self::PACKET {
                    let own = if cursor.team().counts(group) { within[k] } else { identity };
                    let through = combine(total, warp::scan(thread, own, run, (identity, combine)));
                    if Self::PACKET == 1 {
                        within[k] = through;
                    } else {
                        let earlier = warp::shuffle_or_any(
                            thread,
                            through,
                            lane.wrapping_sub(1) % WARP_THREADS,
                            identity,
                        );
                        before[group] = if member == 0 { total } else { earlier };
                    }
                    total = if run == 1 {
                        through
                    } else {
                        warp::shuffle_or_any(thread, through, lane | run.wrapping_sub(1), identity)
                    };
                }
            });

            let mut carry = identity;
            if parts > 1 {
                // SAFETY: the whole block takes this branch, and reads only what it has just shared.
                unsafe {
                    relay.share(thread, total, 0)?;
                    for earlier in (0..WARPS - 1).filter(|&earlier| earlier < part) {
                        carry = combine(carry, relay.of(warp.wrapping_sub(part) | earlier, lane));
                    }
                }
            }
            if fixed(self.has_board) == 1 {
                // SAFETY: the whole block takes this branch.
                match unsafe {
                    self.look_back(
                        thread,
                        relay,
                        (tile, line, member == 0 && is_inside),
                        combine(carry, total),
                    )?
                } {
                    Ok(earlier) if tile == own_tile => carry = combine(earlier, carry),
                    other => {
                        tile = other.err().unwrap_or(own_tile);
                        continue;
                    }
                }
            }
            let result = |k: usize| {
                let carry = if Self::PACKET == 1 {
                    carry
                } else {
                    combine(carry, before[k / Self::PACKET])
                };
                let all = if cursor.team().counts(k / Self::PACKET) {
                    combine(carry, within[k])
                } else {
                    within[k]
                };
                reducer.finish(all, position(k).wrapping_add(1))
            };
            // SAFETY: the lanes that count belong to this thread alone.
            unsafe { self.results.store(cursor, result) };
            return Some(());
        }
    }

    /// Posts the total of a tile, which its last warp holds. Gives the total of the line before that tile,
    /// or a tile that is late. One thread of each run `speaks` for it.
    ///
    /// # Safety
    /// The whole block calls this.
    #[inline(always)]
    unsafe fn look_back<T: Thread>(
        &self,
        thread: T,
        relay: &mut Relay<F::Partial>,
        (tile, line, speaks): (usize, usize, bool),
        total: F::Partial,
    ) -> Option<Result<F::Partial, usize>> {
        let (identity, combine) = (self.reducer.identity(), |a, b| self.reducer.combine(a, b));
        let (level, speaker) = (
            thread.warp_id(),
            thread.lane_id() & usize::MAX.wrapping_shl(fixed(self.run_log2) as u32),
        );
        // SAFETY: a speaker's line has the tile, and each warp shares what it found at its level.
        unsafe {
            if speaks && level == WARPS - 1 {
                self.board.post(0, tile, line, total);
            }
            let found = if speaks {
                self.board.before::<T>(level as u32, tile, line, (identity, combine))
            } else {
                Ok(identity)
            };
            let note = found.err().map_or(0, |late| (late as u32).wrapping_add(1));
            let noter = thread.warp_vote_ballot(note != 0).trailing_zeros() as usize % WARP_THREADS;
            Some(
                match relay.share(
                    thread,
                    found.unwrap_or(identity),
                    thread.warp_shuffle_idx(note, noter),
                )? {
                    0 => Ok((0..WARPS)
                        .rev()
                        .fold(identity, |sum, level| combine(sum, relay.of(level, speaker)))),
                    note => Err((note as usize).wrapping_sub(1)),
                },
            )
        }
    }
}

/// Queues a scan along the one reduced axis of `input`.
///
/// # Safety
/// The input is prepared and not empty, and its views are at the grid's home. `address` has room there
/// for a result for each item, and nothing else uses that.
///
/// # Errors
/// If the grid fails.
pub unsafe fn scan<G: Grid, O: Op, F: Reducer<O::Item>>(
    grid: &G,
    input: &Partition<O>,
    reducer: F,
    address: usize,
) -> Result<(), G::Error> {
    const { assert!(size_of::<F::Partial>() <= 128, "a scan holds at most 128 bytes") };
    let (shape, packet) = (input.source.shape, ScanKernel::<O, F, true>::PACKET);
    let results = Strided::new(Layout::packed(address, shape, size_of::<F::Output>()), Home::HOST);
    let width = input.reduced.on(O::Rank::N.wrapping_sub(1));
    // SAFETY: promised by the caller.
    unsafe {
        if const { ScanKernel::<O, F, true>::PACKET > 1 }
            && width > 1
            && width.is_multiple_of(packet)
            && results.takes_words(shape, packet, 0)
        {
            return ScanKernel::<O, F, true>::queue(grid, input, reducer, results);
        }
        ScanKernel::<O, F, false>::queue(grid, input, reducer, results)
    }
}
