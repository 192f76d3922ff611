//! Sending items to cells: what histograms and scatters have in common.
//!
//! An [`Aim`] says which cell an item goes to. A [`Merge`] turns its value into integers that are added to the
//! cell's words, or raise them. Neither depends on the order of the items, so results repeat, on any device.

mod even;
mod fixed_point;
mod histogram;
mod merges;
mod parts;
mod targets;

pub use histogram::{Binned, Histogram, bincount, histogram, histogram_with_edges};
pub use merges::{Extreme, Merge, Narrow, Summand, Table};
pub use parts::Parts;
pub use targets::{Along, Anywhere, Locator, Slots, Target};

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::order::Key;

/// The cell of an item that goes to none.
pub const NOWHERE: usize = usize::MAX;

/// Where items of type `T` go.
///
/// A device gathers items by *spot*, and later sends each spot's total to its cell. The two are the same
/// unless that saves work for each item.
///
/// # Safety
/// Each spot and cell is within its stated limits, or is [`NOWHERE`].
pub unsafe trait Aim<T>: Copy + Send + Sync {
    /// What goes there.
    type Value: Copy;
    /// How many values each item has.
    const PARTS: usize;

    /// The number of cells.
    fn cells(&self) -> usize;

    /// The spot and the value of one part of the item at a position.
    ///
    /// # Safety
    /// It runs where the aim's memory is. The input has that position, and the item that part.
    unsafe fn aim(&self, item: T, position: usize, part: usize) -> (usize, Self::Value);

    /// Its value alone, unless it goes nowhere.
    ///
    /// # Safety
    /// As for [`aim`](Self::aim).
    #[inline(always)]
    unsafe fn value(&self, item: T, position: usize, part: usize) -> Option<Self::Value> {
        // SAFETY: promised by the caller.
        let (spot, value) = unsafe { self.aim(item, position, part) };
        (spot != NOWHERE).then_some(value)
    }

    /// The cell of a spot.
    #[inline(always)]
    fn cell(&self, spot: usize) -> usize {
        spot
    }

    /// Whether it turns out that no item goes anywhere.
    ///
    /// # Safety
    /// It runs where the aim's memory is.
    #[inline(always)]
    unsafe fn is_idle(&self) -> bool {
        false
    }

    /// No item from this position on has a lower spot.
    #[inline(always)]
    fn first_spot(&self, _position: usize) -> usize {
        0
    }

    /// How many positions, from this one on, are all the same to it.
    #[inline(always)]
    fn alike_from(&self, _position: usize) -> usize {
        1
    }

    /// How many spots, from their first on, so many neighbouring items can have.
    fn reach(&self, _items: usize) -> usize {
        self.cells()
    }
}

/// How a word of a cell takes another. Zero changes nothing.
pub mod rule {
    /// It adds 1.
    pub const COUNT: u8 = 0;
    /// It adds that, and wraps.
    pub const ADD: u8 = 1;
    /// It keeps the greater.
    pub const MAX: u8 = 2;
}

/// `u32` or `u64`.
pub trait Word: Key {
    /// This and another, by one of the [`rule`]s.
    #[inline(always)]
    #[must_use]
    fn merged<const RULE: u8>(self, other: Self) -> Self {
        if RULE == rule::MAX { self.max(other) } else { self.plus(other) }
    }

    /// Merges this into a word that other threads use.
    ///
    /// # Safety
    /// That is valid, and is used only atomically.
    unsafe fn merge_into<const RULE: u8>(self, word: *mut Self);
}

macro_rules! words {
    ($($word:ty, $atomic:ty;)*) => {$(
        impl Word for $word {
            #[inline(always)]
            unsafe fn merge_into<const RULE: u8>(self, word: *mut Self) {
                // SAFETY: promised by the caller.
                let word = unsafe { &*word.cast::<$atomic>() };
                if RULE != rule::MAX {
                    word.fetch_add(self, Relaxed);
                } else if word.load(Relaxed) < self {
                    word.fetch_max(self, Relaxed);
                }
            }
        }
    )*};
}
words!(u32, AtomicU32; u64, AtomicU64;);

/// One pass over an input: where its items go, and the words that each value becomes.
#[derive(Clone, Copy)]
pub struct Sweep<A, F, const RULE: u8, const PLANES: usize> {
    /// Where they go.
    pub aim: A,
    /// From a value, its spot and its position to a word for each plane.
    pub words: F,
    /// Where the planes are, one after another. Each has a word for each cell.
    pub address: usize,
    cells: usize,
}

impl<A, F, const RULE: u8, const PLANES: usize> Sweep<A, F, RULE, PLANES> {
    /// One into the planes at `address`.
    pub fn new<T, W>(aim: A, address: usize, words: F) -> Self
    where
        A: Aim<T>,
        F: Fn(A::Value, usize, usize) -> [W; PLANES],
    {
        Sweep { aim, words, address, cells: aim.cells() }
    }

    /// Calls `put(spot, plane, word)` with each word of an item that changes something. The aim is given the
    /// second position, which to it is the same as the first.
    ///
    /// # Safety
    /// As for [`Aim::aim`].
    #[inline(always)]
    pub unsafe fn each<T: Copy, W: Word>(
        &self,
        item: T,
        [position, alike]: [usize; 2],
        mut put: impl FnMut(usize, usize, W),
    ) where
        A: Aim<T>,
        F: Fn(A::Value, usize, usize) -> [W; PLANES],
    {
        crate::repeat!(A::PARTS, |part| {
            // SAFETY: promised by the caller.
            let (spot, value) = unsafe { self.aim.aim(item, alike, part) };
            if spot != NOWHERE {
                let words = (self.words)(value, spot, position);
                crate::repeat!(PLANES, |plane| if words[plane] != W::FIRST {
                    put(spot, plane, words[plane]);
                });
            }
        });
    }

    /// The word of a spot's cell, if it has one.
    #[inline(always)]
    pub fn word_of<T, W>(&self, spot: usize, plane: usize) -> Option<*mut W>
    where
        A: Aim<T>,
    {
        let cell = self.aim.cell(spot);
        let word = crate::engine::global(self.address)
            .cast::<W>()
            .wrapping_add(plane.wrapping_mul(self.cells).wrapping_add(cell));
        (cell != NOWHERE).then_some(word)
    }
}

/// A device's way to go over an input with items of type `T`.
pub trait Sweeper<T> {
    /// Why it failed.
    type Error;

    /// Merges the words of every item into their cells.
    ///
    /// # Safety
    /// The planes are on the device, nothing else uses them, and the aim is made for this input.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn sweep<A: Aim<T>, W: Word, F, const RULE: u8, const PLANES: usize>(
        &self,
        sweep: Sweep<A, F, RULE, PLANES>,
    ) -> Result<(), Self::Error>
    where
        F: Fn(A::Value, usize, usize) -> [W; PLANES] + Copy + Send + Sync;
}
