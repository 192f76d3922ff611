//! Listing the positions of the true values, in order.
//!
//! One kernel evaluates the input into a bit for each value and a count for each chunk. A second
//! turns the counts into offsets, and a third hands out the positions. No block waits for another.

use core::ops::Range;

use matx_core::{Op, Rank};

use crate::block::{self, Team, WarpTotals};
use crate::flags::Flags;
use crate::grid::{Grid, element, filled};
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

/// The values that a block takes: one 64-bit word of bits for each thread.
const CHUNK: usize = 64 * BLOCK_THREADS;

/// The counts of this many chunks share an offset.
const BATCH: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Batch([u32; BATCH]);

/// Where the bits, the counts and the offsets are.
#[derive(Clone, Copy)]
struct Chunks {
    bits: usize,
    counts: usize,
    offsets: usize,
    chunks: usize,
}

struct Mark<O, R: Rank>(Flags<O, R>, Chunks);

impl<O: Op<Item = bool>, R: Rank> Kernel for Mark<O, R> {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (Mark(flags, at), step, chunk) = (self, Flags::<O, R>::STEP, thread.block_idx_x());
        // SAFETY: the reduction is made first, and each cell and count belongs to one thread.
        unsafe {
            let (sum, mut count) = (block::TeamTotals::new(thread, Team::BLOCK, 0u32, 1), 0u32);
            // The last batch is read whole, so its padding is written too.
            let padding = at.chunks.wrapping_add(thread.thread_idx_x());
            if chunk == 0 && padding <= at.chunks.wrapping_sub(1) | (BATCH - 1) {
                element::<u32>(at.counts, padding).write(0);
            }
            for round in 0..CHUNK / step / BLOCK_THREADS {
                let cell = chunk.wrapping_mul(CHUNK / step)
                    | round.wrapping_mul(BLOCK_THREADS)
                    | thread.thread_idx_x();
                let bits = flags.bits(cell.wrapping_mul(step));
                match step {
                    8 => element::<u8>(at.bits, cell).write(bits as u8),
                    _ => element::<u16>(at.bits, cell).write(bits as u16),
                }
                count = count.wrapping_add(bits.count_ones());
            }
            sum.offer(thread, 0, count, u32::wrapping_add);
            sum.finish(thread, u32::wrapping_add, |_, count| {
                element::<u32>(at.counts, chunk).write(count)
            });
        }
    }
}

impl Chunks {
    /// The sum of the first `len` counts of a batch, as far as it has that many.
    ///
    /// # Safety
    /// The batch exists.
    #[inline(always)]
    unsafe fn counted(&self, batch: usize, len: usize) -> usize {
        // SAFETY: the counts are padded to a whole batch.
        let (Batch(counts), len) =
            (unsafe { element::<Batch>(self.counts, batch).read() }, len.min(BATCH) as u32);
        (0..BATCH)
            .fold(0u32, |sum, k| sum.wrapping_add(if (k as u32) < len { counts[k] } else { 0 }))
            as usize
    }
}

/// One block gives each batch the sum of the counts before it, and writes the total.
struct Offsets(Chunks, usize);

impl Kernel for Offsets {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (Offsets(at, total), mut carry, mut start) = (self, 0usize, 0usize);
        // SAFETY: every thread makes every round, and touches only its own batch.
        unsafe {
            while start.wrapping_mul(BATCH) < at.chunks {
                let batch = start | thread.thread_idx_x();
                let left = at.chunks.saturating_sub(batch.wrapping_mul(BATCH));
                let own = if left > 0 { at.counted(batch, left) } else { 0 };
                let (before, all) = block::prefix_sum(thread, own, thread.shared(1));
                if left > 0 {
                    element::<usize>(at.offsets, batch).write(carry.wrapping_add(before));
                }
                (carry, start) = (carry.wrapping_add(all), start.wrapping_add(BLOCK_THREADS));
                thread.sync_threads();
            }
            if thread.thread_idx_x() == 0 {
                element::<i64>(*total, 0).write(carry as i64);
            }
        }
    }
}

