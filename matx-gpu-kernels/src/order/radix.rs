//! Sorting long lines a byte at a time, from the lowest.
//!
//! Each line is cut into chunks. For each byte, one kernel counts the digits of each chunk, one sums the counts,
//! and one moves each chunk's items to their places, in order. No block waits for another.

use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use matx_core::engine::{Divisor, Flat, Lines, Packed, fixed};
use matx_core::order::{Key, Order, Ordered, Ranked};
use matx_core::{Element, ViewOf, repeat};

use crate::block::{WarpTotals, prefix_sum};
use crate::grid::{Grid, element};
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::stream::{Stretch, stream};
use crate::{BLOCK_THREADS, Kernel, tuning, warp};

/// The values of a digit. A block has a thread for each.
const RADIX: usize = BLOCK_THREADS;
const WARPS: usize = BLOCK_THREADS / WARP_THREADS;
/// The blocks that a multiprocessor holds while they move items.
const RESIDENT: usize = 4;

/// The bytes by which items are sorted.
pub trait Digits: Sync {
    /// What is sorted.
    type Item: Element;
    /// How many each item has.
    const COUNT: usize;

    /// Has digit `k` in its low byte.
    fn digit(item: Self::Item, k: u32) -> u32;

    /// An item with no digit below another's if it is the `last`, and otherwise with none above.
    fn end(last: bool) -> Self::Item;
}

/// Those of a number's key. If `TIES`, both zeros are equal, and so are all NaNs.
pub struct Numbers<T, const TIES: bool>(PhantomData<T>);

impl<T: Ordered, const TIES: bool> Digits for Numbers<T, TIES> {
    type Item = T;
    const COUNT: usize = size_of::<T>();

    #[inline(always)]
    fn digit(item: T, k: u32) -> u32 {
        if TIES { item.tied_key() } else { item.exact_key() }.bits_from(k.wrapping_mul(8)) as u32
    }

    fn end(last: bool) -> T {
        T::from_key(if last { Key::LAST } else { Key::FIRST })
    }
}

impl<K: Key> Digits for Ranked<K> {
    type Item = Self;
    const COUNT: usize = 4 + size_of::<K>();

    #[inline(always)]
    fn digit(item: Self, k: u32) -> u32 {
        let shift = k.wrapping_mul(8);
        if k < 4 {
            item.at.wrapping_shr(shift)
        } else {
            { item.key }.bits_from(shift.wrapping_sub(32)) as u32
        }
    }

    fn end(last: bool) -> Self {
        if last { Ranked::LAST } else { Ranked::new(K::FIRST, 0) }
    }
}

/// What moves along with each item.
pub trait Cargo: Sync {
    /// Its type.
    type Value: Element;

    /// That of item `k` of a line, if that is not read from the source.
    #[inline(always)]
    fn made(_k: usize) -> Option<Self::Value> {
        None
    }

    /// What the last pass writes in its place, if anything.
    #[inline(always)]
    fn index(_value: Self::Value) -> Option<i64> {
        None
    }
}

/// Values from memory.
pub struct Values<V>(PhantomData<V>);

impl<V: Element> Cargo for Values<V> {
    type Value = V;
}

/// Nothing.
pub type Alone = Values<[u8; 0]>;

/// Where on its line each item was: as `I` on the way, and in the end as `i64`.
pub struct Places<I>(PhantomData<I>);

impl<I: Key> Cargo for Places<I> {
    type Value = I;

    #[inline(always)]
    fn made(k: usize) -> Option<I> {
        Some(I::of(k as u64))
    }

    #[inline(always)]
    fn index(place: I) -> Option<i64> {
        Some(place.bits_from(0) as i64)
    }
}

/// What the kernels of one pass have in common.
#[derive(Clone, Copy)]
struct Pass {
    len: usize,
    chunk: usize,
    chunks: Divisor,
    /// For each line, digit and chunk in that order, a `usize`: first its count, and then the sum up to it.
    counts: usize,
    digit: usize,
    /// All ones, to sort downwards.
    flip: u32,
}

impl Pass {
    #[inline(always)]
    fn digit<D: Digits>(&self, item: D::Item) -> usize {
        ((D::digit(item, fixed(self.digit) as u32) ^ self.flip) as usize) % RADIX
    }

    /// A block's line, its chunk's number, and that chunk's first item and length.
    #[inline(always)]
    fn locate(&self, block: usize) -> [usize; 4] {
        let (line, chunk) = self.chunks.div_rem_narrow(block);
        let first = chunk.wrapping_mul(self.chunk);
        [line, chunk, first, self.len.wrapping_sub(first).min(self.chunk)]
    }

