//! Where the blocks of a scan leave their totals for later ones.
//!
//! The totals make a tree: an entry at level 0 is that of a tile, and one above is that of eight entries.
//! What comes before a tile is then at most seven entries of each level. Which are combined, and in what
//! order, depends on the tile alone, so results repeat. Each entry is the work of the last tile under it,
//! and waits only for those under it, so no chain of waits is longer than the tree is high.

use core::marker::PhantomData;
use core::sync::atomic::{AtomicU64, Ordering};

use matx_core::Element;
use matx_core::engine::map_words;

use crate::grid::{Grid, element};
use crate::intrinsics::Thread;
use crate::{BLOCK_THREADS, Kernel};

const RADIX_LOG2: u32 = 3;
const RADIX: usize = 1 << RADIX_LOG2;
/// The most tiles of a line. A block has a warp for each level.
pub(crate) const MOST_TILES: usize = 1 << (8 * RADIX_LOG2);

/// Each word of an entry has 32 bits of the total and this, so that it needs no fence.
const PRESENT: u64 = 1 << 32;

/// The entries of each line, whose totals are of type `T`.
#[derive(Clone, Copy)]
pub(crate) struct Board<T> {
    address: usize,
    lines: usize,
    tiles: usize,
    total: PhantomData<T>,
}

impl<T: Element> Board<T> {
    const WORDS: usize = size_of::<T>().div_ceil(4);

    /// An empty board, and its memory, which lines of one tile do not need.
    pub fn new<G: Grid>(
        grid: &G,
        lines: usize,
        tiles: usize,
    ) -> Result<(Option<G::Scratch>, Self), G::Error> {
        let mut board = Board { address: 0, lines, tiles, total: PhantomData };
        let words = board.place(9, 0, 0);
        if tiles == 1 || words == 0 {
            return Ok((None, board));
        }
        let memory;
        (memory, board.address) = grid.scratch::<u64>(words)?;
        // SAFETY: the memory is new.
        unsafe {
            grid.launch(&ClearKernel(board.address, words), words.div_ceil(BLOCK_THREADS), 0..0)?
        };
        Ok((Some(memory), board))
    }

    /// The number of an entry's first word.
    #[inline(always)]
    fn place(&self, level: u32, entry: usize, line: usize) -> usize {
        let below = |level: u32| self.tiles.wrapping_shr(RADIX_LOG2.wrapping_mul(level));
        let row = (0..level).fold(entry, |row, level| row.wrapping_add(below(level)));
        row.wrapping_mul(self.lines).wrapping_add(line).wrapping_mul(Self::WORDS)
    }

    /// # Safety
    /// The word is on the board.
    #[inline(always)]
    unsafe fn word(&self, number: usize) -> &AtomicU64 {
        // SAFETY: promised by the caller. Once cleared, the board is only used atomically.
        unsafe { &*element::<AtomicU64>(self.address, number) }
    }

    /// Sets an entry. Whoever else does gives it the same value.
    ///
    /// # Safety
    /// The line has that entry, and more than one tile.
    #[inline(always)]
    pub unsafe fn post(&self, level: u32, entry: usize, line: usize, total: T) {
        let first = self.place(level, entry, line);
        map_words(
            total,
            #[inline(always)]
            |word, k| {
                // SAFETY: promised by the caller.
                unsafe {
                    self.word(first.wrapping_add(k))
                        .store(PRESENT | u64::from(word), Ordering::Relaxed)
                };
                word
            },
        );
    }

    /// The total of the entries of one level that come before a tile, or if some entry does not arrive in
    /// good time, the tile that owes it. If this tile owes the entry above, this posts it.
    ///
    /// # Safety
    /// The line has that tile, and others, and `level` is below 8.
    #[inline(always)]
    pub unsafe fn before<H: Thread>(
        &self,
        level: u32,
        tile: usize,
        line: usize,
        (identity, combine): (T, impl Fn(T, T) -> T),
    ) -> Result<T, usize> {
        let shift = RADIX_LOG2.wrapping_mul(level);
        let (entry, digit) = (tile.wrapping_shr(shift), tile.wrapping_shr(shift) % RADIX);
        let owes = tile.trailing_ones() >= shift.wrapping_add(RADIX_LOG2);
        let Some(last) = digit.wrapping_add(usize::from(owes)).checked_sub(1) else {
            return Ok(identity);
        };
        let (first, stride) = (
            self.place(level, entry.wrapping_sub(digit), line),
            self.lines.wrapping_mul(Self::WORDS),
        );
        let mut missing = 0u32;
        for _ in 0..H::PATIENCE {
            let mut totals = [core::mem::MaybeUninit::uninit(); RADIX];
            missing = 0;
            // Those past the last are that one again, with no branch, so that all loads overlap.
            for (k, total) in totals.iter_mut().enumerate() {
                let place = first.wrapping_add(k.min(last).wrapping_mul(stride));
                *total = map_words(
                    identity,
                    #[inline(always)]
                    |_, word| {
                        // SAFETY: it is an entry of this level, no later than the tile's own.
                        let word =
                            unsafe { self.word(place.wrapping_add(word)).load(Ordering::Relaxed) };
                        missing |= u32::from(word < PRESENT) << k;
                        word as u32
                    },
                );
            }
            if missing == 0 {
                // SAFETY: each has all its words, and the tile has the entry that it owes.
                unsafe {
                    let add = |sum, k: usize| {
                        if k < digit { combine(sum, totals[k].assume_init()) } else { sum }
                    };
                    let sum = (0..RADIX - 1).fold(identity, add);
                    if owes {
                        self.post(
                            level.wrapping_add(1),
                            entry / RADIX,
                            line,
                            combine(sum, totals[RADIX - 1].assume_init()),
                        );
                    }
                    return Ok(sum);
                }
            }
        }
        let late = entry.wrapping_sub(digit).wrapping_add(missing.trailing_zeros() as usize);
        Err(late.wrapping_add(1).wrapping_shl(shift).wrapping_sub(1))
    }
}

/// Zeroes so many words at an address. Unlike the driver's `memset`, a graph's batch can hold it.
struct ClearKernel(usize, usize);

impl Kernel for ClearKernel {
    fn describe(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("clearing kernel, for the totals of tiles")
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let k = thread.block_idx_x().wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x();
        if k < self.1 {
            // SAFETY: the word is this thread's alone.
            unsafe { element::<u64>(self.0, k).write(0) };
        }
    }
}
