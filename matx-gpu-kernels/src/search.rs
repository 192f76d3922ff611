//! Finding the first true value. Blocks that start after it has been found do no work.

use core::sync::atomic::{AtomicU64, Ordering};

use matx_core::{Op, Rank};

use crate::flags::Flags;
use crate::grid::{Grid, element};
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

/// The steps that a thread takes.
const ROUNDS: usize = 4;

/// The kernel of [`search`].
pub struct Search<O, R: Rank> {
    flags: Flags<O, R>,
    best: usize,
    found: usize,
}

impl<O: Op<Item = bool>, R: Rank> Kernel for Search<O, R> {
    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let step = Flags::<O, R>::STEP;
        let cell =
            thread.block_idx_x().wrapping_mul(ROUNDS * BLOCK_THREADS) | thread.thread_idx_x();
        // SAFETY: the word is only used atomically, and only the first finder writes the flag.
        unsafe {
            let best = &*element::<AtomicU64>(self.best, 0);
            if !best.load(Ordering::Relaxed) < cell.wrapping_mul(step) as u64 {
                return;
            }
            for round in 0..ROUNDS {
                let position = (cell | round.wrapping_mul(BLOCK_THREADS)).wrapping_mul(step);
                let bits = self.flags.bits(position);
                // Lanes are in order, so only a warp's first finder need speak.
                let finders = thread.warp_vote_ballot(bits != 0);
                if finders.trailing_zeros() as usize == thread.lane_id() {
                    let own = !(position as u64 | u64::from(bits.trailing_zeros()));
                    if best.fetch_max(own, Ordering::Relaxed) == 0 {
                        element::<bool>(self.found, 0).write(true);
                    }
                }
                if finders != 0 {
                    return;
                }
            }
        }
    }
}

/// Queues a search. If a value is true, it sets the `bool` at `found`, and leaves the complement of
/// the first such position in the `u64` at `best`.
///
/// # Safety
/// There is at least one value. The views and both addresses are at the grid's home, `best` holds
/// 0, and nothing else uses either.
///
/// # Errors
/// If the grid fails.
pub unsafe fn search<G: Grid, O: Op<Item = bool>, R: Rank>(
    grid: &G,
    flags: Flags<O, R>,
    best: usize,
    found: usize,
) -> Result<(), G::Error> {
    let blocks = flags.len.div_ceil(Flags::<O, R>::STEP * ROUNDS * BLOCK_THREADS);
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&Search { flags, best, found }, blocks, 0..0) }
}
