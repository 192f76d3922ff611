//! Running totals along an axis, from one read of the input.
//!
//! A block holds a tile of some lines in its registers. A line's share of it is a run of lanes in each of
//! some warps. If lines have several tiles, each block posts its totals on a `Board`, and looks there for
//! those before it. It waits only so long: a block that is late may never have started, or have panicked.
//! It then does that block's work, up to the posting, and looks again.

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

/// A thread's share of a tile, for partial results of type `P`.
struct Share<O, P, const WORDS: bool>(PhantomData<(O, P)>);

impl<O: Op, P, const WORDS: bool> Share<O, P, WORDS> {
    const PACKET: usize = if WORDS { tuning::scan_packet(size_of::<P>()) } else { 1 };
    const GROUPS: usize = tuning::scan_groups(
        Self::PACKET,
        size_of::<P>(),
        O::HINTS.distinct_bytes(),
        O::HINTS.computed,
    );
}

/// For the share `K`. Unless it holds the `WHOLE` of that, it takes a packet at a time.
struct ScanMode<K, const WHOLE: bool>(PhantomData<K>);

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<O: Op, P, const WORDS: bool, const WHOLE: bool> Mode
    for ScanMode<Share<O, P, WORDS>, WHOLE>
{
    const PACKET: usize = Share::<O, P, WORDS>::PACKET;
    const GROUPS: usize = if WHOLE { Share::<O, P, WORDS>::GROUPS } else { 1 };
    const ACCESS: Access = if WORDS && WHOLE { Access::Words } else { Access::Elements };
    const SHARES: bool = O::HINTS.repeats;
    const IS_TAILORED: bool = WHOLE;
    type Array<V: Copy> = [V; 32];
    type Team = CountedGroups;
}

