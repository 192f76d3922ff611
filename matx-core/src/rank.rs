//! Ranks as types.

use core::fmt::Debug;
use core::ops::IndexMut;

use arithmetic::{Algebra, Beside};
use typenum::{U0, U1, U2, U3, U4, U5, U6, U7, U8};

/// The most axes that a tensor or an expression can have.
pub const MAX_RANK: usize = 8;

/// A number of axes, written as the type of its shapes and indices: `[usize; 0]` to `[usize; 8]`.
///
/// Generic code needs no further bounds. It is known there that a rank broadcast with itself, or with
/// a scalar's, is that rank.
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
    + Algebra<Max<Self> = Self, Max<[usize; 0]> = Self>
    + Beside<U0, AtLeast = Self>
    + Beside<U1, Sum = <Self as Rank>::Larger, Difference = <Self as Rank>::Smaller>
    + Beside<U2>
    + Beside<U3>
    + Beside<U4>
    + Beside<U5>
    + Beside<U6>
    + Beside<U7>
    + Beside<U8>
    + 'static
{
    /// The number of axes.
    const N: usize;
    /// The first index.
    const ZERO: Self;
    /// One `T` for each axis.
    type Of<T: Copy + Send + Sync>: Copy + Send + Sync + AsRef<[T]> + IndexMut<usize, Output = T>;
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
pub type Max<A, B> = <A as Algebra>::Max<B>;
/// The rank with the axes of both `A` and `B`.
pub type Plus<A, B> = <A as Rank>::Plus<B>;
/// The rank `A` without as many axes as `B` has.
pub type Minus<A, B> = <B as Rank>::TakenFrom<A>;
/// The rank `R` with one more axis.
pub type Larger<R> = <R as Rank>::Larger;
/// The rank `R` with one axis fewer.
pub type Smaller<R> = <R as Rank>::Smaller;

/// `typenum` does the sums. Its bounds are met here, for each of the nine ranks, and so by no user.
mod arithmetic {
    use core::ops::{Add, Sub};

    use typenum::{Diff, Max, Maximum, Min, Minimum, Sum, U8};

    use super::Rank;

    /// A rank's number of axes.
    pub trait Counted {
        type Count;
    }

    /// The rank with this number of axes.
    pub trait Count {
        type Rank: Rank;
    }

    type Ranked<N> = <N as Count>::Rank;

    /// This apart from [`Rank`], so that [`Rank`] can state what it comes to.
    pub trait Algebra {
        /// The rank of a broadcast with `R`.
        type Max<R: Rank>: Rank;
    }

    /// A rank and the number `N`. Sums stop at 8, and differences at 0.
    pub trait Beside<N> {
        type AtLeast: Rank;
        type Sum: Rank;
        type Difference: Rank;
    }

    impl<R: Counted<Count = M>, M, N> Beside<N> for R
    where
        M: Max<N, Output: Count + Sub<N, Output: Count>> + Add<N, Output: Min<U8, Output: Count>>,
    {
        type AtLeast = Ranked<Maximum<M, N>>;
        type Sum = Ranked<Minimum<Sum<M, N>, U8>>;
        type Difference = Ranked<Diff<Maximum<M, N>, N>>;
    }
}

macro_rules! ranks {
    ($($n:literal $count:ident [$($k:literal)*])*) => {$(
        impl arithmetic::Counted for [usize; $n] {
            type Count = $count;
        }

        impl arithmetic::Count for $count {
            type Rank = [usize; $n];
        }

        impl Algebra for [usize; $n] {
            type Max<R: Rank> = <R as Beside<$count>>::AtLeast;
        }

        #[allow(unused_mut, unused_variables)]
        impl Rank for [usize; $n] {
            const N: usize = $n;
            const ZERO: Self = [0; $n];
            type Of<T: Copy + Send + Sync> = [T; $n];
            type Plus<R: Rank> = <R as Beside<$count>>::Sum;
            type TakenFrom<R: Rank> = <R as Beside<$count>>::Difference;
            type Larger = <Self as Beside<U1>>::Sum;
            type Smaller = <Self as Beside<U1>>::Difference;

            #[inline(always)]
            fn each<T: Copy + Send + Sync>(mut f: impl FnMut(usize) -> T) -> [T; $n] {
                [$(f($k)),*]
            }

            #[inline(always)]
            fn from_fn(f: impl FnMut(usize) -> usize) -> Self {
                Self::each(f)
            }
        }
    )*};
}

ranks! {
    0 U0 []
    1 U1 [0]
    2 U2 [0 1]
    3 U3 [0 1 2]
    4 U4 [0 1 2 3]
    5 U5 [0 1 2 3 4]
    6 U6 [0 1 2 3 4 5]
    7 U7 [0 1 2 3 4 5 6]
    8 U8 [0 1 2 3 4 5 6 7]
}
