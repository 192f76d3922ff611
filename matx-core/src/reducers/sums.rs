//! Sums and means.

use super::{Field, Reducer, Ring, Widen};
use crate::math::Cast;

macro_rules! reducers {
    ($($(#[$doc:meta])* $type:ident $name:literal: $partial:ident -> $output:ident, |$all:ident, $count:pat_param| $finished:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $type;

        impl<T: Widen> Reducer<T> for $type {
            type Partial = T::$partial;
            type Output = T::$output;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn identity(&self) -> T::$partial {
                Ring::ZERO
            }

            #[inline(always)]
            fn lift(&self, item: T, _: usize) -> T::$partial {
                Cast::<T::$partial>::convert(item)
            }

            #[inline(always)]
            fn combine(&self, a: T::$partial, b: T::$partial) -> T::$partial {
                a.plus(b)
            }

            #[inline(always)]
            fn finish(&self, $all: T::$partial, $count: usize) -> T::$output {
                $finished.convert()
            }
        }
    )*};
}

reducers! {
    /// Adds items.
    Sum "sum": Wide -> Sum, |all, _| all;
    /// Averages items.
    Mean "mean": Float -> Mean, |all, count| all.over(count);
}
