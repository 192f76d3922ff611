//! Unsigned integers that are in the order of the numbers that they stand for.

use core::cmp::Ordering;
use core::ops::{BitOr, BitXor};

use half::{bf16, f16};

use crate::Element;
use crate::math::Cast;

/// An unsigned integer.
pub trait Key:
    Element + Ord + BitXor<Output = Self> + BitOr<Output = Self> + private::Sealed
{
    /// Its width.
    const BITS: u32;
    /// The least.
    const FIRST: Self;
    /// The greatest.
    const LAST: Self;

    /// The low bits of a number.
    fn of(number: u64) -> Self;

    /// Its bits from `shift`, which is below its width, on.
    fn bits_from(self, shift: u32) -> u64;

    /// This, shifted up by less than its width.
    #[must_use]
    fn shifted(self, shift: u32) -> Self;

    /// The wrapping sum.
    #[must_use]
    fn plus(self, other: Self) -> Self;

    /// The wrapping difference.
    #[must_use]
    fn minus(self, other: Self) -> Self;
}

macro_rules! keys {
    ($($key:ty)*) => {$(
        impl Key for $key {
            const BITS: u32 = <$key>::BITS;
            const FIRST: Self = 0;
            const LAST: Self = !0;

            #[inline(always)]
            fn of(number: u64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn bits_from(self, shift: u32) -> u64 {
                self.wrapping_shr(shift) as u64
            }

            #[inline(always)]
            fn shifted(self, shift: u32) -> Self {
                self.wrapping_shl(shift)
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
keys!(u8 u16 u32 u64 u128 usize);

mod private {
    pub trait Sealed {}
}

/// What can be sorted: integers, floats and `bool`. As in NumPy, NaN comes after every number.
#[diagnostic::on_unimplemented(
    message = "items of type `{Self}` have no order",
    note = "integers, floats and `bool` have one; sort anything else with `sort_by_key`"
)]
pub trait Ordered: Element + private::Sealed {
    /// The type of a median: its own for a float, and otherwise `f64`.
    type Middle: Ordered;
    #[doc(hidden)]
    type Key: Key;
    #[doc(hidden)]
    const IS_FLOAT: bool = false;

    /// A key that no other bits have. -0 comes before 0, and each NaN has a place of its own.
    #[doc(hidden)]
    fn exact_key(self) -> Self::Key;

    /// The inverse of that.
    #[doc(hidden)]
    fn from_key(key: Self::Key) -> Self;

    /// The same, but both zeros have one key, and every NaN has the last.
    #[doc(hidden)]
    #[inline(always)]
    fn tied_key(self) -> Self::Key {
        self.exact_key()
    }

    /// The least and the greatest exact key of the values that tie with this.
    #[doc(hidden)]
    #[inline(always)]
    fn ties(self) -> [Self::Key; 2] {
        [self.exact_key(); 2]
    }

    #[doc(hidden)]
    #[inline(always)]
    fn is_unordered(self) -> bool {
        false
    }

    #[doc(hidden)]
    fn to_double(self) -> f64;

    #[doc(hidden)]
    fn middle(value: f64) -> Self::Middle;
}

macro_rules! ordered {
    ($type:ty, $key:ty, $middle:ty, |$x:ident| $to:expr, |$k:ident| $from:expr $(, $($more:tt)*)?) => {
        impl private::Sealed for $type {}

        impl Ordered for $type {
            type Middle = $middle;
            type Key = $key;
            $($($more)*)?

            #[inline(always)]
            fn exact_key(self) -> $key {
                let $x = self;
                $to
            }

            #[inline(always)]
            fn from_key($k: $key) -> Self {
                $from
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                self.convert()
            }

            #[inline(always)]
            fn middle(value: f64) -> $middle {
                value.convert()
            }
        }
    };
}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {$(
        ordered!($unsigned, $unsigned, f64, |x| x, |key| key);
        ordered!($signed, $unsigned, f64, |x| (x ^ Self::MIN) as $unsigned, |key| key as Self ^ Self::MIN);
    )*};
}
integers!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128; usize, isize;);
ordered!(bool, u8, f64, |x| x.into(), |key| key != 0);

// Turning over the bits of negative floats puts all in order, but for the NaNs with a sign, which come first.
// Counting from minus infinity takes those round to the end.
macro_rules! floats {
    ($($float:ty, $key:ty, $signed:ty;)*) => {$(
        ordered!(
            $float, $key, $float,
            |x| {
                let bits = x.to_bits() as $signed;
                ((bits ^ (bits >> (<$key>::BITS - 1) | <$signed>::MIN)) as $key).wrapping_sub(!Self::NEG_INFINITY.to_bits())
            },
            |key| {
                let bits = key.wrapping_add(!Self::NEG_INFINITY.to_bits()) as $signed;
                Self::from_bits((bits ^ (!bits >> (<$key>::BITS - 1) | <$signed>::MIN)) as $key)
            },
            const IS_FLOAT: bool = true;

            #[inline(always)]
            fn tied_key(self) -> $key {
                let unsigned = if self.to_bits() == <$signed>::MIN as $key { Self::from_bits(0) } else { self };
                if self.is_nan() { !0 } else { unsigned.exact_key() }
            }

            #[inline(always)]
            fn ties(self) -> [$key; 2] {
                let (key, zero) = (self.tied_key(), Self::from_bits(0).exact_key());
                [if self.is_nan() { Self::INFINITY.exact_key().wrapping_add(1) } else { key.wrapping_sub((key == zero).into()) }, key]
            }

            #[inline(always)]
            fn is_unordered(self) -> bool {
                self.is_nan()
            }
        );
    )*};
}
floats!(f16, u16, i16; bf16, u16, i16; f32, u32, i32; f64, u64, i64;);

/// A key, and where it came from. No two of a line are equal, so any sort of these is a stable sort of the keys.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Ranked<K, I = u32> {
    /// The place on its line.
    pub at: I,
    /// The key.
    pub key: K,
}

// SAFETY: both fields are elements.
unsafe impl<K: Key, I: Key> Element for Ranked<K, I> {}

impl<K: Key, I: Key> Ranked<K, I> {
    /// One that comes after those of any line.
    pub const LAST: Self = Ranked { at: I::LAST, key: K::LAST };

    /// That of item `at`.
    #[inline(always)]
    pub fn new(key: K, at: usize) -> Self {
        Ranked { key, at: I::of(at as u64) }
    }

    /// The place on its line.
    #[inline(always)]
    pub fn place(self) -> usize {
        { self.at }.bits_from(0) as usize
    }
}

impl<K: Key, I: Key> Ord for Ranked<K, I> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.key, self.at).cmp(&(other.key, other.at))
    }
}

