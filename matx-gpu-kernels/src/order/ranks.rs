//! The first few words of a few short lines, by counting the words before each.
//!
//! It is more work than a network's, but many blocks share a line, so it is over sooner.

use core::fmt;
use core::ops::Range;

use matx_core::engine::{Divisor, Lines};
use matx_core::{Element, repeat};

use super::network::longest;
use crate::grid::Grid;
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tailored::share;
use crate::{BLOCK_THREADS, Kernel, warp};

/// The words that a warp ranks.
const WORDS: usize = 4;
/// Those of a block.
const RANKED: usize = WORDS * BLOCK_THREADS / WARP_THREADS;
/// The words that a thread loads at once.
const BATCH: usize = 8;

struct Ranks<L, S> {
    len: u32,
    kept: u32,
    /// Those of a line.
    blocks: Divisor,
    load: L,
    store: S,
}

impl<W: Element + PartialOrd, L: Fn(usize, usize) -> W + Sync, S: Fn(usize, usize, W) + Sync> Kernel
    for Ranks<L, S>
{
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that ranks lines of {}", self.len)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let ((line, block), words) =
            (self.blocks.div_rem_narrow(thread.block_idx_x()), thread.shared::<W>(longest::<W>()));
        let (last, part) = (self.len.wrapping_sub(1), self.len.div_ceil(BATCH as u32));
        let first = block.wrapping_mul(RANKED) | thread.warp_id().wrapping_mul(WORDS);
        // SAFETY: each word has one writer, and the block stops unless all have been written.
        unsafe {
            share(thread, part, |k| {
                let at = |turn: usize| k.wrapping_add(part.wrapping_mul(turn as u32));
                let mut own = [(self.load)(line, k as usize); BATCH];
                repeat!(BATCH, |turn| if turn > 0 {
                    own[turn] = (self.load)(line, at(turn).min(last) as usize);
                });
                repeat!(BATCH, |turn| if at(turn) <= last {
                    words.wrapping_add(at(turn) as usize).write(own[turn]);
                });
            });
            if thread.sync_threads_count() < BLOCK_THREADS {
                return;
            }
            let word = |k: usize| words.wrapping_add((first | k).min(last as usize)).read();
            let (own, mut ranks, mut k) =
                ([word(0), word(1), word(2), word(3)], [0u32; WORDS], thread.lane_id() as u32);
            while k <= last {
                let other = words.wrapping_add(k as usize).read();
                repeat!(WORDS, |turn| ranks[turn] =
                    ranks[turn].wrapping_add((other < own[turn]).into()));
                k = k.wrapping_add(WARP_THREADS as u32);
            }
            let add = |a: [u32; WORDS], b: [u32; WORDS]| {
                core::array::from_fn(|k| a[k].wrapping_add(b[k]))
            };
            let (ranks, lane, mut rank) = (
                warp::all_reduce(thread, ranks, WARP_THREADS, ([0; WORDS], add)),
                thread.lane_id(),
                u32::MAX,
            );
            repeat!(WORDS, |turn| rank = if lane == turn { ranks[turn] } else { rank });
            if rank < self.kept && first | lane <= last as usize {
                (self.store)(line, rank as usize, word(lane));
            }
        }
    }
}

/// Whether the blocks of these lines all run at once.
pub fn suits(grid: &impl Grid, lines: &Lines) -> bool {
    lines.count.saturating_mul(lines.len.div_ceil(RANKED)) <= 2 * grid.multiprocessors()
}

/// Queues `store(line, k, word)` for each of the `kept` least of each line's words `load(line, k)`.
///
/// # Safety
/// As for [`network::sort`](super::network::sort). No word that is kept equals another of its line.
///
/// # Errors
/// If the grid fails.
pub unsafe fn least<G: Grid, W: Element + PartialOrd>(
    grid: &G,
    (lines, kept): (Lines, usize),
    load: impl Fn(usize, usize) -> W + Sync,
    store: impl Fn(usize, usize, W) + Sync,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let blocks = Divisor::new(lines.len.div_ceil(RANKED));
    // SAFETY: promised by the caller.
    unsafe {
        grid.launch(
            &Ranks { len: lines.len as u32, kept: kept as u32, blocks, load, store },
            lines.count * blocks.get(),
            fills,
        )
    }
}
