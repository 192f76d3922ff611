//! What a block of a scan does with its tile.

use matx_core::engine::{Cursor, Mode, RowTeam, Sink, fixed};
use matx_core::reducers::Reducer;
use matx_core::{Op, Rank};

use super::{ScanKernel, ScanMode, Share};
use crate::block::Relay;
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tiling::CountedGroups;
use crate::{BLOCK_THREADS, warp};

const WARPS: usize = BLOCK_THREADS / WARP_THREADS;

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

impl<O: Op, F: Reducer<O::Item>, const WORDS: bool> ScanKernel<O, F, WORDS> {
    /// Scans the block's tile. It gives up if a thread has exited.
    ///
    /// # Safety
    /// As for [`Kernel::run`](crate::Kernel::run).
    #[inline(always)]
    pub(super) unsafe fn scan<T: Thread>(
        &self,
        thread: T,
        relay: &mut Relay<F::Partial>,
    ) -> Option<()> {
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