/// Where a thread is within its block's tile.
#[derive(Clone, Copy)]
struct Seat<T, R> {
    thread: T,
    warp: usize,
    line: usize,
    /// Whether there is such a line. If not, `start` is that of the last.
    is_inside: bool,
    start: R,
    /// Its run among those of the line, and its lane within that.
    part: usize,
    member: usize,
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
    const PACKET: usize = Share::<O, F::Partial, WORDS>::PACKET;
    const GROUPS: usize = Share::<O, F::Partial, WORDS>::GROUPS;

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
        let (run, parts, groups) =
            tuning::scan_tile([lines, cells], neighbours, Self::GROUPS, Self::PACKET);
        let (tiles, abreast) =
            (cells.div_ceil(run * parts * groups), lines.div_ceil(BLOCK_THREADS / (run * parts)));
        ensure!(
            tiles <= MOST_TILES,
            "a GPU scans at most {} of these items in a line, not {len}",
            len / tiles * MOST_TILES
        );
        let (_memory, board) = Board::new(grid, [lines, tiles, run])?;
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
        // Blocks spend much of their time waiting, and only looking back takes many registers.
        if const { O::HINTS.is_cheap() && O::HINTS.loaded_bytes <= 8 && size_of::<F::Partial>() <= 8 }
        {
            thread.leave_room_for(if WORDS { 4 } else { 3 });
        }
        // SAFETY: nothing has run yet that could panic, and the caller promises the rest.
        unsafe { self.scan(thread, &mut Relay::new(thread)) };
    }
}

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> ScanKernel<O, F, WORDS> {
    /// Scans the block's tile. It gives up if a thread has exited.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn scan<T: Thread>(&self, thread: T, relay: &mut Relay<F::Partial>) -> Option<()> {
        let (reducer, identity) = (self.reducer, self.reducer.identity());
        let (tile, block) = self.abreast.div_rem_narrow(thread.block_idx_x());
        let (seat, tile, mut total) = (self.seat(thread, block), tile as u32, identity);
        let (cursor, first) = self.cursor::<T, true>(seat, tile, 0);
        // SAFETY: the whole block takes each branch.
        unsafe {
            let running = self.scan_lanes(thread, cursor, first, &mut total);
            let mut carry = self.earlier_parts(relay, seat, total)?;
            if fixed(self.has_board) == 1 {
                match self.look_back(relay, seat, tile, reducer.combine(carry, total))? {
                    Ok(earlier) => carry = reducer.combine(earlier, carry),
                    Err(late) => return self.stand_in(relay, seat, tile, late),
                }
            }
            self.write(cursor, first, carry, &running);
        }
        Some(())
    }

    /// Posts the totals of a late tile, and of any others, until those before the block's own are all there.
    /// Then scans that again. It holds no tile, so that it adds nothing to the kernel's registers.
    ///
    /// # Safety
    /// The whole block calls this.
    #[inline(always)]
    unsafe fn stand_in<T: Thread>(
        &self,
        relay: &mut Relay<F::Partial>,
        seat: Seat<T, O::Rank>,
        own: u32,
        mut tile: u32,
    ) -> Option<()> {
        let (reducer, mut carry) = (self.reducer, None);
        // SAFETY: the whole block takes each branch.
        unsafe {
            loop {
                let mut total = reducer.identity();
                for group in 0..self.groups {
                    let (cursor, first) = self.cursor::<T, false>(seat, tile, group);
                    let running = self.scan_lanes(seat.thread, cursor, first, &mut total);
                    carry.inspect(|&carry| self.write(cursor, first, carry, &running));
                }
                if carry.is_some() {
                    return Some(());
                }
                let parts = self.earlier_parts(relay, seat, total)?;
                match self.look_back(relay, seat, tile, reducer.combine(parts, total))? {
                    Ok(earlier) if tile == own => carry = Some(reducer.combine(earlier, parts)),
                    other => tile = other.err().unwrap_or(own),
                }
            }
        }
    }

    /// The position of a lane, if the first has this one.
    #[inline(always)]
    fn position(&self, first: usize, lane: usize) -> usize {
        first.wrapping_add(self.span().wrapping_mul(lane / Self::PACKET)) | (lane % Self::PACKET)
    }

    /// Writes the results of the lanes that count, given the total of all before their run.
    ///
    /// # Safety
    /// The cursor is of the block's own tile.
    #[inline(always)]
    unsafe fn write<M: Mode>(
        &self,
        cursor: Cursor<O::Rank, M>,
        first: usize,
        carry: F::Partial,
        running: &[F::Partial; 32],
    ) {
        let result = |k: usize| {
            let all = if cursor.team().counts(k / Self::PACKET) {
                self.reducer.combine(carry, running[k])
            } else {
                running[k]
            };
            self.reducer.finish(all, self.position(first, k).wrapping_add(1))
        };
        // SAFETY: the lanes that count belong to this thread alone.
        unsafe { self.results.store(cursor, result) };
    }

    #[inline(always)]
    fn run_len(&self) -> usize {
        1usize.wrapping_shl(fixed(self.run_log2) as u32)
    }

    /// The items from one of a thread's packets to the next.
    #[inline(always)]
    fn span(&self) -> usize {
        self.run_len().wrapping_mul(Self::PACKET)
    }

    #[inline(always)]
    fn seat<T: Thread>(&self, thread: T, block: usize) -> Seat<T, O::Rank> {
        let (run_log2, parts_log2) = (fixed(self.run_log2) as u32, fixed(self.parts_log2) as u32);
        let (lane, warp) = (thread.lane_id(), warp::uniform_id(thread));
        let within = (warp.wrapping_shr(parts_log2).wrapping_mul(WARP_THREADS) | lane)
            .wrapping_shr(run_log2);
        let line = block
            .wrapping_mul(BLOCK_THREADS.wrapping_shr(run_log2.wrapping_add(parts_log2)))
            | within;
        let (part, member) =
            (warp & !usize::MAX.wrapping_shl(parts_log2), lane & self.run_len().wrapping_sub(1));
        Seat {
            thread,
            warp,
            line,
            is_inside: line < self.lines,
            start: self.starts.index(line.min(self.lines.wrapping_sub(1))),
            part,
            member,
        }
    }

    /// A thread's lanes in a tile, from a group on, and the position of the first. Those past the end of the
    /// line repeat its last cell, and do not count.
    #[inline(always)]
    fn cursor<T: Thread, const WHOLE: bool>(
        &self,
        seat: Seat<T, O::Rank>,
        tile: u32,
        group: usize,
    ) -> (Cursor<O::Rank, ScanMode<Share<O, F::Partial, WORDS>, WHOLE>>, usize) {
        let (run_log2, groups) = (fixed(self.run_log2) as u32, fixed(self.groups));
        let axis = if WORDS { O::Rank::N.wrapping_sub(1) } else { fixed(self.axis) };
        let run = ((tile as usize).wrapping_shl(fixed(self.parts_log2) as u32) | seat.part)
            .wrapping_mul(groups)
            .wrapping_add(group);
        let (cell, last) = (run.wrapping_shl(run_log2) | seat.member, self.cells.wrapping_sub(1));
        let last_group = last.saturating_sub(cell).wrapping_shr(run_log2).min(31) as u32;
        let own = CountedGroups::new(
            groups,
            if seat.is_inside & (cell <= last) { last_group.wrapping_add(1) } else { 0 },
        );
        let (start, step) = (
            seat.start.with(axis, cell.min(last).wrapping_mul(Self::PACKET)),
            O::Rank::ZERO.with(axis, self.span()),
        );
        (
            Cursor::in_team(own, start, step, last_group as usize, usize::MAX),
            cell.wrapping_mul(Self::PACKET),
        )
    }

    /// Adds a run's lanes to `total`, and gives the total through each of this thread's.
    ///
    /// # Safety
    /// The whole warp calls this, with cursors that [`cursor`](Self::cursor) gave.
    #[inline(always)]
    unsafe fn scan_lanes<M: Mode>(
        &self,
        thread: impl Thread,
        cursor: Cursor<O::Rank, M>,
        first: usize,
        total: &mut F::Partial,
    ) -> [F::Partial; 32] {
        let (reducer, identity, lane, run) =
            (self.reducer, self.reducer.identity(), thread.lane_id(), self.run_len());
        let combine = |a, b| reducer.combine(a, b);
        let from = |value, source: usize| {
            warp::shuffle_or_any(thread, value, source % WARP_THREADS, identity)
        };
        // SAFETY: every lane lies on the line.
        let (values, mut packet) = (unsafe { self.source.lanes(cursor) }, [identity; 4]);
        let mut running = [identity; 32];
        M::each(|k| {
            let (group, within) = (k / M::PACKET, k % M::PACKET);
            if !cursor.team().has_group(group) {
                return;
            }
            packet[within] = match within.checked_sub(1) {
                None => reducer.lift(values(k), self.position(first, k)),
                Some(before) => {
                    reducer.append((packet[before], within), values(k), self.position(first, k))
                }
            };
            if within + 1 < M::PACKET {
                return;
            }
            if !cursor.team().counts(group) {
                packet = [identity; 4];
            }
            let through =
                combine(*total, warp::scan(thread, packet[within], run, (identity, combine)));
            if M::PACKET > 1 {
                let earlier = from(through, lane.wrapping_sub(1));
                let before = if lane & run.wrapping_sub(1) == 0 { *total } else { earlier };
                (0..within)
                    .for_each(|j| running[k.wrapping_sub(within) | j] = combine(before, packet[j]));
            }
            running[k] = through;
            *total = if run == 1 { through } else { from(through, lane | run.wrapping_sub(1)) };
        });
        running
    }

    /// Given the total of this thread's run, that of the runs before it in the tile.
    ///
    /// # Safety
    /// The whole block calls this.
    #[inline(always)]
    unsafe fn earlier_parts<T: Thread>(
        &self,
        relay: &mut Relay<F::Partial>,
        seat: Seat<T, O::Rank>,
        total: F::Partial,
    ) -> Option<F::Partial> {
        let (thread, mut carry) = (seat.thread, self.reducer.identity());
        if fixed(self.parts_log2) > 0 {
            // SAFETY: promised by the caller, and only what has just been shared is read.
            unsafe {
                relay.share(thread, total, 0)?;
                for part in 0..WARPS - 1 {
                    if part < seat.part {
                        let warp = seat.warp.wrapping_sub(seat.part) | part;
                        carry = self.reducer.combine(carry, relay.of(warp, thread.lane_id()));
                    }
                }
            }
        }
        Some(carry)
    }

    /// Posts the total of a tile, which its last warp holds. Gives the total of the line before that tile,
    /// or a tile that is late.
    ///
    /// # Safety
    /// The whole block calls this.
    #[inline(always)]
    unsafe fn look_back<T: Thread>(
        &self,
        relay: &mut Relay<F::Partial>,
        seat: Seat<T, O::Rank>,
        tile: u32,
        total: F::Partial,
    ) -> Option<Result<F::Partial, u32>> {
        let (identity, combine) = (self.reducer.identity(), |a, b| self.reducer.combine(a, b));
        let (thread, line, speaks) = (seat.thread, seat.line, seat.member == 0 && seat.is_inside);
        let (level, speaker) =
            (seat.warp, thread.lane_id() & usize::MAX.wrapping_shl(fixed(self.run_log2) as u32));
        // SAFETY: a speaker's line has the tile, and each warp shares what it found at its level.
        unsafe {
            if speaks && level == WARPS - 1 {
                self.board.post(0, tile, line, total);
            }
            let found = self.board.before(
                thread,
                (level as u32, tile),
                seat.is_inside.then_some(line),
                (identity, combine),
            );
            let note = found.err().map_or(0, |late| late.wrapping_add(1));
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
                    note => Err(note.wrapping_sub(1)),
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
