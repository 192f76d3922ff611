//! Sums, minima and maxima of the values that go to a cell, as words that merge in any order.

use half::{bf16, f16};

use super::{Aim, Sweep, Sweeper, Word, rule};
use crate::engine::{Packed, global};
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
    /// As for [`Sweeper::sweep`], of a table with room for the aim's cells, aligned to 8 bytes.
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

/// Adds floats. One pass finds the greatest exponent of each cell, and another adds its values as two integers:
/// the digits from that exponent down, and as many again.
#[derive(Clone, Copy)]
pub struct FixedPoint;

/// The exponent of infinity and NaN. A cell that has it counts those that are not below zero in one plane, and
/// those that are not above it in the other.
const NOT_FINITE: u32 = 2047;

impl FixedPoint {
    /// The digits of each integer, which leave room for the carries.
    #[inline(always)]
    fn digits(table: &Table) -> i32 {
        (table.items as u64).leading_zeros().wrapping_sub(1).min(52) as i32
    }

    /// `value` times 2 to a power that may be too large for one `f64`.
    #[inline(always)]
    fn scaled(value: f64, power: i32) -> f64 {
        let factor = |power: i32| f64::from_bits((power.wrapping_add(1023) as u64) << 52);
        value * factor(power >> 1) * factor(power.wrapping_sub(power >> 1))
    }
}

impl<V: Ordered<Middle = V>> Merge<V> for FixedPoint {
    const NAME: &'static str = "sums";
    const CELL_BYTES: usize = 20;

    unsafe fn collect<T, A: Aim<T, Value = V>, S: Sweeper<T>>(
        sweeper: &S,
        aim: A,
        table: Table,
    ) -> Result<(), S::Error> {
        let (address, digits) = (table.memory.address(), Self::digits(&table));
        let exponents = address + 16 * table.cells;
        // Only -0 leaves every number as it is.
        let exponent = |value: V, _, _| match value.to_double().to_bits() {
            bits if bits == 1 << 63 => [0],
            bits => [((bits >> 52) as u32 & NOT_FINITE).max(1)],
        };
        let integers = move |value: V, cell: usize, _| {
            // SAFETY: the first pass is over, and the aim of a sum has a cell for each spot.
            let (exponent, value) = (
                unsafe { global(exponents).cast::<u32>().wrapping_add(cell).read() },
                value.to_double(),
            );
            if exponent == NOT_FINITE {
                return [f64::INFINITY, f64::NEG_INFINITY]
                    .map(|end| u64::from(value == end || value.is_nan()));
            }
            let scaled =
                Self::scaled(value, digits.wrapping_add(1022).wrapping_sub(exponent as i32));
            let high = scaled as i64;
            let rest = Self::scaled(scaled - high as f64, digits);
            [high as u64, (rest + 0.5f64.copysign(rest)) as i64 as u64]
        };
        // SAFETY: promised by the caller.
        unsafe {
            sweeper.sweep(Sweep::<_, _, { rule::MAX }, 1>::new(aim, exponents, exponent))?;
            sweeper.sweep(Sweep::<_, _, { rule::ADD }, 2>::new(aim, address, integers))
        }
    }

    #[inline(always)]
    unsafe fn finish(table: &Table, cell: usize, old: impl FnOnce() -> V) -> Option<V> {
        let (digits, cells) = (Self::digits(table), table.cells);
        // SAFETY: the exponents follow both planes.
        let exponent = unsafe { table.word::<u32>(cells.wrapping_mul(4).wrapping_add(cell)) };
        // SAFETY: promised by the caller.
        let integers = || [cell, cells.wrapping_add(cell)].map(|k| unsafe { table.word::<i64>(k) });
        let sum = match (exponent != 0).then(integers)? {
            [_, 0] if exponent == NOT_FINITE => f64::INFINITY,
            [0, _] if exponent == NOT_FINITE => f64::NEG_INFINITY,
            _ if exponent == NOT_FINITE => f64::NAN,
            [high, low] => {
                let whole = i128::from(high).wrapping_shl(digits as u32).wrapping_add(low.into());
                Self::scaled(
                    whole as f64,
                    (exponent as i32).wrapping_sub(1022).wrapping_sub(digits.wrapping_mul(2)),
                )
            }
        };
        Some(V::middle(old().to_double() + sum))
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