impl<K: Key, I: Key> PartialOrd for Ranked<K, I> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    /// With no branch, and as one number where that fits.
    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        let (a, b) = (*self, *other);
        if const { K::BITS <= 32 && I::BITS <= 32 } {
            let joined = |Ranked { key, at }: Self| key.bits_from(0) << 32 | at.bits_from(0);
            return joined(a) < joined(b);
        }
        ({ a.key } < { b.key }) | ({ a.key } == { b.key }) & ({ a.at } < { b.at })
    }
}

impl<K: Key, I: Key> PartialEq for Ranked<K, I> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<K: Key, I: Key> Eq for Ranked<K, I> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_floats_are_in_order_and_lose_nothing() {
        let in_order = || (0..=u16::MAX).map(f16::from_key);
        assert!(in_order().zip(0..=u16::MAX).all(|(x, key)| x.exact_key() == key));
        for (a, b) in in_order().zip(in_order().skip(1)) {
            assert!(a <= b || b.is_nan(), "{a} comes before {b}");
            assert_eq!(a.ties()[0] == b.ties()[0], b.exact_key() <= a.ties()[1], "{a} and {b}");
            assert_eq!(a.tied_key() == b.tied_key(), a == b || a.is_nan(), "{a} and {b}");
        }
    }
}
