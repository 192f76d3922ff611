//! The kernels that find where each tile's items of each digit go.

use core::fmt;

use matx_core::bins::{Word, rule};
use matx_core::engine::Flat;
use matx_core::{ViewOf, repeat};

use super::{Digits, MOST_TILES, Pass, RADIX};
use crate::intrinsics::Thread;
use crate::stream::{Stretch, stream};
use crate::{BLOCK_THREADS, Kernel};

/// A block counts the digits of each tile of a chunk.
pub(super) struct Count<D: Digits> {
    pub items: Flat<ViewOf<'static, D::Item, [usize; 1]>, [usize; 1]>,
    pub pass: Pass,
    pub blocks: usize,
}

impl<D: Digits> Kernel for Count<D> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel that counts digit {}", self.pass.digit)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (pass, id, counts) =
            (&self.pass, thread.thread_idx_x(), thread.shared::<u32>(MOST_TILES * RADIX));
        // From the last chunk to the first, which the cache then holds for the next kernel.
        let (line, chunk) = pass
            .chunks
            .div_rem_narrow(self.blocks.wrapping_sub(1).wrapping_sub(thread.block_idx_x()));
        let first = chunk.wrapping_shl(pass.chunk_log2);
        let tiles = pass.tiles.get().wrapping_sub(first).min(1usize.wrapping_shl(pass.chunk_log2));
        let count = |tile: usize, digit: usize| {
            counts.wrapping_add(tile.wrapping_mul(RADIX)).wrapping_add(digit)
        };
        // SAFETY: barriers part the three steps, and each result is one thread's alone.
        unsafe {
            repeat!(MOST_TILES, |tile| count(tile, id).write(0));
            thread.sync_threads();
            for tile in 0..tiles {
                let start = first.wrapping_add(tile).wrapping_mul(pass.tile);
                let stretch = Stretch::of(
                    line.wrapping_mul(pass.len).wrapping_add(start),
                    pass.len.wrapping_sub(start).min(pass.tile),
                );
                stream(thread, &self.items, stretch, true, |item, _, _| {
                    1u32.merge_into::<{ rule::COUNT }>(count(tile, pass.digit::<D>(item)))
                });
            }
            thread.sync_threads();
            let mut sum = 0u32;
            repeat!(MOST_TILES, |tile| if tile < tiles {
                pass.start(line, first.wrapping_add(tile), id).write(sum as u16);
                sum = sum.wrapping_add(count(tile, id).read());
            });
            pass.sum(line, chunk, id).write(sum as usize);
        }
    }
}

/// Sums the counts along each line. A block has some digits of one, and a thread has a part of the chunks of a digit.
pub(super) struct Sum {
    pass: Pass,
    /// Of the parts of a digit, and so of the blocks of a line.
    pub parts_log2: u32,
}

/// The counts that a thread loads at once.
const BATCH: usize = 8;

impl Sum {
    pub fn new(pass: Pass) -> Sum {
        Sum {
            pass,
            parts_log2: pass
                .chunks
                .get()
                .div_ceil(BATCH)
                .next_power_of_two()
                .min(BLOCK_THREADS / 2)
                .ilog2(),
        }
    }
}

impl Kernel for Sum {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("kernel that sums the counts")
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (Sum { pass, parts_log2: log2 }, id, block) =
            (self, thread.thread_idx_x(), thread.block_idx_x());
        let (digits, totals) = (RADIX.wrapping_shr(*log2), thread.shared::<usize>(BLOCK_THREADS));
        let (line, digit) = (
            block.wrapping_shr(*log2),
            (block.wrapping_mul(digits) | id & digits.wrapping_sub(1)) % RADIX,
        );
        let (part, len) = (
            id.wrapping_shr(digits.trailing_zeros()),
            pass.chunks.get().wrapping_sub(1).wrapping_shr(*log2).wrapping_add(1),
        );
        let own =
            part.wrapping_mul(len)..part.wrapping_add(1).wrapping_mul(len).min(pass.chunks.get());
        // SAFETY: each count is one thread's alone, and the totals are read after a barrier.
        unsafe {
            let walk = |mut sum: usize, writes: bool| {
                for first in own.clone().step_by(BATCH) {
                    let (at, mut counts) = (
                        |k: usize| {
                            pass.sum(
                                line,
                                first.wrapping_add(k).min(own.end.wrapping_sub(1)),
                                digit,
                            )
                        },
                        [0usize; BATCH],
                    );
                    repeat!(BATCH, |k| counts[k] = at(k).read());
                    repeat!(BATCH, |k| {
                        let is_own = first.wrapping_add(k) < own.end;
                        sum = sum.wrapping_add(counts[k] & usize::from(is_own).wrapping_neg());
                        if writes & is_own {
                            at(k).write(sum);
                        }
                    });
                }
                sum
            };
            totals.wrapping_add(id).write(walk(0, false));
            thread.sync_threads();
            let earlier = |k: usize| {
                totals.wrapping_add(k.wrapping_mul(digits) | id & digits.wrapping_sub(1)).read()
            };
            walk((0..part).map(earlier).fold(0, usize::wrapping_add), true);
        }
    }
}
