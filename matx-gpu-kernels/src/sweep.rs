//! The pass of a histogram or a scatter. Each block merges a chunk of the items in shared memory first.
//!
//! If all the chunk's spots fit there, each has as many copies as there is room for, up to one for each lane.
//! Otherwise the first spots to turn up claim a cache, and the rest go straight to their cells. A common spot
//! turns up early, so the blocks do not queue for its cell.

use core::fmt;
use core::marker::PhantomData;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use matx_core::bins::{Aim, Sweep, Word, rule};
use matx_core::engine::{Flat, fence};
use matx_core::{Op, Rank};

use crate::Kernel;
use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::stream::{Stretch, stream};
use crate::tailored::{share, shared, small};
use crate::tuning::{self, Sweeping};

/// A block's words. Those of a count have 32 bits, which no chunk overflows.
#[derive(Clone, Copy)]
struct Local<W, const RULE: u8>(*mut u32, PhantomData<W>);

impl<W: Word, const RULE: u8> Local<W, RULE> {
    const BYTES: usize = if RULE == rule::COUNT { 4 } else { size_of::<W>() };

    #[inline(always)]
    fn at(self, slot: u32) -> *mut u32 {
        self.0.wrapping_byte_add(slot.wrapping_mul(Self::BYTES as u32) as usize)
    }

    /// # Safety
    /// There is such a slot, and it is only used atomically.
    #[inline(always)]
    unsafe fn merge(self, slot: u32, word: W) {
        let (at, bits) = (self.at(slot), word.bits_from(0));
        // SAFETY: promised by the caller.
        unsafe {
            if const { Self::BYTES == 4 } {
                (bits as u32).merge_into::<RULE>(at);
            } else if const { RULE == rule::MAX } {
                word.merge_into::<RULE>(at.cast());
            } else {
                // Shared memory adds only 32 bits at once. For more, it would go round a loop.
                let low = (*at.cast::<AtomicU32>()).fetch_add(bits as u32, Relaxed);
                let high =
                    ((bits >> 32) as u32).wrapping_add(low.overflowing_add(bits as u32).1.into());
                if high != 0 {
                    high.merge_into::<RULE>(at.wrapping_add(1));
                }
            }
        }
    }

    /// # Safety
    /// There is such a slot, and nothing writes it.
    #[inline(always)]
    unsafe fn read(self, slot: u32) -> W {
        // SAFETY: promised by the caller.
        unsafe {
            if const { Self::BYTES == 4 } {
                W::of(self.at(slot).read().into())
            } else {
                self.at(slot).cast::<W>().read()
            }
        }
    }
}

/// The slot of a spot in the cache with so many tags, if it has one or can claim one.
///
/// # Safety
/// The tags started as zeros, and are only used atomically.
#[inline(always)]
unsafe fn cached(tags: *mut u32, slots: u32, spot: usize) -> Option<u32> {
    let own = u32::try_from(spot.wrapping_add(1)).ok()?;
    let has = |slot: u32| {
        // SAFETY: the slot is below their number.
        let tag = unsafe { &*tags.wrapping_add(slot as usize).cast::<AtomicU32>() };
        match tag.load(Relaxed) {
            0 => tag
                .compare_exchange(0, own, Relaxed, Relaxed)
                .map_or_else(|other| other == own, |_| true),
            other => other == own,
        }
    };
    let [first, second] = [0x9e37_79b1u32, 0x85eb_ca6b]
        .map(|factor| own.wrapping_mul(factor) >> (32 - slots.ilog2()));
    if has(first) { Some(first) } else { has(second).then_some(second) }
}

struct SweepKernel<O, R: Rank, A, F, W, const RULE: u8, const PLANES: usize> {
    flat: Flat<O, R>,
    sweep: Sweep<A, F, RULE, PLANES>,
    /// Where the chunk of block 0 starts. The blocks go backwards too, so that of a scatter's items to one
    /// element, the one that wins comes first.
    last: usize,
    chunk: usize,
    /// Those that a block holds.
    spots: usize,
    copies_log2: usize,
    is_cache: usize,
    word: PhantomData<W>,
}

impl<O: Op, R: Rank, A: Aim<O::Item>, F, W: Word, const RULE: u8, const PLANES: usize>
    SweepKernel<O, R, A, F, W, RULE, PLANES>
{
    /// The spots that a cache holds.
    const CACHED: u32 = if PLANES * Local::<W, RULE>::BYTES <= 4 { 4096 } else { 2048 };

    /// # Safety
    /// As for `Sweeper::sweep`, and some item had that spot.
    #[inline(never)]
    unsafe fn send(&self, spot: usize, plane: usize, word: W) {
        if let Some(cell) = self.sweep.word_of::<O::Item, W>(spot, plane) {
            // SAFETY: promised by the caller.
            unsafe { word.merge_into::<RULE>(cell) };
            // Otherwise this is merged with its like in shared memory, into a slower one for any memory.
            fence();
        }
    }
}

