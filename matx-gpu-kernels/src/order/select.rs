//! Quantiles. Those of long lines are found by counting: each pass settles 11 more bits of the two keys on either side.
//!
//! Where a block has a whole line, it makes all the passes. Otherwise each pass is a launch, whose blocks add
//! their counts to the line's, and those of the next launch work out from the counts what is settled.

use core::fmt;
use core::ops::Range;

use matx_core::bins::{Word, rule};
use matx_core::engine::{Divisor, Flat, Lines};
use matx_core::order::{Between, Key, Ordered};
use matx_core::{Op, Rank, repeat};

use super::network;
use crate::block::{WarpTotals, prefix_sum};
use crate::each::clear;
use crate::grid::{Grid, element};
use crate::intrinsics::{Thread, afresh};
use crate::stream::{Stretch, stream};
use crate::tailored::share;
use crate::{BLOCK_THREADS, Kernel, tuning, warp};

/// The blocks that a multiprocessor holds.
const RESIDENT: usize = 6;
const DIGIT_BITS: u32 = 11;
/// The digits under the lower key's prefix, and then those under the other's if it differs.
const SLOTS: usize = 2 << DIGIT_BITS;
/// After those comes a count that is not 0 if there is a NaN.
const COUNTS: usize = SLOTS + 1;

#[repr(C, align(16))]
struct Shared {
    counts: [u32; COUNTS],
    totals: WarpTotals,
    /// For each rank, its slot and the items before that.
    found: [[usize; 2]; 2],
}

struct Select<O, R: Rank> {
    flat: Flat<O, R>,
    lines: Lines,
    between: Between,
    chunk: usize,
    chunks: Divisor,
    /// The counts of each line and pass, or 0 if a block has a whole line.
    tallies: usize,
    /// The pass that this launch makes, if there are tallies. The one after the last writes the results.
    pass: u32,
    results: usize,
}

impl<O: Op<Item: Ordered>, R: Rank> Select<O, R> {
    const PASSES: u32 = <O::Item as Ordered>::Key::BITS.div_ceil(DIGIT_BITS);
}

/// The slot in which each rank lies, and the items before it.
///
/// # Safety
/// The whole block calls this, and none of it has exited.
#[inline(always)]
unsafe fn find(
    thread: impl Thread,
    shared: *mut Shared,
    ranks: [usize; 2],
    count: impl Fn(usize) -> usize,
) -> [[usize; 2]; 2] {
    const OWN: usize = SLOTS / BLOCK_THREADS;
    let (id, mut total) = (thread.thread_idx_x(), 0usize);
    let first = id.wrapping_mul(OWN);
    for k in 0..afresh(OWN as u32) as usize / 4 {
        repeat!(4, |more| total =
            total.wrapping_add(count(first | (k << 2 | more) ^ (id / 2 % OWN))));
    }
    // SAFETY: each rank has one finder, and is read after the barrier.
    unsafe {
        let (before, _) = prefix_sum(thread, total, &raw mut (*shared).totals);
        repeat!(2, |side| {
            // After a panic, the counts may fall short.
            let has_it = ranks[side] >= before
                && (ranks[side].wrapping_sub(before) < total || id == BLOCK_THREADS - 1);
            // The warp then looks at that thread's slots together.
            if let holder @ ..32 = thread.warp_vote_ballot(has_it).trailing_zeros() as usize {
                let ([first, before], k) = (
                    warp::shuffle_or_any(thread, [first, before], holder, [0; 2]),
                    thread.lane_id(),
                );
                let own = count(first | (k % OWN));
                let start = warp::scan(thread, own, OWN, (0, usize::wrapping_add))
                    .wrapping_sub(own)
                    .wrapping_add(before);
                if (thread.warp_vote_ballot(k < OWN && start <= ranks[side]) as u64)
                    .wrapping_shr(k as u32)
                    == 1
                {
                    (*shared).found[side] = [first | k, start];
                }
            }
        });
        thread.sync_threads();
        (*shared).found
    }
}

