//! What is sorted, and what moves along with it.

use core::marker::PhantomData;

use matx_core::Element;
use matx_core::order::{Key, Ordered, Ranked};

/// The bytes by which items are sorted.
pub trait Digits: Sync {
    /// What is sorted.
    type Item: Element;
    /// How many each item has.
    const COUNT: usize;

    /// Has digit `k` in its low byte.
    fn digit(item: Self::Item, k: u32) -> u32;

    /// An item with no digit below another's if it is the `last`, and otherwise with none above.
    fn end(last: bool) -> Self::Item;
}

/// Those of a number's key. If `TIES`, both zeros are equal, and so are all NaNs.
pub struct Numbers<T, const TIES: bool>(PhantomData<T>);

impl<T: Ordered, const TIES: bool> Digits for Numbers<T, TIES> {
    type Item = T;
    const COUNT: usize = size_of::<T>();

    #[inline(always)]
    fn digit(item: T, k: u32) -> u32 {
        if TIES { item.tied_key() } else { item.exact_key() }.bits_from(k.wrapping_mul(8)) as u32
    }

    fn end(last: bool) -> T {
        T::from_key(if last { Key::LAST } else { Key::FIRST })
    }
}

impl<K: Key> Digits for Ranked<K> {
    type Item = Self;
    const COUNT: usize = 4 + size_of::<K>();

    #[inline(always)]
    fn digit(item: Self, k: u32) -> u32 {
        let shift = k.wrapping_mul(8);
        if k < 4 {
            item.at.wrapping_shr(shift)
        } else {
            { item.key }.bits_from(shift.wrapping_sub(32)) as u32
        }
    }

    fn end(last: bool) -> Self {
        if last { Ranked::LAST } else { Ranked::new(K::FIRST, 0) }
    }
}

/// What moves along with each item.
pub trait Cargo: Sync {
    /// Its type.
    type Value: Element;

    /// That of item `k` of a line, if that is not read from the source.
    #[inline(always)]
    fn made(_k: usize) -> Option<Self::Value> {
        None
    }

    /// What the last pass writes in its place, if anything.
    #[inline(always)]
    fn index(_value: Self::Value) -> Option<i64> {
        None
    }
}

/// Values from memory.
pub struct Values<V>(PhantomData<V>);

impl<V: Element> Cargo for Values<V> {
    type Value = V;
}

/// Nothing.
pub type Alone = Values<[u8; 0]>;

/// Where on its line each item was: as `I` on the way, and in the end as `i64`.
pub struct Places<I>(PhantomData<I>);

impl<I: Key> Cargo for Places<I> {
    type Value = I;

    #[inline(always)]
    fn made(k: usize) -> Option<I> {
        Some(I::of(k as u64))
    }

    #[inline(always)]
    fn index(place: I) -> Option<i64> {
        Some(place.bits_from(0) as i64)
    }
}
