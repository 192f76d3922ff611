//! The kernel that moves a tile's items to their places. It puts them in order in shared memory first, so that
//! neighbours are written together.

use core::fmt;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use matx_core::engine::{Lines, Packed, fixed};
use matx_core::repeat;

use super::{Cargo, Digits, Pass, RADIX};
use crate::block::{WarpTotals, prefix_sum};
use crate::grid::element;
use crate::intrinsics::{Thread, WARP_THREADS, afresh};
use crate::tailored::{share, shared};
use crate::{BLOCK_THREADS, Kernel};

const WARPS: usize = BLOCK_THREADS / WARP_THREADS;

#[repr(C, align(16))]
struct Ledger {
    /// For each digit, the position that slot 0 of the tile would go to.
    bases: [usize; RADIX],
    /// For each warp and digit, first its count, and then its next slot of the tile.
    slots: [[u32; RADIX]; WARPS],
    totals: WarpTotals,
}

pub(super) struct Move<D: Digits, C: Cargo> {
    pub pass: Pass,
    pub from: (Packed<D::Item>, Packed<C::Value>),
    pub to: [usize; 2],
    /// How the lines lie there.
    pub lines: Lines,
    /// From a digit to its place in the order, and back: 255 to sort downwards, and otherwise 0.
    pub flip: usize,
    /// What fills the last tile.
    pub padding: D::Item,
    pub is_first: usize,
    pub is_last: usize,
}

impl<D: Digits, C: Cargo> Move<D, C> {
    /// Larger values fill much of a sector of memory by themselves, and do not go through the tile.
    const HOLDS_VALUES: bool = size_of::<C::Value>() <= 8;
    const BYTES: usize =
        size_of::<D::Item>() + if Self::HOLDS_VALUES { size_of::<C::Value>() } else { 0 };
    /// The items of a thread.
    const RUN: usize = match Self::BYTES {
        ..=4 => 24,
        5..=8 => 26,
        bytes => 208 / bytes,
    };
    pub const TILE: usize = Self::RUN * BLOCK_THREADS;

    /// A thread's items or values, from its first on, of which so many are `left`.
    ///
    /// # Safety
    /// Those are readable.
    #[inline(always)]
    unsafe fn load<T: Copy>(first: *const T, left: i32, padding: T) -> [T; 32] {
        let mut items = [padding; 32];
        repeat!(Self::RUN, |turn| if left > turn.wrapping_mul(WARP_THREADS) as i32 {
            // SAFETY: promised by the caller.
            items[turn] = unsafe { first.wrapping_add(turn.wrapping_mul(WARP_THREADS)).read() };
        });
        items
    }

    /// # Safety
    /// The line has that position, which is this thread's alone.
    #[inline(always)]
    unsafe fn put_value(&self, position: usize, value: C::Value) {
        // SAFETY: promised by the caller.
        unsafe {
            match C::index(value).filter(|_| fixed(self.is_last) != 0) {
                Some(index) => element::<i64>(self.to[1], position).write(index),
                None => element::<C::Value>(self.to[1], position).write(value),
            }
        }
    }

    /// Turns the warps' counts into their first slots, and finds where each digit goes. Before this tile, the line
    /// has `earlier` items of this thread's digit, of `all`.
    ///
    /// # Safety
    /// The whole block calls this, between barriers.
    #[inline(always)]
    unsafe fn settle(
        &self,
        thread: impl Thread,
        ledger: *mut Ledger,
        line: usize,
        [earlier, all]: [usize; 2],
    ) {
        let (digit, mut counts) = ((thread.thread_idx_x() ^ self.flip) % RADIX, [0u32; WARPS]);
        // SAFETY: each digit is one thread's alone.
        unsafe {
            repeat!(WARPS, |warp| counts[warp] = (*ledger).slots[warp][digit]);
            let count = counts.iter().fold(0u32, |sum, &count| sum.wrapping_add(count));
            // One sum serves the line and the tile, which has fewer than 2^16 items.
            let before =
                prefix_sum(thread, all << 16 | count as usize, &raw mut (*ledger).totals).0;
            let mut start = before as u32 & 0xffff;
            (*ledger).bases[digit] = self
                .lines
                .position(line, (before >> 16).wrapping_add(earlier).wrapping_sub(start as usize));
            repeat!(WARPS, |warp| {
                (*ledger).slots[warp][digit] = start;
                start = start.wrapping_add(counts[warp]);
            });
        }
    }
}