impl<O: Op<Item: Ordered>, R: Rank> Kernel for Select<O, R> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tallies {
            0 => write!(f, "selecting kernel, of {} passes", Self::PASSES),
            _ if self.pass < Self::PASSES => write!(f, "selecting kernel, for digit {}", self.pass),
            _ => f.write_str("kernel that writes the quantiles"),
        }
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        thread.leave_room_for(RESIDENT);
        type KeyOf<O> = <<O as Op>::Item as Ordered>::Key;
        let ((line, chunk), shared) =
            (self.chunks.div_rem_narrow(thread.block_idx_x()), thread.shared::<Shared>(1));
        let (first, is_alone) = (chunk.wrapping_mul(self.chunk), self.tallies == 0);
        let stretch = Stretch {
            first: self.lines.position(line, first),
            len: self.lines.len.wrapping_sub(first).min(self.chunk),
            step: self.lines.step(),
            is_forwards: false,
        };
        let count = |slot: usize| shared.cast::<u32>().wrapping_add(slot);
        let (mut prefixes, mut span, mut ranks, mut has_nan) =
            ([KeyOf::<O>::FIRST; 2], KeyOf::<O>::LAST, self.between.ranks, false);
        // SAFETY: a digit is below half of `SLOTS`, barriers part the steps, and the block stops if a thread has exited.
        unsafe {
            let mut pass = 0u32;
            while pass < Self::PASSES {
                let shift =
                    KeyOf::<O>::BITS.saturating_sub(pass.wrapping_add(1).wrapping_mul(DIGIT_BITS));
                let own = line
                    .wrapping_mul(Self::PASSES as usize)
                    .wrapping_add(pass as usize)
                    .wrapping_mul(COUNTS);
                let tally = |slot: usize| element::<u64>(self.tallies, own.wrapping_add(slot));
                if is_alone || pass == self.pass {
                    share(thread, COUNTS as u32, |slot| count(slot as usize).write(0));
                    thread.sync_threads();
                    let mut met_nan = false;
                    // The cache holds what the pass before has read last.
                    stream(
                        thread,
                        &self.flat,
                        Stretch { is_forwards: pass % 2 == 1, ..stretch },
                        true,
                        |item, _, _| {
                            let [low, high] = prefixes.map(|prefix| item.exact_key().minus(prefix));
                            let (above, half) =
                                if low <= span { (low, 0) } else { (high, SLOTS as u32 / 2) };
                            if above <= span {
                                1u32.merge_into::<{ rule::COUNT }>(count(
                                    (above.bits_from(shift) as u32 | half) as usize,
                                ));
                            }
                            met_nan |= item.is_unordered();
                        },
                    );
                    if met_nan {
                        1u32.merge_into::<{ rule::COUNT }>(count(SLOTS));
                    }
                    if thread.sync_threads_count() < BLOCK_THREADS {
                        return;
                    }
                    if !is_alone {
                        return share(thread, COUNTS as u32, |slot| {
                            match count(slot as usize).read() {
                                0 => {}
                                count => u64::from(count)
                                    .merge_into::<{ rule::ADD }>(tally(slot as usize)),
                            }
                        });
                    }
                }
                let counted = |slot: usize| {
                    if is_alone { count(slot).read() as usize } else { tally(slot).read() as usize }
                };
                has_nan |= counted(SLOTS) != 0;
                let found = find(thread, shared, ranks, counted);
                prefixes = found.map(|[slot, _]| {
                    (if slot < SLOTS / 2 { prefixes[0] } else { prefixes[1] })
                        | KeyOf::<O>::of((slot % (SLOTS / 2)) as u64).shifted(shift)
                });
                // If the two are in different slots, the lower is the last of its own.
                ranks = ranks.map(|rank| rank.wrapping_sub(found[0][1]));
                (span, pass) =
                    (KeyOf::<O>::LAST.shifted(shift) ^ KeyOf::<O>::LAST, pass.wrapping_add(1));
            }
            if thread.thread_idx_x() == 0 {
                element::<<O::Item as Ordered>::Middle>(self.results, line)
                    .write(self.between.value::<O::Item>(prefixes, has_nan));
            }
        }
    }
}

/// Queues [`Algorithms::quantile`](matx_core::stages::Algorithms::quantile).
///
/// # Safety
/// As there. The input is prepared, it and the results are at the grid's home, and `fills` is as for [`Grid::launch`].
///
/// # Errors
/// If the grid fails.
pub unsafe fn quantile<G: Grid, T: Ordered, O: Op<Item = T>, R: Rank>(
    grid: &G,
    flat: Flat<O, R>,
    (lines, between): (Lines, Between),
    (results, fills): (usize, Range<usize>),
) -> Result<(), G::Error> {
    // SAFETY: the lines are those of the input and have both ranks, and the caller promises the rest.
    unsafe {
        if lines.len <= network::longest::<T::Key>().min(4096) {
            let load = move |line, k| flat.get(lines.position(line, k)).exact_key();
            let store = move |line, _, keys: network::Sorted<T::Key>| {
                let has_nan = T::from_key(keys.get(lines.len.wrapping_sub(1))).is_unordered();
                element::<T::Middle>(results, line)
                    .write(between.value::<T>(between.ranks.map(|rank| keys.get(rank)), has_nan));
            };
            return network::sort(grid, (lines, 1), (load, T::Key::LAST), store, fills);
        }
        let (blocks, passes) = (RESIDENT * grid.multiprocessors(), Select::<O, R>::PASSES);
        let mut kernel = Select {
            flat,
            lines,
            between,
            chunk: lines.len,
            chunks: Divisor::new(1),
            tallies: 0,
            pass: passes,
            results,
        };
        if lines.len <= 1 << 16 || 2 * lines.count >= blocks && lines.len <= 1 << 30 {
            return grid.launch(&kernel, lines.count, fills);
        }
        let words = lines.count * passes as usize * COUNTS;
        let (_memory, tallies) = grid.scratch::<u64>(words)?;
        clear(grid, tallies, words)?;
        kernel.tallies = tallies;
        let chunk = tuning::line_chunk([lines.count, lines.len], blocks, 1 << 13);
        let chunks = Divisor::new(lines.len.div_ceil(chunk));
        for pass in 0..passes {
            grid.launch(
                &Select { chunk, chunks, pass, ..kernel },
                lines.count * chunks.get(),
                0..0,
            )?;
        }
        grid.launch(&kernel, lines.count, fills)
    }
}