    /// The counts of one digit of a line.
    #[inline(always)]
    fn counts(&self, line: usize, digit: usize) -> *mut usize {
        element(self.counts, (line.wrapping_mul(RADIX) | digit).wrapping_mul(self.chunks.get()))
    }
}

struct Count<D: Digits>(Flat<ViewOf<'static, D::Item, [usize; 1]>, [usize; 1]>, Pass);

impl<D: Digits> Kernel for Count<D> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that counts digit {}", self.1.digit)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (Count(items, pass), id, lane) = (self, thread.thread_idx_x(), thread.lane_id());
        let ([line, chunk, first, len], copies) =
            (pass.locate(thread.block_idx_x()), thread.shared::<u32>(RADIX * WARP_THREADS));
        let copy = |digit: usize, lane: usize| {
            copies.wrapping_add(digit.wrapping_mul(WARP_THREADS) | lane)
        };
        let stretch =
            Stretch { first: line.wrapping_mul(pass.len).wrapping_add(first), len, step: 1 };
        // SAFETY: barriers part the three steps, and each count is one thread's alone.
        unsafe {
            (0..WARP_THREADS)
                .for_each(|k| copies.wrapping_add(k.wrapping_mul(RADIX) | id).write(0));
            thread.sync_threads();
            stream(thread, items, stretch, true, |item, _, _| {
                _ = (*copy(pass.digit::<D>(item), lane).cast::<AtomicU32>()).fetch_add(1, Relaxed)
            });
            thread.sync_threads();
            let count =
                (0..WARP_THREADS).fold(0u32, |sum, k| sum.wrapping_add(copy(id, k ^ lane).read()));
            pass.counts(line, id).wrapping_add(chunk).write(count as usize);
        }
    }
}

/// A warp sums the counts of one digit of one line.
struct Sum(Pass);

impl Kernel for Sum {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("kernel that sums the counts")
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        const TURNS: usize = 8;
        let (number, chunks) =
            (thread.block_idx_x().wrapping_mul(WARPS) | thread.warp_id(), self.0.chunks.get());
        let (counts, mut start, mut carry) =
            (self.0.counts(number / RADIX, number % RADIX), 0usize, 0usize);
        while start < chunks {
            let (place, mut own) = (
                |turn: usize| start | thread.lane_id().wrapping_mul(TURNS) | turn,
                [0usize; TURNS],
            );
            // SAFETY: each count is one thread's alone.
            unsafe {
                repeat!(TURNS, |turn| own[turn] =
                    counts.wrapping_add(place(turn).min(chunks.wrapping_sub(1))).read());
                let total = own.iter().fold(0usize, |sum, &count| sum.wrapping_add(count));
                let through = warp::scan(thread, total, WARP_THREADS, (0, usize::wrapping_add));
                let mut sum = carry.wrapping_add(through).wrapping_sub(total);
                repeat!(TURNS, |turn| if place(turn) < chunks {
                    sum = sum.wrapping_add(own[turn]);
                    counts.wrapping_add(place(turn)).write(sum);
                });
                carry =
                    carry.wrapping_add(warp::shuffle_or_any(thread, through, WARP_THREADS - 1, 0));
            }
            start = start.wrapping_add(TURNS * WARP_THREADS);
        }
    }
}

/// The lanes of this warp that have the same digit.
#[inline(always)]
fn peers(thread: impl Thread, digit: usize) -> u32 {
    let mut peers = u32::MAX;
    repeat!(8, |bit| {
        let is_set = digit >> bit & 1 == 1;
        let votes = thread.warp_vote_ballot(is_set);
        peers &= if is_set { votes } else { !votes };
    });
    peers
}

#[repr(C, align(16))]
struct Ledger {
    /// For each digit, the place on the line that slot 0 of the tile would go to.
    bases: [usize; RADIX],
    /// For each warp and digit, first its count, and then its next slot of the tile.
    slots: [[u32; RADIX]; WARPS],
    totals: WarpTotals,
}

/// Moves a chunk, a tile at a time. A tile is put in order in shared memory, so that neighbours are written together.
struct Move<D: Digits, C: Cargo> {
    pass: Pass,
    from: (Packed<D::Item>, Packed<C::Value>),
    to: [usize; 2],
    /// How the lines lie there.
    lines: Lines,
    /// What fills the last tile.
    padding: D::Item,
    is_first: usize,
    is_last: usize,
}

