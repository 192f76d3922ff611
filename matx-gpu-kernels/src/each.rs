//! A kernel that calls a closure with each of some numbers.

use core::fmt;
use core::ops::Range;

use crate::grid::{Grid, element};
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

struct Each<F> {
    len: usize,
    work: F,
    name: &'static str,
}

impl<F: Fn(usize) + Sync> Kernel for Each<F> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} kernel", self.name)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let k = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        if k < self.len {
            (self.work)(k);
        }
    }
}

/// Queues `work(k)` for each `k` below `len`, which is not 0. `name` is for descriptions.
///
/// # Safety
/// That is sound at the grid's home, all at once. `fills` is as for [`Grid::launch`].
///
/// # Errors
/// If the grid fails.
pub unsafe fn each<G: Grid>(
    grid: &G,
    (name, len): (&'static str, usize),
    work: impl Fn(usize) + Sync,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&Each { len, work, name }, len.div_ceil(BLOCK_THREADS), fills) }
}

/// Zeroes some 64-bit words. Unlike the driver's `memset`, a graph's batch can hold it.
///
/// # Safety
/// They are at the grid's home, nothing else uses them, and there is at least one.
///
/// # Errors
/// If the grid fails.
pub unsafe fn clear<G: Grid>(grid: &G, address: usize, words: usize) -> Result<(), G::Error> {
    // SAFETY: each word is one thread's alone.
    unsafe { each(grid, ("clearing", words), move |k| element::<u64>(address, k).write(0), 0..0) }
}