struct Emit<F> {
    at: Chunks,
    len: usize,
    capacity: usize,
    write: F,
}

impl<F: Fn(usize, usize) + Sync> Kernel for Emit<F> {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (chunk, id) = (thread.block_idx_x(), thread.thread_idx_x());
        let shared = thread.shared::<(WarpTotals, [u16; CHUNK])>(1);
        // SAFETY: the list has a slot for each bit of the chunk, and is read after the barrier.
        unsafe {
            let (totals, list) = (&raw mut (*shared).0, (&raw mut (*shared).1).cast::<u16>());
            let mut bits =
                element::<u64>(self.at.bits, chunk.wrapping_mul(BLOCK_THREADS) | id).read();
            let offset = element::<usize>(self.at.offsets, chunk / BATCH)
                .read()
                .wrapping_add(self.at.counted(chunk / BATCH, chunk % BATCH));
            let (mut slot, count) = block::prefix_sum(thread, bits.count_ones() as usize, totals);
            // Going through a list lets neighbouring threads write neighbouring results.
            while bits != 0 {
                list.wrapping_add(slot).write((id << 6) as u16 | bits.trailing_zeros() as u16);
                (slot, bits) = (slot.wrapping_add(1), bits & bits.wrapping_sub(1));
            }
            thread.sync_threads();
            // After a panic in `Mark`, bits and offsets are arbitrary, so both limits are checked.
            let (mut slot, end) = (id, count.min(self.capacity.saturating_sub(offset)));
            while slot < end {
                let position =
                    chunk.wrapping_mul(CHUNK) | usize::from(list.wrapping_add(slot).read());
                if position < self.len {
                    (self.write)(offset.wrapping_add(slot), position);
                }
                slot = slot.wrapping_add(BLOCK_THREADS);
            }
        }
    }
}

/// Which values of an expression are true. It takes a little over one bit for each.
pub struct Marks<Scratch> {
    _memory: Scratch,
    at: Chunks,
    len: usize,
}

impl<Scratch> Marks<Scratch> {
    /// Queues the evaluation, which writes the number of true values to the `i64` at `total`.
    ///
    /// # Safety
    /// The views and `total` are at the grid's home, and nothing else uses `total`.
    ///
    /// # Errors
    /// If the grid fails.
    pub unsafe fn new<G: Grid<Scratch = Scratch>, O: Op<Item = bool>, R: Rank>(
        grid: &G,
        flags: Flags<O, R>,
        total: usize,
    ) -> Result<Self, G::Error> {
        let chunks = flags.len.div_ceil(CHUNK).max(1);
        let (bit_bytes, batches) = (chunks * CHUNK / 8, chunks.div_ceil(BATCH));
        let words = (bit_bytes + batches * (size_of::<Batch>() + 8)).div_ceil(16);
        let (memory, bits) = grid.scratch::<u128>(words)?;
        let counts = bits + bit_bytes;
        let at = Chunks { bits, counts, offsets: counts + batches * size_of::<Batch>(), chunks };
        // SAFETY: these write only the scratch memory and `total`.
        unsafe {
            grid.launch(&Mark(flags, at), chunks, filled::<u128>(bits, words))?;
            grid.launch(&Offsets(at, total), 1, 0..0)?;
        }
        Ok(Marks { _memory: memory, at, len: flags.len })
    }

    /// Queues `write(k, position)` for the `k`th true value, for each `k` below `capacity`.
    ///
    /// # Safety
    /// That is sound at the grid's home, for any position below the number of values. Nothing
    /// else uses `fills`, which is as for [`Grid::launch`].
    ///
    /// # Errors
    /// If the grid fails.
    pub unsafe fn emit<G: Grid>(
        &self,
        grid: &G,
        capacity: usize,
        write: impl Fn(usize, usize) + Sync,
        fills: Range<usize>,
    ) -> Result<(), G::Error> {
        // SAFETY: promised by the caller.
        unsafe {
            grid.launch(
                &Emit { at: self.at, len: self.len, capacity, write },
                self.at.chunks,
                fills,
            )
        }
    }
}
