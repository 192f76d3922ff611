//! The first pass of a separable window, from shared memory to shared memory.

use matx_core::Rank;
use matx_core::engine::Divisor;
use matx_core::windows::{Job, Planes, Taps, Window};

use super::tiles::Tile;
use crate::intrinsics::Thread;
use crate::tailored::{Block, Lengths, share};

/// The neighbours in a row that a thread folds at once.
pub(super) const RUN: usize = 16;

struct Run;

impl Lengths for Run {
    const PACKET: usize = RUN;
}

/// Folds the first `rows` of `all_rows` of `raw`, whose windows start at the column `skew`, into `to`.
///
/// # Safety
/// The whole block calls this, the input and the weights are there, and both have their room.
#[inline(always)]
pub(super) unsafe fn run<T: Copy, W: Window, R: Rank>(
    thread: impl Thread,
    window: &W,
    tile: &Tile<R>,
    (all_rows, rows): (&Divisor, u32),
    (raw, skew, weights): (Planes<W::In>, u32, *const W::Weight),
    to: Planes<W::Tap>,
) {
    let parts = Job::<T, (), W>::PARTS as u32;
    let (depth_log2, runs_log2) = (tile.size_log2[0], tile.size_log2[2].wrapping_sub(RUN.ilog2()));
    let count =
        parts.wrapping_mul(all_rows.get() as u32).wrapping_shl(depth_log2.wrapping_add(runs_log2));
    let low = |item: u32, bits: u32| item & !u32::MAX.wrapping_shl(bits);
    // Neighbouring threads take neighbouring rows, which are in different banks.
    share(thread, count, |item| {
        let (rest, row) = all_rows.div_rem_narrow(item as usize);
        let (column, rest) = (
            low(rest as u32, runs_log2).wrapping_mul(RUN as u32),
            (rest as u32).wrapping_shr(runs_log2),
        );
        let (slice, part) =
            (low(rest, depth_log2), if parts > 1 { rest.wrapping_shr(depth_log2) } else { 0 });
        if (slice < tile.len[0]) & ((row as u32) < rows) & (column < tile.len[2]) {
            let first = column.wrapping_mul(W::FORM.step as u32).wrapping_add(skew & !3);
            let from = raw.part(part as usize).down(slice as usize, row).along(first as usize, 4);
            let taps = Taps {
                by_words: true,
                has_slack: true,
                ..Taps::new(from, [1, W::FORM.step], [false; 2])
            };
            // SAFETY: the run is within the tile, and is this thread's alone. Past the array's end it is of
            // arbitrary numbers, which a separable window takes.
            unsafe {
                let folded =
                    window.across::<_, Block<Run>>(taps, skew as usize % 4, weights, W::widen);
                to.part(part as usize)
                    .down(slice as usize, row)
                    .along(column as usize, RUN)
                    .put_packet(&folded);
            }
        }
    });
}
