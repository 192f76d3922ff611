//! The least and the greatest item, and where it is. As in NumPy, NaN beats every number, and the
//! first of equals wins.

use half::{bf16, f16};

use super::Reducer;
use crate::engine::on_gpu;
use crate::math::{is_nan, maximum, minimum};
use crate::{Element, marker};

/// An ordered type, with the values that no other is below or above.
#[doc(hidden)]
pub trait Bounds: Element + PartialOrd {
    /// The least value and the greatest.
    const BOUNDS: [Self; 2];

    /// The greater of two if `MAX`, and otherwise the lesser, or NaN if either is.
    #[inline(always)]
    #[must_use]
    fn extreme<const MAX: bool>(self, other: Self) -> Self {
        either::<_, MAX>(self, other)
    }
}

#[inline(always)]
fn either<T: PartialOrd, const MAX: bool>(a: T, b: T) -> T {
    if MAX { maximum(a, b) } else { minimum(a, b) }
}

impl Bounds for f32 {
    const BOUNDS: [Self; 2] = [Self::NEG_INFINITY, Self::INFINITY];

    /// A GPU compares and selects at half the rate at which it adds, and most have one instruction for this.
    #[inline(always)]
    fn extreme<const MAX: bool>(self, other: f32) -> f32 {
        if !on_gpu() {
            return either::<_, MAX>(self, other);
        }
        let (first, second) = (self.to_bits() as usize, other.to_bits() as usize);
        // SAFETY: each only gives a number.
        let bits = unsafe {
            match MAX {
                true => marker!(pure "greater", first, b = second),
                false => marker!(pure "lesser", first, b = second),
            }
        };
        f32::from_bits(bits as u32)
    }
}

macro_rules! bounds {
    ($($($type:ty)* => $bounds:expr;)*) => {$($(
        impl Bounds for $type {
            const BOUNDS: [Self; 2] = $bounds;
        }
    )*)*};
}

bounds! {
    bool => [false, true];
    u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize => [Self::MIN, Self::MAX];
    f16 bf16 f64 => [Self::NEG_INFINITY, Self::INFINITY];
}

/// Finds the greatest item if `MAX`, and otherwise the least. If `OF_ANY`, no items give the
/// opposite bound, and otherwise an error.
#[derive(Clone, Copy)]
pub struct Extreme<const MAX: bool, const OF_ANY: bool = false>;

impl<T: Bounds, const MAX: bool, const OF_ANY: bool> Reducer<T> for Extreme<MAX, OF_ANY> {
    type Partial = T;
    type Output = T;
    const NAME: &'static str = if MAX { "max" } else { "min" };
    const NEEDS_ITEMS: bool = !OF_ANY;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn identity(&self) -> T {
        T::BOUNDS[usize::from(!MAX)]
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, a: T, b: T) -> T {
        a.extreme::<MAX>(b)
    }

    #[inline(always)]
    fn finish(&self, all: T, _: usize) -> T {
        all
    }
}

/// The best item so far, and its position.
#[derive(Clone, Copy)]
pub struct Best<T>(T, usize);

// SAFETY: both fields are elements.
unsafe impl<T: Element> Element for Best<T> {}

/// Finds the position of the greatest item if `MAX`, and otherwise of the least.
#[derive(Clone, Copy)]
pub struct ArgExtreme<const MAX: bool>;

impl<T: Bounds, const MAX: bool> Reducer<T> for ArgExtreme<MAX> {
    type Partial = Best<T>;
    type Output = i64;
    const NAME: &'static str = if MAX { "argmax" } else { "argmin" };
    const NEEDS_ITEMS: bool = true;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn identity(&self) -> Best<T> {
        Best(T::BOUNDS[usize::from(!MAX)], usize::MAX)
    }

    #[inline(always)]
    fn lift(&self, item: T, position: usize) -> Best<T> {
        Best(item, position)
    }

    #[inline(always)]
    fn combine(&self, a: Best<T>, b: Best<T>) -> Best<T> {
        let no_worse = |x: T, y: T| is_nan(&x) | if MAX { x >= y } else { x <= y };
        if no_worse(a.0, b.0) & (!no_worse(b.0, a.0) | (a.1 < b.1)) { a } else { b }
    }

    #[inline(always)]
    fn append(&self, (all, _): (Best<T>, usize), item: T, position: usize) -> Best<T> {
        if is_nan(&all.0) | if MAX { all.0 >= item } else { all.0 <= item } {
            all
        } else {
            Best(item, position)
        }
    }

    #[inline(always)]
    fn finish(&self, all: Best<T>, _: usize) -> i64 {
        all.1 as i64
    }
}
