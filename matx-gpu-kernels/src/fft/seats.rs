//! Which line each thread works on, and where that line's points are.

use core::num::Wrapping;

use matx_abi::MOST_BLOCK_THREADS;
use matx_core::engine::{Divisor, fixed};
use matx_core::fft::Position;

use super::pass::{Member, ONE, Slot, Small, ZERO, decided, div_rem, entry, small, sum};
use super::route::{Leg, Need, SECTOR_BYTES};
use crate::entry::Block;
use crate::intrinsics::{Thread, WARP_THREADS};

/// The threads of a block of short lines, if neighbours take neighbouring lines, and if they take neighbouring points.
const ACROSS_THREADS: usize = 256;
const ALONG_THREADS: usize = 128;

/// How a launch's lines are dealt to its threads. A line of a long transform is dealt as many short ones, its parts.
#[derive(Clone, Copy)]
pub(super) struct Seats {
    /// The threads of a part.
    team: usize,
    /// The parts in a block.
    abreast: usize,
    /// From one part's shared memory to the next's, in points.
    pitch: usize,
    /// 1 if neighbouring threads take neighbouring parts, and not neighbouring points: to load, and from then on.
    is_across: [usize; 2],
    /// How many blocks later the one is that each prefetches for, or 0 for none.
    lead: usize,
    /// 1 if two blocks share their lines, each of which gives half of the results.
    pub is_folded: usize,
    /// The parts of all lines.
    count: usize,
    /// Those of each.
    parts: Divisor,
    /// 1 if that is more than one.
    is_long: usize,
    /// The lines that a temporary interleaves, as the input does.
    inner: Divisor,
}

/// One thread's share.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub member: Member,
    /// Where its team's shared memory starts, in points.
    pub room: Small,
    /// Whether it is no repeat. Those past the last part repeat that.
    pub is_own: bool,
    pub line: usize,
    pub part: Small,
    /// The line, as a number of whole interleavings and the rest.
    nest: (usize, usize),
}

impl Seats {
    /// Deals so many lines, each in so many parts, with `inner` of them side by side.
    pub fn new(
        need: &Need,
        leg: &Leg,
        [lines, parts, inner]: [usize; 3],
        is_across: [bool; 2],
    ) -> Seats {
        // Nothing lets a thread change its seat but a trade of points.
        let is_across = [is_across[0], is_across[usize::from(leg.radices.iter().len() > 1)]];
        let (count, team) = (lines * parts, leg.team);
        let most = need.most_lines(leg).min(count);
        let abreast = if is_across.contains(&true) {
            let wanted = (ACROSS_THREADS / team).max(2 * SECTOR_BYTES / need.point_bytes);
            1 << wanted.min(most).ilog2()
        } else {
            let idle = |lines: usize| {
                16 - 16 * lines * team / (lines * team).next_multiple_of(WARP_THREADS)
            };
            let fewest = (ALONG_THREADS / team).clamp(1, most);
            (fewest..=(320 / team).clamp(fewest, most))
                .min_by_key(|&lines| idle(lines).max(1))
                .unwrap_or(1)
        };
        // Sixteen neighbouring threads are then in different banks.
        let skew = if is_across.contains(&true) { (16 / abreast).max(1) } else { team };
        let pitch = leg.room + skew.wrapping_sub(leg.room) % 16;
        let (is_across, is_long) = (is_across.map(usize::from), usize::from(parts > 1));
        let (parts, inner) = (Divisor::new(parts), Divisor::new(inner));
        Seats {
            team,
            abreast,
            pitch,
            is_across,
            lead: 0,
            is_folded: 0,
            count,
            parts,
            is_long,
            inner,
        }
    }

    /// The same, with prefetching if its blocks are so large that a multiprocessor holds only one or two. That does not pay for single
    /// sectors, whose requests already fill the cache's time.
    pub fn prefetching(self, multiprocessors: usize, point_bytes: usize) -> Seats {
        let resident = MOST_BLOCK_THREADS * 8 / point_bytes / (self.team * self.abreast);
        let is_wide = self.is_across[0] == 0 || self.abreast * point_bytes > SECTOR_BYTES;
        let pays = self.team * self.abreast > MOST_BLOCK_THREADS / 3
            && is_wide
            && self.blocks() > multiprocessors * resident;
        Seats { lead: if pays { multiprocessors * resident / 2 } else { 0 }, ..self }
    }

    pub fn blocks(&self) -> usize {
        self.count.div_ceil(self.abreast) << self.is_folded
    }

    /// The points of a block's shared memory.
    pub fn room(&self) -> usize {
        self.abreast * self.pitch
    }

    /// A block whose threads would each like so many registers.
    pub fn block(&self, registers: usize) -> Block {
        let threads = self.team * self.abreast;
        // Each quarter of a multiprocessor has 512 registers for each lane, to share among its warps.
        let warps = threads.div_ceil(WARP_THREADS);
        let within = |blocks: usize| 512 / (blocks * warps).div_ceil(4) / 8 * 8;
        let fewest = (1..).map(within).take_while(|&each| each >= registers).last();
        Block { threads, registers: fewest.unwrap_or(within(1)).min(255) }
    }