impl<D: Digits, C: Cargo> Move<D, C> {
    /// Larger values fill whole sectors of memory by themselves, and do not go through the tile.
    const HOLDS_VALUES: bool = size_of::<C::Value>() <= 8;
    const BYTES: usize =
        size_of::<D::Item>() + if Self::HOLDS_VALUES { size_of::<C::Value>() } else { 0 };
    /// The items of a thread.
    const RUN: usize = match Self::BYTES {
        ..=4 if size_of::<C::Value>() == 0 => 24,
        ..=8 => 16,
        bytes => 128 / bytes,
    };
    const TILE: usize = Self::RUN * BLOCK_THREADS;

    /// # Safety
    /// The line has that place, which is this thread's alone.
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
}

impl<D: Digits, C: Cargo> Kernel for Move<D, C> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that sorts by digit {}", self.pass.digit)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        thread.leave_room_for(RESIDENT);
        let (pass, id, lane, warp) =
            (&self.pass, thread.thread_idx_x(), thread.lane_id(), thread.warp_id());
        let [line, chunk, mut first, len] = pass.locate(thread.block_idx_x());
        let ledger = thread
            .shared::<u128>((size_of::<Ledger>() + Self::TILE * Self::BYTES) / 16)
            .cast::<Ledger>();
        let tile = ledger.wrapping_add(1).cast::<D::Item>();
        let cargo = tile.wrapping_add(Self::TILE).cast::<C::Value>();
        let (origin, step, mut left) =
            (self.lines.position(line, 0), self.lines.step(), len as u32);
        let position = |place: usize| origin.wrapping_add(place.wrapping_mul(step));
        // A warp has a stretch of the tile, and its lanes take turns along that.
        let own = |turn: usize| {
            (warp.wrapping_mul(Self::RUN).wrapping_add(turn).wrapping_mul(WARP_THREADS) | lane)
                as u32
        };
        // SAFETY: the counts are those of these same items, so each place has one item. Barriers part the steps.
        unsafe {
            let (bases, totals) =
                ((&raw mut (*ledger).bases).cast::<usize>(), &raw mut (*ledger).totals);
            let slots = (&raw mut (*ledger).slots).cast::<u32>();
            let slot =
                |warp: usize, digit: usize| slots.wrapping_add(warp.wrapping_mul(RADIX) | digit);
            let take = |digit: usize, count: u32| {
                (*slot(warp, digit).cast::<AtomicU32>()).fetch_add(count, Relaxed)
            };
            let source = |first: usize, turn: usize| {
                line.wrapping_mul(pass.len).wrapping_add(first).wrapping_add(own(turn) as usize)
            };
            let load = |items: &mut [D::Item; 32], first: usize, left: u32| {
                repeat!(Self::RUN, |turn| {
                    items[turn] = if own(turn) < left {
                        self.from.0.element(source(first, turn)).read()
                    } else {
                        self.padding
                    }
                });
            };
            let mut items = [self.padding; 32];
            load(&mut items, first, left);
            let sums = pass.counts(line, id);
            let earlier =
                if chunk > 0 { sums.wrapping_add(chunk).wrapping_sub(1).read() } else { 0 };
            let all = sums.wrapping_add(pass.chunks.get()).wrapping_sub(1).read();
            let mut next = prefix_sum(thread, all, totals).0.wrapping_add(earlier);
            loop {
                repeat!(RADIX / WARP_THREADS, |k| slot(warp, k.wrapping_mul(WARP_THREADS) | lane)
                    .write(0));
                thread.sync_warp();
                repeat!(Self::RUN, |turn| _ = take(pass.digit::<D>(items[turn]), 1));
                let value = |turn: usize| match C::made(first.wrapping_add(own(turn) as usize))
                    .filter(|_| fixed(self.is_first) != 0)
                {
                    Some(place) => MaybeUninit::new(place),
                    None if own(turn) < left => {
                        self.from.1.element(source(first, turn)).cast::<MaybeUninit<_>>().read()
                    }
                    None => MaybeUninit::zeroed(),
                };
                let mut values = [MaybeUninit::<C::Value>::uninit(); 32];
                if const { Self::HOLDS_VALUES } {
                    repeat!(Self::RUN, |turn| values[turn] = value(turn));
                }
                thread.sync_threads();

                let mut counts = [0u32; WARPS];
                repeat!(WARPS, |warp| counts[warp] = slot(warp, id).read());
                let count =
                    counts.iter().fold(0u32, |sum, &count| sum.wrapping_add(count)) as usize;
                let mut start = prefix_sum(thread, count, totals).0 as u32;
                bases.wrapping_add(id).write(next.wrapping_sub(start as usize));
                next = next.wrapping_add(count);
                repeat!(WARPS, |warp| {
                    slot(warp, id).write(start);
                    start = start.wrapping_add(counts[warp]);
                });
                thread.sync_threads();

                repeat!(Self::RUN, |turn| {
                    let digit = pass.digit::<D>(items[turn]);
                    let peers = peers(thread, digit);
                    let (leader, before) = (
                        peers.leading_zeros() as usize % WARP_THREADS ^ 31,
                        (peers & !u32::MAX.wrapping_shl(lane as u32)).count_ones(),
                    );
                    let start =
                        if lane == leader { take(digit, before.wrapping_add(1)) } else { 0 };
                    let slot = thread.warp_shuffle_idx(start, leader).wrapping_add(before) as usize;
                    tile.wrapping_add(slot).write(items[turn]);
                    if const { Self::HOLDS_VALUES } {
                        cargo.wrapping_add(slot).cast::<MaybeUninit<_>>().write(values[turn]);
                    } else if own(turn) < left {
                        self.put_value(
                            position(bases.wrapping_add(digit).read().wrapping_add(slot)),
                            value(turn).assume_init(),
                        );
                    }
                });
                thread.sync_threads();

                let held = left;
                (first, left) =
                    (first.wrapping_add(Self::TILE), left.saturating_sub(Self::TILE as u32));
                load(&mut items, first, left);
                repeat!(Self::RUN, |turn| {
                    let slot = turn.wrapping_mul(BLOCK_THREADS) | id;
                    let item = tile.wrapping_add(slot).read();
                    let position = position(
                        bases.wrapping_add(pass.digit::<D>(item)).read().wrapping_add(slot),
                    );
                    if (slot as u32) < held {
                        if C::made(0).is_none() || fixed(self.is_last) == 0 {
                            element::<D::Item>(self.to[0], position).write(item);
                        }
                        if const { Self::HOLDS_VALUES } {
                            self.put_value(position, cargo.wrapping_add(slot).read());
                        }
                    }
                });
                if left == 0 {
                    return;
                }
            }
        }
    }
}