impl<O: Op, R: Rank, A: Aim<O::Item>, F, W: Word, const RULE: u8, const PLANES: usize> Kernel
    for SweepKernel<O, R, A, F, W, RULE, PLANES>
where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Sync,
{
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_cache {
            0 => write!(
                f,
                "binning kernel, with {} copies of {} bins in each block",
                1 << self.copies_log2,
                self.spots
            ),
            _ => f.write_str("binning kernel, with a cache in each block"),
        }
    }

    fn shared_bytes(&self) -> usize {
        ((self.spots * PLANES * Local::<W, RULE>::BYTES) << self.copies_log2)
            + self.is_cache * 4 * Self::CACHED as usize
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (local, is_cache, log2) = (
            Local::<W, RULE>(shared(thread).cast(), PhantomData),
            small(self.is_cache) != 0,
            small(self.copies_log2),
        );
        let first = self.last.wrapping_sub(thread.block_idx_x().wrapping_mul(self.chunk));
        let stretch = Stretch::of(first, self.flat.len.wrapping_sub(first).min(self.chunk));
        let (base, words, mask) = (
            self.sweep.aim.first_spot(first),
            (self.spots as u32).wrapping_mul(PLANES as u32),
            !u32::MAX.wrapping_shl(log2),
        );
        let (tags, copy) = (local.at(Self::CACHED * PLANES as u32), thread.lane_id() as u32 & mask);
        let slot = |spot: u32, plane: usize| {
            spot.wrapping_mul(PLANES as u32).wrapping_add(plane as u32).wrapping_shl(log2)
        };
        // SAFETY: the aim keeps the chunk's spots within the block's. Barriers part the three steps.
        unsafe {
            if self.sweep.aim.is_idle() {
                return;
            }
            let all = words
                .wrapping_shl(log2)
                .wrapping_mul(Local::<W, RULE>::BYTES as u32 / 4)
                .wrapping_add(if is_cache { Self::CACHED } else { 0 });
            share(thread, all, |k| local.0.wrapping_add(k as usize).write(0));
            thread.sync_threads();
            stream(thread, &self.flat, stretch, !is_cache, |item, position, is_in_packet| {
                self.sweep.each(item, [position; 2], |spot, plane, word| {
                    if is_in_packet || !is_cache {
                        local.merge(
                            slot(spot.wrapping_sub(base) as u32, plane).wrapping_add(copy),
                            word,
                        );
                    } else if let Some(spot) = cached(tags, Self::CACHED, spot) {
                        local.merge(slot(spot, plane), word);
                    } else {
                        self.send(spot, plane, word);
                    }
                });
            });
            thread.sync_threads();
            share(thread, words, |k| {
                // Each lane starts at its own copy, and so in its own bank.
                let total = (0..=mask).fold(W::FIRST, |total, other| {
                    total.merged::<RULE>(local.read(k.wrapping_shl(log2) | other ^ copy))
                });
                let (own, plane) = (k as usize / PLANES, k as usize % PLANES);
                if total != W::FIRST {
                    let spot = if is_cache {
                        (tags.wrapping_add(own).read() as usize).wrapping_sub(1)
                    } else {
                        base.wrapping_add(own)
                    };
                    self.send(spot, plane, total);
                }
            });
        }
    }
}

/// Queues [`Sweeper::sweep`](matx_core::bins::Sweeper::sweep).
///
/// # Safety
/// As there. The input is prepared, has items, and is at the grid's home.
///
/// # Errors
/// If the grid fails.
pub unsafe fn sweep<
    G: Grid,
    O: Op,
    R: Rank,
    A: Aim<O::Item>,
    F,
    W: Word,
    const RULE: u8,
    const PLANES: usize,
>(
    grid: &G,
    flat: Flat<O, R>,
    sweep: Sweep<A, F, RULE, PLANES>,
) -> Result<(), G::Error>
where
    F: Fn(A::Value, usize, usize) -> [W; PLANES] + Sync,
{
    let sizes = [flat.len, PLANES * Local::<W, RULE>::BYTES];
    let Sweeping { items_per_block: chunk, spots } =
        tuning::sweep(sizes, grid.multiprocessors(), &|items| sweep.aim.reach(items));
    let (blocks, [held, copies]) = (
        flat.len.div_ceil(chunk),
        spots.unwrap_or([SweepKernel::<O, R, A, F, W, RULE, PLANES>::CACHED as usize, 1]),
    );
    let kernel = SweepKernel {
        flat,
        sweep,
        last: (blocks - 1) * chunk,
        chunk,
        spots: held,
        copies_log2: copies.ilog2() as usize,
        is_cache: spots.is_none().into(),
        word: PhantomData,
    };
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&kernel, blocks, 0..0) }
}