impl<D: Digits, C: Cargo> Kernel for Move<D, C> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that sorts by digit {}", self.pass.digit)
    }

    fn shared_bytes(&self) -> usize {
        size_of::<Ledger>() + Self::TILE * Self::BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        // With more to write, fewer blocks at a time are faster.
        thread.leave_room_for(if Self::BYTES <= 4 { 4 } else { 2 });
        let (pass, id, lane, warp) =
            (&self.pass, thread.thread_idx_x(), thread.lane_id(), thread.warp_id());
        // Blocks that run together write neighbours: those of the next tile along rows, and otherwise of the next line.
        let (line, number) = match self.lines.are_rows() {
            true => pass.tiles.div_rem_narrow(thread.block_idx_x()),
            false => (
                thread.block_idx_x().checked_rem(self.lines.count).unwrap_or(0),
                thread.block_idx_x().checked_div(self.lines.count).unwrap_or(0),
            ),
        };
        let step = self.lines.step();
        let ledger = shared(thread).cast::<Ledger>();
        let tile = ledger.wrapping_add(1).cast::<D::Item>();
        let cargo = tile.wrapping_add(Self::TILE).cast::<C::Value>();
        // A warp has a stretch of the tile, and its lanes take turns along that.
        let (start, own) =
            (number.wrapping_mul(Self::TILE), warp.wrapping_mul(Self::RUN * WARP_THREADS) | lane);
        let (held, first) =
            (pass.len.wrapping_sub(start).min(Self::TILE) as u32, start.wrapping_add(own));
        let (left, source) =
            (held.wrapping_sub(own as u32) as i32, line.wrapping_mul(pass.len).wrapping_add(first));
        // SAFETY: the counts are those of these same items, so each position has one item. Barriers part the steps.
        unsafe {
            let items = Self::load(self.from.0.element(source), left, afresh(self.padding));
            let (from, mut values) =
                (self.from.1.element(source), [MaybeUninit::<C::Value>::zeroed(); 32]);
            if C::made(0).is_some() && fixed(self.is_first) != 0 {
                let place =
                    |turn: usize| C::made(first.wrapping_add(turn.wrapping_mul(WARP_THREADS)));
                repeat!(Self::RUN, |turn| values[turn] =
                    place(turn).map_or(values[0], MaybeUninit::new));
            } else if const { Self::HOLDS_VALUES } {
                values = Self::load(from.cast(), left, values[0]);
            }
            let (digit, chunk) = ((id ^ self.flip) % RADIX, number.wrapping_shr(pass.chunk_log2));
            let chunks = pass.sum(line, chunk.saturating_sub(1), digit).read()
                & usize::from(chunk > 0).wrapping_neg();
            let known = [
                chunks.wrapping_add(pass.start(line, number, digit).read().into()),
                pass.sum(line, pass.chunks.get().wrapping_sub(1), digit).read(),
            ];

            let slots = (&raw mut (*ledger).slots[warp]).cast::<u32>();
            let take = |digit: usize, count: u32| {
                (*slots.wrapping_add(digit).cast::<AtomicU32>()).fetch_add(count, Relaxed)
            };
            repeat!(RADIX / WARP_THREADS, |k| slots
                .wrapping_add(lane)
                .wrapping_add(k.wrapping_mul(WARP_THREADS))
                .write(0));
            thread.sync_warp();
            repeat!(Self::RUN, |turn| _ = take(pass.digit::<D>(items[turn]), 1));
            thread.sync_threads();
            self.settle(thread, ledger, line, known);
            thread.sync_threads();

            let position = |digit: usize, slot: usize| {
                (*ledger).bases[digit].wrapping_add(slot.wrapping_mul(step))
            };
            repeat!(Self::RUN, |turn| {
                let item = afresh(items[turn]);
                let digit = pass.digit::<D>(item);
                let peers = thread.warp_match_byte(digit as u32);
                let (leader, before) = (
                    peers.checked_ilog2().unwrap_unchecked(),
                    (peers & !u32::MAX.wrapping_shl(lane as u32)).count_ones(),
                );
                let start = if lane as u32 == leader {
                    take(digit, before.wrapping_add(1))
                } else {
                    before
                };
                let slot =
                    thread.warp_shuffle_idx(start, leader as usize).wrapping_add(before) as usize;
                tile.wrapping_add(slot).write(item);
                if const { Self::HOLDS_VALUES } {
                    cargo.wrapping_add(slot).cast::<MaybeUninit<_>>().write(values[turn]);
                } else if left > turn.wrapping_mul(WARP_THREADS) as i32 {
                    self.put_value(
                        position(digit, slot),
                        from.wrapping_add(turn.wrapping_mul(WARP_THREADS)).read(),
                    );
                }
            });
            thread.sync_threads();

            let store = |slot: usize, more: usize| {
                let item = tile.wrapping_add(slot).wrapping_add(more).read();
                let position =
                    position(pass.digit::<D>(item), slot).wrapping_add(more.wrapping_mul(step));
                if C::made(0).is_none() || fixed(self.is_last) == 0 {
                    element::<D::Item>(self.to[0], position).write(item);
                }
                if const { Self::HOLDS_VALUES } {
                    self.put_value(position, cargo.wrapping_add(slot).wrapping_add(more).read());
                }
            };
            if held == Self::TILE as u32 {
                repeat!(Self::RUN, |turn| store(id, turn.wrapping_mul(BLOCK_THREADS)));
            } else {
                share(thread, held, |slot| store(slot as usize, 0));
            }
        }
    }
}
