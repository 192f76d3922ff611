//! Passing values between the blocks of one launch.

use core::sync::atomic::{AtomicU64, Ordering};

use matx_core::Element;
use matx_core::engine::map_words;

use crate::each::clear;
use crate::grid::{Grid, element};

/// Each word has 32 bits of a value and this, so that it needs no fence.
const PRESENT: u64 = 1 << 32;

/// Words of global memory, in which blocks leave values for others that are running.
#[derive(Clone, Copy)]
pub(crate) struct Postbox(usize);

impl Postbox {
    /// So many empty words, and their memory.
    pub fn new<G: Grid>(grid: &G, words: usize) -> Result<(Option<G::Scratch>, Postbox), G::Error> {
        if words == 0 {
            return Ok((None, Postbox(0)));
        }
        let (memory, address) = grid.scratch::<u64>(words)?;
        // SAFETY: the memory is new.
        unsafe { clear(grid, address, words)? };
        Ok((Some(memory), Postbox(address)))
    }

    /// # Safety
    /// There is such a word.
    #[inline(always)]
    unsafe fn word(&self, number: usize) -> &AtomicU64 {
        // SAFETY: promised by the caller. Once cleared, the words are only used atomically.
        unsafe { &*element::<AtomicU64>(self.0, number) }
    }

    /// Leaves a value in the words from `first` on, one for each four of its bytes.
    ///
    /// # Safety
    /// There are such words, and whoever else writes them leaves the same value.
    #[inline(always)]
    pub unsafe fn post<T: Element>(self, first: usize, value: T) {
        map_words(
            value,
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

    /// The value in the words from `first` on, if it is `wanted` and has arrived.
    ///
    /// # Safety
    /// There are such words, and only the like of `example` is left in them.
    #[inline(always)]
    pub unsafe fn look<T: Element>(self, wanted: bool, first: usize, example: T) -> Option<T> {
        let mut marks = if wanted { u32::MAX } else { 0 };
        let value = map_words(
            example,
            #[inline(always)]
            |_, k| {
                let word = if wanted {
                    // SAFETY: promised by the caller.
                    unsafe { self.word(first.wrapping_add(k)).load(Ordering::Relaxed) }
                } else {
                    0
                };
                marks &= (word >> 32) as u32;
                word as u32
            },
        );
        // SAFETY: all its words are those of one `T`.
        (marks != 0).then(|| unsafe { value.assume_init() })
    }
}
