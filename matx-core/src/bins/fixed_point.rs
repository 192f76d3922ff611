//! Sums of floats that do not depend on their order.
//!
//! A cell adds its values as two integers: the digits from its greatest exponent down, and as many again. A first
//! pass finds whether all the input's digits lie within those of one exponent. They usually do, and the sums are then
//! exact. Otherwise another pass finds the greatest exponent of each cell.

use super::{Aim, Merge, Sweep, Sweeper, Table, rule};
use crate::order::Ordered;

/// Adds floats. Its table has both planes of integers, a `u32` exponent for each cell, and the input's [`span`].
#[derive(Clone, Copy)]
pub struct FixedPoint;

/// The exponent of infinity and NaN. A cell that has it counts those that are not below zero in one plane, and
/// those that are not above it in the other.
const NOT_FINITE: u32 = 2047;

/// More than the place of any digit.
const PLACES: u32 = 4096;

/// The biased exponent of a number that is not 0, and how far its last digit that is set is below [`PLACES`].
#[inline(always)]
fn span(value: f64) -> [u32; 2] {
    let bits = value.to_bits();
    let exponent = ((bits >> 52) as u32 & NOT_FINITE).max(1);
    let last = exponent.wrapping_add((bits | 1 << 52).trailing_zeros());
    if value == 0.0 { [0; 2] } else { [exponent, PLACES.wrapping_sub(last)] }
}

/// The digits of each integer, which leave room for the carries.
#[inline(always)]
fn digits(table: &Table) -> i32 {
    (table.items as u64).leading_zeros().wrapping_sub(1).min(52) as i32
}

/// The exponent that serves all cells, if one does.
///
/// # Safety
/// The first pass is over.
#[inline(always)]
unsafe fn common_exponent(table: &Table) -> Option<u32> {
    // SAFETY: the span follows the exponents.
    let [exponent, below] =
        [0, 1].map(|k| unsafe { table.word::<u32>(table.cells.wrapping_mul(5).wrapping_add(k)) });
    let width = exponent.wrapping_add(below).wrapping_sub(PLACES - 53) as i32;
    (exponent < NOT_FINITE && width <= digits(table).wrapping_mul(2)).then_some(exponent)
}

/// # Safety
/// The exponents have been found, and the table has that cell.
#[inline(always)]
unsafe fn exponent(table: &Table, cell: usize) -> u32 {
    // SAFETY: the exponents follow both planes.
    unsafe {
        common_exponent(table)
            .unwrap_or_else(|| table.word(table.cells.wrapping_mul(4).wrapping_add(cell)))
    }
}

/// `value` times 2 to a power that may be too large for one `f64`.
#[inline(always)]
fn scaled(value: f64, power: i32) -> f64 {
    let factor = |power: i32| f64::from_bits((power.wrapping_add(1023) as u64) << 52);
    value * factor(power >> 1) * factor(power.wrapping_sub(power >> 1))
}

/// Sends to one cell what an aim sends to any.
#[derive(Clone, Copy)]
struct ToOne<A>(A);

// SAFETY: there is a cell 0.
unsafe impl<T, A: Aim<T>> Aim<T> for ToOne<A> {
    type Value = Option<A::Value>;
    const PARTS: usize = A::PARTS;

    fn cells(&self) -> usize {
        1
    }

    fn alike_from(&self, position: usize) -> usize {
        self.0.alike_from(position)
    }

    #[inline(always)]
    unsafe fn aim(&self, item: T, position: usize, part: usize) -> (usize, Self::Value) {
        // SAFETY: promised by the caller.
        (0, unsafe { self.0.value(item, position, part) })
    }
}

/// An aim whose pass is needless if the table has a common exponent.
#[derive(Clone, Copy)]
struct UnlessCommon<A>(A, Table);

// SAFETY: it has the spots of the aim, which for a sum are its cells.
unsafe impl<T, A: Aim<T>> Aim<T> for UnlessCommon<A> {
    type Value = A::Value;
    const PARTS: usize = A::PARTS;

    fn cells(&self) -> usize {
        self.0.cells()
    }

    #[inline(always)]
    unsafe fn aim(&self, item: T, position: usize, part: usize) -> (usize, A::Value) {
        // SAFETY: promised by the caller.
        unsafe { self.0.aim(item, position, part) }
    }

    #[inline(always)]
    unsafe fn is_idle(&self) -> bool {
        // SAFETY: this is only used after the first pass.
        unsafe { common_exponent(&self.1) }.is_some()
    }

    #[inline(always)]
    fn first_spot(&self, position: usize) -> usize {
        self.0.first_spot(position)
    }

    fn alike_from(&self, position: usize) -> usize {
        self.0.alike_from(position)
    }

    fn reach(&self, items: usize) -> usize {
        self.0.reach(items)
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
        let (address, digits) = (table.memory.address(), digits(&table));
        let integers = move |value: V, cell: usize, _| {
            // SAFETY: the other passes are over, and the aim of a sum has a cell for each spot.
            let (exponent, value) = (unsafe { exponent(&table, cell) }, value.to_double());
            if exponent == NOT_FINITE {
                return [f64::INFINITY, f64::NEG_INFINITY]
                    .map(|end| u64::from(value == end || value.is_nan()));
            }
            let whole = scaled(value, digits.wrapping_add(1022).wrapping_sub(exponent as i32));
            let high = whole as i64;
            let rest = scaled(whole - high as f64, digits);
            [
                high as u64,
                if rest == 0.0 { 0 } else { (rest + 0.5f64.copysign(rest)) as i64 as u64 },
            ]
        };
        // SAFETY: promised by the caller.
        unsafe {
            sweeper.sweep(Sweep::<_, _, { rule::MAX }, 2>::new(
                ToOne(aim),
                address + 20 * table.cells,
                |value: Option<V>, _, _| span(value.map_or(0.0, V::to_double)),
            ))?;
            let exponents = |value: V, _, _| [span(value.to_double())[0]];
            sweeper.sweep(Sweep::<_, _, { rule::MAX }, 1>::new(
                UnlessCommon(aim, table),
                address + 16 * table.cells,
                exponents,
            ))?;
            sweeper.sweep(Sweep::<_, _, { rule::ADD }, 2>::new(aim, address, integers))
        }
    }

    #[inline(always)]
    unsafe fn finish(table: &Table, cell: usize, old: impl FnOnce() -> V) -> Option<V> {
        // SAFETY: promised by the caller.
        let (integers, exponent) = unsafe {
            (
                [cell, table.cells.wrapping_add(cell)].map(|k| table.word::<i64>(k)),
                exponent(table, cell),
            )
        };
        let sum = match (integers, digits(table)) {
            ([0, 0], _) => return None,
            ([_, 0], _) if exponent == NOT_FINITE => f64::INFINITY,
            ([0, _], _) if exponent == NOT_FINITE => f64::NEG_INFINITY,
            _ if exponent == NOT_FINITE => f64::NAN,
            ([high, low], digits) => {
                let whole = i128::from(high).wrapping_shl(digits as u32).wrapping_add(low.into());
                scaled(
                    whole as f64,
                    (exponent as i32).wrapping_sub(1022).wrapping_sub(digits.wrapping_mul(2)),
                )
            }
        };
        (sum != 0.0).then(|| V::middle(old().to_double() + sum))
    }
}
