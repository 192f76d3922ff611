//! What a scatter does with the values that go to one element.

use std::marker::PhantomData;

use matx_core::Element;
use matx_core::bins::{Aim, Merge, Parts, Sweep, Sweeper, Table, rule};
use matx_core::repeat;

/// A way to update elements of type `T`, each of which has a slot of `PARTS` cells.
pub trait Way<T> {
    /// What goes to a cell.
    type Value: Copy;
    const PARTS: usize;
    const NAME: &'static str;
    const CELL_BYTES: usize;

    /// # Safety
    /// `k` is below `PARTS`.
    unsafe fn part(value: T, k: usize) -> Self::Value;

    /// # Safety
    /// As for [`Merge::collect`].
    unsafe fn collect<I, S: Sweeper<I>>(
        sweeper: &S,
        aim: impl Aim<I, Value = Self::Value>,
        table: Table,
    ) -> Result<(), S::Error>;

    /// What updates an element from a slot of a table. `value` gives the value at a position of the input.
    ///
    /// # Safety
    /// The result is only called with a collected table, one of its slots, and an element that is the thread's alone.
    unsafe fn finisher(value: impl Fn(usize) -> T + Sync) -> impl Fn(&Table, usize, *mut T) + Sync;
}

/// The last value wins. A cell holds 1 more than its position, and below that the value itself if there is room.
pub struct Last;

impl Last {
    #[inline(always)]
    fn holds<T: Element>(table: &Table) -> bool {
        T::PLAIN && size_of::<T>() <= 4 && table.items <= u32::MAX as usize
    }
}

impl<T: Element> Way<T> for Last {
    type Value = u32;
    const PARTS: usize = 1;
    const NAME: &'static str = "last items";
    const CELL_BYTES: usize = 8;

    #[inline(always)]
    unsafe fn part(value: T, _: usize) -> u32 {
        let mut bits = 0u32;
        if const { T::PLAIN && size_of::<T>() <= 4 } {
            // SAFETY: it fits, and has no padding.
            unsafe { (&raw mut bits).cast::<T>().write_unaligned(value) };
        }
        bits
    }

    unsafe fn collect<I, S: Sweeper<I>>(
        sweeper: &S,
        aim: impl Aim<I, Value = u32>,
        table: Table,
    ) -> Result<(), S::Error> {
        let holds = Self::holds::<T>(&table);
        let words = move |bits: u32, _, position: usize| {
            let number = position.wrapping_add(1) as u64;
            [if holds { number << 32 | u64::from(bits) } else { number }]
        };
        // SAFETY: promised by the caller.
        unsafe {
            sweeper.sweep(Sweep::<_, _, { rule::MAX }, 1>::new(aim, table.memory.address(), words))
        }
    }

    unsafe fn finisher(value: impl Fn(usize) -> T + Sync) -> impl Fn(&Table, usize, *mut T) + Sync {
        // SAFETY: the bits are those of a value, and the caller promises the rest.
        move |table: &Table, slot, element: *mut T| unsafe {
            match table.word::<usize>(slot) {
                0 => {}
                word if Self::holds::<T>(table) => {
                    element.write(std::ptr::from_ref(&(word as u32)).cast::<T>().read_unaligned())
                }
                number => element.write(value(number.wrapping_sub(1))),
            }
        }
    }
}

/// Each part of the element is merged with that of each value by `M`.
pub struct Merged<M>(PhantomData<M>);

/// The finisher of [`Merged`]. Its kernel is the same for any input.
///
/// # Safety
/// As for what [`Way::finisher`] gives.
unsafe fn merge<T: Parts, M: Merge<T::Part>>() -> impl Fn(&Table, usize, *mut T) + Sync {
    // SAFETY: an element is its parts, and each has a cell.
    |table: &Table, slot: usize, element: *mut T| unsafe {
        repeat!(T::COUNT, |k| {
            let part = element.cast::<T::Part>().wrapping_add(k);
            if let Some(merged) =
                M::finish(table, slot.wrapping_mul(T::COUNT).wrapping_add(k), || part.read())
            {
                part.write(merged);
            }
        });
    }
}

impl<T: Parts, M: Merge<T::Part>> Way<T> for Merged<M> {
    type Value = T::Part;
    const PARTS: usize = T::COUNT;
    const NAME: &'static str = M::NAME;
    const CELL_BYTES: usize = M::CELL_BYTES;

    #[inline(always)]
    unsafe fn part(value: T, k: usize) -> T::Part {
        // SAFETY: promised by the caller.
        unsafe { value.part(k) }
    }

    unsafe fn collect<I, S: Sweeper<I>>(
        sweeper: &S,
        aim: impl Aim<I, Value = T::Part>,
        table: Table,
    ) -> Result<(), S::Error> {
        // SAFETY: promised by the caller.
        unsafe { M::collect(sweeper, aim, table) }
    }

    unsafe fn finisher(_: impl Fn(usize) -> T + Sync) -> impl Fn(&Table, usize, *mut T) + Sync {
        // SAFETY: promised by the caller.
        unsafe { merge::<T, M>() }
    }
}
