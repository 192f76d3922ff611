//! Sums, minima and maxima of the values that go to a cell, as words that merge in any order.

use half::{bf16, f16};

use super::fixed_point::FixedPoint;
use super::{Aim, Sweep, Sweeper, Word, rule};
use crate::engine::Packed;
use crate::math::Cast;
use crate::order::{Key, Ordered};
use crate::reducers::Bounds;

/// A way to merge values of type `V`.
pub trait Merge<V>: Copy + Send + Sync {
    /// Its name in a description.
    const NAME: &'static str;
    /// The scratch memory of a cell.
    const CELL_BYTES: usize;

    /// Merges the values of an input of so many items into a table of zeros.
    ///
    /// # Safety
    /// As for [`Sweeper::sweep`], of a table with room for the aim's cells and 8 bytes more, aligned to 8 bytes.
    ///
    /// # Errors
    /// If the run fails.
    unsafe fn collect<T, A: Aim<T, Value = V>, S: Sweeper<T>>(
        sweeper: &S,
        aim: A,
        table: Table,
    ) -> Result<(), S::Error>;

    /// `old` and the values of a cell, unless those change nothing.
    ///
    /// # Safety
    /// The table has been collected, and has that cell.
    unsafe fn finish(table: &Table, cell: usize, old: impl FnOnce() -> V) -> Option<V>;
}

/// The words of some cells.
#[derive(Clone, Copy)]
pub struct Table {
    /// Where they are.
    pub memory: Packed<u64>,
    /// The number of cells.
    pub cells: usize,
    /// The most values that can go to one.
    pub items: usize,
}

impl Table {
    /// # Safety
    /// The table has so many words of this type.
    #[inline(always)]
    pub unsafe fn word<W>(&self, k: usize) -> W {
        // SAFETY: promised by the caller.
        unsafe { self.memory.element(0).cast::<W>().wrapping_add(k).read() }
    }
}

/// A number of up to 64 bits, which a scatter can add.
pub trait Summand: Ordered {
    #[doc(hidden)]
    type Adder: Merge<Self>;
}

/// A number of up to 64 bits, and a word that holds its key.
pub trait Narrow: Ordered + Bounds {
    #[doc(hidden)]
    type Word: Word;
}

macro_rules! numbers {
    ($($($type:ty)* => $word:ty $(, $adder:ty)?;)*) => {$(
        numbers!(@ [$($type)*] $word, [$($adder)?]);
    )*};
    (@ [$($type:ty)*] $word:ty, $adder:tt) => {$(
        impl Narrow for $type {
            type Word = $word;
        }
        numbers!(@ $type, $adder);
    )*};
    (@ $type:ty, []) => {};
    (@ $type:ty, [$adder:ty]) => {
        impl Summand for $type {
            type Adder = $adder;
        }
    };
}
numbers! {
    bool => u32;
    u8 u16 u32 i8 i16 i32 => u32, Wrapping;
    u64 usize i64 isize => u64, Wrapping;
    f16 bf16 f32 => u32, FixedPoint;
    f64 => u64, FixedPoint;
}

/// Adds integers, and wraps.
#[derive(Clone, Copy)]
pub struct Wrapping;

impl<V: Narrow + Cast<u64>> Merge<V> for Wrapping
where
    u64: Cast<V>,
{
    const NAME: &'static str = "sums";
    const CELL_BYTES: usize = size_of::<V::Word>();

    unsafe fn collect<T, A: Aim<T, Value = V>, S: Sweeper<T>>(
        sweeper: &S,
        aim: A,
        table: Table,
    ) -> Result<(), S::Error> {
        let sweep =
            Sweep::<_, _, { rule::ADD }, 1>::new(aim, table.memory.address(), |value: V, _, _| {
                [V::Word::of(value.convert())]
            });
        // SAFETY: promised by the caller.
        unsafe { sweeper.sweep(sweep) }
    }

    #[inline(always)]
    unsafe fn finish(table: &Table, cell: usize, old: impl FnOnce() -> V) -> Option<V> {
        // SAFETY: promised by the caller.
        let sum = unsafe { table.word::<V::Word>(cell) }.bits_from(0);
        (sum != 0).then(|| sum.wrapping_add(old().convert()).convert())
    }
}

/// Keeps the greatest value if `MAX`, and otherwise the least, or NaN if there is one.
#[derive(Clone, Copy)]
pub struct Extreme<const MAX: bool>;

impl<const MAX: bool> Extreme<MAX> {
    /// Turns a key into one that is greater for a better value, and back. NaN stays above all.
    #[inline(always)]
    fn turn<V: Narrow>(key: V::Key) -> V::Key {
        if MAX { key } else { V::BOUNDS[1].exact_key().minus(key) }
    }

    #[inline(always)]
    fn word<V: Narrow>(value: V) -> V::Word {
        V::Word::of(Self::turn::<V>(value.exact_key()).bits_from(0))
    }
}

impl<V: Narrow, const MAX: bool> Merge<V> for Extreme<MAX> {
    const NAME: &'static str = if MAX { "maxima" } else { "minima" };
    const CELL_BYTES: usize = size_of::<V::Word>();

    unsafe fn collect<T, A: Aim<T, Value = V>, S: Sweeper<T>>(
        sweeper: &S,
        aim: A,
        table: Table,
    ) -> Result<(), S::Error> {
        let sweep =
            Sweep::<_, _, { rule::MAX }, 1>::new(aim, table.memory.address(), |value: V, _, _| {
                [Self::word(value)]
            });
        // SAFETY: promised by the caller.
        unsafe { sweeper.sweep(sweep) }
    }

    #[inline(always)]
    unsafe fn finish(table: &Table, cell: usize, old: impl FnOnce() -> V) -> Option<V> {
        // SAFETY: promised by the caller.
        let word = unsafe { table.word::<V::Word>(cell) };
        if word == V::Word::FIRST || word <= Self::word(old()) {
            return None;
        }
        Some(V::from_key(Self::turn::<V>(V::Key::of(word.bits_from(0)))))
    }
}