    #[inline(always)]
    pub fn threads(&self) -> usize {
        (small(self.team) * small(self.abreast)).0 as usize
    }

    /// A thread's seat for loading, or for the rest.
    #[inline(always)]
    pub fn take(&self, thread: impl Thread, is_loading: bool) -> Seat {
        self.in_block(thread, thread.block_idx_x(), is_loading)
    }

    /// Its seat for loading in the block that this one prefetches for, if there is one.
    #[inline(always)]
    pub fn next(&self, thread: impl Thread) -> Option<Seat> {
        let later = thread.block_idx_x().wrapping_add(self.lead).min(self.count.wrapping_sub(1));
        decided(fixed(self.lead) != 0).then(|| self.in_block(thread, later, true))
    }

    #[inline(always)]
    fn in_block(&self, thread: impl Thread, block: usize, is_loading: bool) -> Seat {
        let (own, team, abreast) = (
            Wrapping(thread.thread_idx_in_any_block() as u32),
            small(self.team),
            small(self.abreast),
        );
        let (part, number) = if fixed(self.is_across[usize::from(!is_loading)]) != 0 {
            let (number, part) = div_rem(own, abreast);
            (part, number)
        } else if abreast == ONE {
            (ZERO, own)
        } else {
            div_rem(own, team)
        };
        let (block, half) =
            if decided(fixed(self.is_folded) != 0) { (block >> 1, block & 1) } else { (block, 0) };
        let first = block.wrapping_mul(abreast.0 as usize);
        let (room, part) = (part * small(self.pitch), first.wrapping_add(part.0 as usize));
        let is_own = decided(abreast == ONE) | (part < self.count);
        let line = if is_own { part } else { self.count.wrapping_sub(1) };
        let seat = Seat {
            member: Member { number, team },
            room,
            is_own,
            line,
            part: Wrapping(half as u32),
            nest: (line, 0),
        };
        if fixed(self.is_long) == 0 {
            return seat;
        }
        let (rest, inner) = self.inner.div_rem(line);
        let (outer, part) = self.parts.div_rem(rest);
        let line = outer.wrapping_mul(self.inner.get()).wrapping_add(inner);
        Seat { line, part: Wrapping(part as u32), nest: (outer, inner), ..seat }
    }
}

/// Where on their line the points of each part are: at `part / run * apart + part % run * within + position * step`.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub run: usize,
    pub apart: usize,
    pub within: usize,
    pub step: usize,
}

/// The same for one part.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    first: Small,
    step: Small,
    /// `part % run`.
    pub phase: Small,
}

impl Spread {
    /// That of `len` points whose butterflies make up transforms of `span` points, and leave them in place.
    pub fn in_place(span: usize, len: usize) -> Spread {
        Spread { run: span, apart: span * len, within: 1, step: span }
    }

    #[inline(always)]
    pub fn of(&self, seat: &Seat) -> Stretch {
        let (runs, phase) = div_rem(seat.part, small(self.run));
        Stretch {
            first: runs * small(self.apart) + phase * small(self.within),
            step: small(self.step),
            phase,
        }
    }
}

impl Stretch {
    /// A slot's position on the line.
    #[inline(always)]
    pub fn position(&self, slot: &Slot) -> Position {
        sum(self.first + slot.butterfly * self.step, slot.offset * self.step)
    }

    /// No thread has that slot before this position.
    #[inline(always)]
    pub fn least(&self, slot: &Slot) -> u32 {
        (slot.bounds[0] * self.step).0
    }

    /// Nor from this one on.
    #[inline(always)]
    pub fn end(&self, slot: &Slot) -> u32 {
        ((slot.bounds[1] + ONE) * self.step).0
    }
}

/// Lines of complex points, in memory that is laid out as the input is.
#[derive(Clone, Copy, Default)]
pub(super) struct Temporary {
    pub address: usize,
    pub len: usize,
    pub inner: usize,
    /// 1 if `inner` is.
    pub has_rows: usize,
}

impl Temporary {
    /// A point of a seat's line.
    #[inline(always)]
    pub fn point<T>(&self, seat: &Seat, position: Position) -> *mut T {
        self.at(seat.nest, position)
    }

    /// The same, of a line by its whole interleavings and the rest.
    #[inline(always)]
    pub fn at<T>(&self, (outer, inner): (usize, usize), position: Position) -> *mut T {
        let step = if fixed(self.has_rows) != 0 { 1 } else { self.inner };
        let first = outer.wrapping_mul(self.len).wrapping_mul(step).wrapping_add(inner);
        let own = first.wrapping_add(position.own.wrapping_mul(step));
        entry(self.address, Position { own, constant: position.constant.wrapping_mul(step) })
    }
}
