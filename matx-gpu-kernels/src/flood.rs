//! The two kernels of a flood: one joins the cells, and one says which are joined to a source.

use core::fmt;

use matx_core::repeat;
use matx_core::stages::Forest;

use crate::grid::{Grid, element, filled};
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

/// The cells that a thread looks at. Most are walls, so it is the loads that take the time.
const CELLS: usize = 8;

/// Joins the cells, or with `ANSWERS` writes the results.
struct Flood<const ANSWERS: bool> {
    forest: Forest,
    len: usize,
    results: usize,
}

impl<const ANSWERS: bool> Kernel for Flood<ANSWERS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if ANSWERS {
            "kernel that finds what is flooded"
        } else {
            "kernel that joins neighbours"
        })
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let first =
            thread.block_idx_x().wrapping_mul(CELLS * BLOCK_THREADS) | thread.thread_idx_x();
        let position = |k: usize| first | k.wrapping_mul(BLOCK_THREADS);
        let (mut open, mut reached) = (0u32, 0u32);
        // SAFETY: each position is below the length, and its result is this thread's alone.
        unsafe {
            repeat!(CELLS, |k| {
                let is_open = self.forest.is_open(position(k).min(self.len.wrapping_sub(1)));
                open |= u32::from(is_open & (position(k) < self.len)) << k;
            });
            while open != 0 {
                let k = open.trailing_zeros();
                match ANSWERS {
                    true => {
                        reached |= u32::from(self.forest.root(position(k as usize)).is_none())
                            .wrapping_shl(k)
                    }
                    false => self.forest.join(position(k as usize)),
                }
                open &= open.wrapping_sub(1);
            }
            repeat!(CELLS, |k| if ANSWERS && position(k) < self.len {
                element::<u8>(self.results, position(k)).write(if reached >> k & 1 == 1 {
                    255
                } else {
                    0
                });
            });
        }
    }
}

/// Queues both, for `len` cells and as many packed results.
///
/// # Safety
/// Those are at home on the grid, nothing else uses them, and there is at least one.
///
/// # Errors
/// If a kernel cannot be started.
pub unsafe fn flood<G: Grid>(
    grid: &G,
    forest: Forest,
    len: usize,
    results: usize,
) -> Result<(), G::Error> {
    let blocks = len.div_ceil(CELLS * BLOCK_THREADS);
    // SAFETY: promised by the caller.
    unsafe {
        grid.launch(&Flood::<false> { forest, len, results }, blocks, 0..0)?;
        grid.launch(&Flood::<true> { forest, len, results }, blocks, filled::<u8>(results, len))
    }
}
