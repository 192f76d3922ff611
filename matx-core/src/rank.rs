//! Ranks as types.

use core::fmt::Debug;
use core::ops::IndexMut;

/// The most axes that a tensor or an expression can have.
pub const MAX_RANK: usize = 8;

/// A number of axes, written as the type of its shapes and indices: `[usize; 0]` to `[usize; 8]`.
///
/// Arithmetic on ranks is done by associated types, so generic code needs no further bounds and
/// error messages show plain arrays.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape or an index",
    note = "shapes and indices are `[usize; N]`, with N from 0 to 8"
)]
pub trait Rank:
    Copy
    + Eq
    + Debug
    + Send
    + Sync
    + AsRef<[usize]>
    + AsMut<[usize]>
    + IndexMut<usize, Output = usize>
    + sealed::Table
    + 'static
{
    /// The number of axes.
    const N: usize;
    /// The first index.
    const ZERO: Self;
    /// One `T` for each axis.
    type Of<T: Copy + Send + Sync>: Copy + Send + Sync + AsRef<[T]> + IndexMut<usize, Output = T>;
    /// The larger of two ranks, which is the rank of their broadcast.
    type Max<R: Rank>: Rank;
    /// The sum of two ranks. It stops at 8, so its users check the true sum.
    type Plus<R: Rank>: Rank;
    /// `R` less this rank. It stops at 0, so its users check the true difference.
    type TakenFrom<R: Rank>: Rank;
    /// One axis more, stopping at 8.
    type Larger: Rank;
    /// One axis fewer, stopping at 0.
    type Smaller: Rank;

    /// Makes one `T` for each axis.
    fn each<T: Copy + Send + Sync>(f: impl FnMut(usize) -> T) -> Self::Of<T>;

    /// Makes a shape or an index from its value on each axis.
    fn from_fn(f: impl FnMut(usize) -> usize) -> Self;

    /// The value on an axis known only at run time, or 0 if there is no such axis.
    ///
    /// Indexing would move the array out of a GPU's registers; this selects instead.
    #[inline(always)]
    fn on(self, axis: usize) -> usize {
        let mut value = 0;
        for k in 0..Self::N {
            value |= if k == axis { self[k] } else { 0 };
        }
        value
    }

    /// A copy with another value on an axis known only at run time. See [`Rank::on`].
    #[inline(always)]
    #[must_use]
    fn with(self, axis: usize, value: usize) -> Self {
        Self::from_fn(|k| if k == axis { value } else { self[k] })
    }
}

/// The rank of the broadcast of `A` and `B`.
pub type Max<A, B> = <A as Rank>::Max<B>;
/// The rank with the axes of both `A` and `B`.
pub type Plus<A, B> = <A as Rank>::Plus<B>;
/// The rank `A` without as many axes as `B` has.
pub type Minus<A, B> = <B as Rank>::TakenFrom<A>;
/// The rank `R` with one more axis.
pub type Larger<R> = <R as Rank>::Larger;
/// The rank `R` with one axis fewer.
pub type Smaller<R> = <R as Rank>::Smaller;

mod sealed {
    use super::Rank;

    /// A rank's row in the table of maxima.
    pub trait Table {
        type AtLeast0: Rank;
        type AtLeast1: Rank;
        type AtLeast2: Rank;
        type AtLeast3: Rank;
        type AtLeast4: Rank;
        type AtLeast5: Rank;
        type AtLeast6: Rank;
        type AtLeast7: Rank;
        type AtLeast8: Rank;
    }
}

const fn at_least(n: usize, floor: usize) -> usize {
    if n > floor { n } else { floor }
}

macro_rules! ranks {
    (@row $n:literal: $($floor:literal $name:ident)*) => {
        $(type $name = [usize; at_least($n, $floor)];)*
    };
    ($plus:ty, $minus:ty;) => {};
    ($plus:ty, $minus:ty; $n:literal $column:ident [$($k:literal)*] $($rest:tt)*) => {
        impl sealed::Table for [usize; $n] {
            ranks!(@row $n: 0 AtLeast0 1 AtLeast1 2 AtLeast2 3 AtLeast3 4 AtLeast4 5 AtLeast5
                6 AtLeast6 7 AtLeast7 8 AtLeast8);
        }

        #[allow(unused_mut, unused_variables)]
        impl Rank for [usize; $n] {
            const N: usize = $n;
            const ZERO: Self = [0; $n];
            type Of<T: Copy + Send + Sync> = [T; $n];
            type Max<R: Rank> = R::$column;
            type Plus<R: Rank> = $plus;
            type TakenFrom<R: Rank> = $minus;
            type Larger = [usize; $n + ($n < MAX_RANK) as usize];
            type Smaller = [usize; usize::saturating_sub($n, 1)];

            #[inline(always)]
            fn each<T: Copy + Send + Sync>(mut f: impl FnMut(usize) -> T) -> [T; $n] {
                [$(f($k)),*]
            }

            #[inline(always)]
            fn from_fn(f: impl FnMut(usize) -> usize) -> Self {
                Self::each(f)
            }
        }

        ranks!(Larger<$plus>, Smaller<$minus>; $($rest)*);
    };
}

ranks!(R, R;
    0 AtLeast0 []
    1 AtLeast1 [0]
    2 AtLeast2 [0 1]
    3 AtLeast3 [0 1 2]
    4 AtLeast4 [0 1 2 3]
    5 AtLeast5 [0 1 2 3 4]
    6 AtLeast6 [0 1 2 3 4 5]
    7 AtLeast7 [0 1 2 3 4 5 6]
    8 AtLeast8 [0 1 2 3 4 5 6 7]
);
