//! The `s![]` macro, and what its parts mean.

use core::marker::PhantomData;
use core::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use crate::ensure;
use crate::error::Result;
use crate::rank::{Larger, MAX_RANK, Rank};
use crate::sealed::Sealed;
use crate::shape::Int;

/// Lists what [`slice`](crate::Views::slice) takes from each axis, with NumPy's meaning.
///
/// A part is a range, a range and a step (`1..;2`), or a position, which drops its axis. Negative
/// numbers count from the end. With a negative step the range runs from its start *down* to its
/// end, as in NumPy. Ranges are cut to the axis, and axes left out are taken whole.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 4], vec![0, 1, 2, 3, 4, 5, 6, 7])?;
/// assert_eq!(b.slice(s![.., 1..;2])?.to_vec()?, [1, 3, 5, 7]); // b[:, 1::2]
/// assert_eq!(b.slice(s![-1, 2..0;-1])?.to_vec()?, [6, 5]); // b[-1, 2:0:-1]
/// # Ok::<(), matx::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($part:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let slices = $crate::views::Slices::NONE$(.and($crate::s!(@part $part $(; $step)?)))*;
        slices
    }};
    (@part $part:expr) => { $part };
    (@part $part:expr; $step:expr) => { $crate::views::SliceRange::step($part, $step) };
}

/// What is taken from one axis.
#[derive(Clone, Copy, Debug)]
pub enum Slice {
    /// One position.
    At(i128),
    /// Evenly spaced positions.
    Range {
        /// The first, or the edge.
        start: Option<i128>,
        /// Where they stop, or the edge.
        end: Option<i128>,
        /// Whether `end` is among them.
        inclusive: bool,
        /// Their spacing.
        step: i128,
    },
}

/// A slice applied to an axis. `len` is `None` if the axis is dropped.
pub(crate) struct Picked {
    pub first: usize,
    pub len: Option<usize>,
    pub step: isize,
}

impl Slice {
    pub(crate) fn pick(self, axis: usize, len: usize) -> Result<Picked> {
        let n = len as i128;
        let from_start = |bound: i128| if bound < 0 { bound + n } else { bound };
        match self {
            Slice::At(at) => {
                ensure!(
                    (-n..n).contains(&at),
                    "index {at} is out of bounds for axis {axis} of length {len}"
                );
                Ok(Picked { first: from_start(at) as usize, len: None, step: 0 })
            }
            Slice::Range { start, end, inclusive, step } => {
                ensure!(step != 0, "the slice of axis {axis} has a step of 0");
                let (low, high) = if step > 0 { (0, n) } else { (-1, n - 1) };
                let (first, stop) = if step > 0 { (low, high) } else { (high, low) };
                let first = start.map_or(first, from_start).clamp(low, high);
                let past = i128::from(inclusive) * step.signum();
                let stop = end.map_or(stop, |end| from_start(end) + past).clamp(low, high);
                let span = ((stop - first) * step.signum()).max(0) as u128;
                let len = span.div_ceil(step.unsigned_abs()) as usize;
                let first = if len == 0 { 0 } else { first as usize };
                Ok(Picked { first, len: Some(len), step: if len > 1 { step as isize } else { 1 } })
            }
        }
    }
}

/// A part of [`s!`]: a range or a position. Views believe what it says, so it is sealed.
#[doc(hidden)]
pub trait SlicePart: Sealed {
    /// The count of dropped axes, with this part's.
    type Dropped<D: Rank>: Rank;

    /// What the part takes.
    fn slice(self) -> Slice;
}

/// A part of [`s!`] that can have a step.
#[doc(hidden)]
pub trait SliceRange: SlicePart + Sized {
    /// Takes every `step`th position.
    fn step(self, step: impl Int) -> Stepped {
        let mut slice = self.slice();
        if let Slice::Range { step: own, .. } = &mut slice {
            *own = step.wide();
        }
        Stepped(slice)
    }
}

/// A range with a step.
#[derive(Clone, Copy, Debug)]
pub struct Stepped(Slice);

impl Sealed for Stepped {}

impl SlicePart for Stepped {
    type Dropped<D: Rank> = D;

    fn slice(self) -> Slice {
        self.0
    }
}

impl<I: Int> SlicePart for I {
    type Dropped<D: Rank> = Larger<D>;

    fn slice(self) -> Slice {
        Slice::At(self.wide())
    }
}

macro_rules! ranges {
    ($([$($int:ident)?] $range:ty, $inclusive:literal, |$r:pat_param| $start:expr, $end:expr;)*) => {$(
        impl<$($int: Int)?> Sealed for $range {}

        impl<$($int: Int)?> SliceRange for $range {}

        impl<$($int: Int)?> SlicePart for $range {
            type Dropped<D: Rank> = D;

            fn slice(self) -> Slice {
                let $r = self;
                Slice::Range { start: $start, end: $end, inclusive: $inclusive, step: 1 }
            }
        }
    )*};
}

ranges! {
    [] RangeFull, false, |_| None, None;
    [I] Range<I>, false, |r| Some(r.start.wide()), Some(r.end.wide());
    [I] RangeFrom<I>, false, |r| Some(r.start.wide()), None;
    [I] RangeTo<I>, false, |r| None, Some(r.end.wide());
    [I] RangeInclusive<I>, true, |r| Some(r.start().wide()), Some(r.end().wide());
    [I] RangeToInclusive<I>, true, |r| None, Some(r.end.wide());
}

/// The value of [`s!`]. `D` counts the axes that it drops.
#[derive(Clone, Copy, Debug)]
pub struct Slices<D> {
    /// One more than any rank takes, so that too many parts are still an error.
    parts: [Slice; MAX_RANK + 1],
    len: usize,
    dropped: PhantomData<D>,
}

impl Slices<[usize; 0]> {
    /// No parts, which takes everything.
    pub const NONE: Self = Slices { parts: [Slice::At(0); _], len: 0, dropped: PhantomData };
}

impl<D: Rank> Slices<D> {
    /// Adds the part for the next axis.
    pub fn and<P: SlicePart>(mut self, part: P) -> Slices<P::Dropped<D>> {
        let slot = self.len.min(MAX_RANK);
        self.parts[slot] = part.slice();
        Slices { parts: self.parts, len: slot + 1, dropped: PhantomData }
    }

    pub(crate) fn parts(&self) -> &[Slice] {
        &self.parts[..self.len]
    }
}