/// The addresses of items and of their cargo, each with room for all lines.
pub type Station = [usize; 2];

/// The memory that a sort goes through.
pub struct Route<T, V> {
    /// The lines, one after another. It is only read, unless it is the station that [`Route::spare`] names.
    pub source: (Packed<T>, Packed<V>),
    /// The last pass reads the first of these, and the passes before take turns. The second may be within the end.
    pub stations: [Station; 2],
    /// Where the results go. With [`Places`], only those do.
    pub end: Station,
}

impl<T, V> Route<T, V> {
    /// The station that the first of so many passes does not write.
    pub const fn spare(passes: usize) -> usize {
        (passes - 1) % 2
    }
}

/// Queues a stable sort of each line.
///
/// # Safety
/// The route is at the grid's home, has the stations that its passes use, and nothing else uses those. There is at
/// least one item, and any [`Places`] can count those of a line.
///
/// # Errors
/// If the grid fails.
pub unsafe fn sort<G: Grid, D: Digits, C: Cargo>(
    grid: &G,
    Order { lines, is_descending }: Order,
    route: Route<D::Item, C::Value>,
) -> Result<(), G::Error> {
    let chunk = tuning::line_chunk(
        [lines.count, lines.len],
        RESIDENT * grid.multiprocessors(),
        Move::<D, C>::TILE,
    );
    let chunks = lines.len.div_ceil(chunk);
    let (_memory, counts) = grid.scratch::<usize>(lines.count * RADIX * chunks)?;
    let (flip, mut from) = (if is_descending { !0 } else { 0 }, route.source);
    for digit in 0..D::COUNT {
        let (pass, later) = (
            Pass { len: lines.len, chunk, chunks: Divisor::new(chunks), counts, digit, flip },
            D::COUNT - 1 - digit,
        );
        let (to, into) = if later == 0 {
            (route.end, lines)
        } else {
            (route.stations[(later - 1) % 2], lines.as_rows())
        };
        let (padding, is_first, is_last) =
            (D::end(!is_descending), usize::from(digit == 0), usize::from(later == 0));
        // SAFETY: a pass reads what the one before has written, and the caller promises the rest.
        unsafe {
            grid.launch(
                &Count::<D>(from.0.flat(lines.items())?, pass),
                lines.count * chunks,
                0..0,
            )?;
            if chunks > 1 {
                grid.launch(&Sum(pass), lines.count * RADIX / WARPS, 0..0)?;
            }
            grid.launch(
                &Move::<D, C> { pass, from, to, lines: into, padding, is_first, is_last },
                lines.count * chunks,
                0..0,
            )?;
        }
        from = (Packed::at(to[0]), Packed::at(to[1]));
    }
    Ok(())
}
