//! A reduction, and the choice of its axes.

use core::marker::PhantomData;

use super::loops::Loop;
use super::{Algorithms, Axes, RowAlgorithms, Siblings, Stage, Staged};
use crate::engine::{
    Binder, Cursor, Fusion, Hints, Lanes, Measured, Mode, Partition, Source, Twins, larger,
};
use crate::error::Result;
use crate::rank::{Minus, Smaller};
use crate::reducers::{Reducer, Variance};
use crate::shape::Int;
use crate::{Expr, Op, Rank, ensure};

/// A lazy reduction of `O` by `F`, whose results have rank `Q`. It starts out over all axes, and is an
/// operand like any other.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 3], vec![1.0f32, 2., 3., 4., 5., 6.])?;
/// assert_eq!((&b * &b).sum().item()?, 91.0);
/// assert_eq!(b.max().axis(1).to_vec()?, [3., 6.]);
/// assert_eq!((&b - b.mean().axis(1).keepdims()).to_vec()?, [-1., 0., 1., -1., 0., 1.]);
/// # Ok::<(), matx::Error>(())
/// ```
pub type Reduction<O, F, Q = [usize; 0]> = Expr<Staged<Reduced<O, F, Q>>>;

/// The stage of a [`Reduction`].
#[derive(Clone, Copy)]
pub struct Reduced<O, F, Q> {
    pub(super) input: O,
    pub(super) reducer: F,
    pub(super) axes: Axes,
    pub(super) steps: Loop,
    rank: PhantomData<Q>,
}

impl<O: Op, F: Reducer<O::Item>> Reduced<O, F, [usize; 0]> {
    /// The reduction of `input` over all axes.
    pub fn all(input: O, reducer: F) -> Reduction<O, F> {
        Staged::new(Reduced::new(input, reducer, Axes::all::<O::Rank>()))
    }
}

impl<O: Op, F: Reducer<O::Item>> Reduced<O, F, O::Rank> {
    /// The reduction of each row of an input that has rows, with its axes kept.
    #[doc(hidden)]
    pub fn of_rows(input: Measured<O>, reducer: F) -> Measured<Staged<Self>> {
        Staged::measured(
            Reduced::new(input.op, reducer, Axes::of_bits(1 << (O::Rank::N - 1))),
            input,
        )
    }
}

impl<O: Op, F: Reducer<O::Item>> Reduction<O, F> {
    /// Reduces only along one axis, which is dropped. Negative axes count from the end.
    pub fn axis(self, axis: impl Int) -> Reduction<O, F, Smaller<O::Rank>> {
        self.over(&[axis])
    }

    /// Reduces only over these axes, which are dropped.
    pub fn axes<const K: usize>(
        self,
        axes: [impl Int; K],
    ) -> Reduction<O, F, Minus<O::Rank, [usize; K]>>
    where
        [usize; K]: Rank,
    {
        self.over(&axes)
    }

    fn over<Q: Rank>(self, listed: &[impl Int]) -> Reduction<O, F, Q> {
        self.0.with(
            Reduced { axes: Axes::listed::<O::Rank>(listed), ..self.0.stage.with_rank() },
            true,
        )
    }
}

impl<O: Op, F: Reducer<O::Item>, Q: Rank> Reduction<O, F, Q> {
    /// Keeps the reduced axes, with length 1.
    pub fn keepdims(self) -> Reduction<O, F, O::Rank> {
        self.0.with(self.0.stage.with_rank(), false)
    }
}

impl<O: Op, Q: Rank, const ROOT: bool> Reduction<O, Variance<ROOT>, Q>
where
    Variance<ROOT>: Reducer<O::Item>,
{
    /// Divides by the count less `ddof`. It is 0 unless set, and 1 gives the sample variance.
    pub fn ddof(self, ddof: usize) -> Self {
        self.0.with(Reduced { reducer: Variance { ddof }, ..self.0.stage }, true)
    }
}

impl<O: Op, F: Reducer<O::Item>, Q: Rank> Reduced<O, F, Q> {
    pub(super) const KEEPS_AXES: bool = Q::N == O::Rank::N;

    fn new(input: O, reducer: F, axes: Axes) -> Self {
        Reduced { input, reducer, axes, steps: Loop::default(), rank: PhantomData }
    }

    fn with_rank<P>(self) -> Reduced<O, F, P> {
        let Reduced { input, reducer, axes, steps, .. } = self;
        Reduced { input, reducer, axes, steps, rank: PhantomData }
    }

    #[inline(always)]
    pub(super) fn reduces(&self, axis: usize) -> bool {
        self.axes.has(axis)
    }

    /// The items of each result.
    #[inline(always)]
    pub(super) fn items(&self, from: O::Rank) -> usize {
        (0..O::Rank::N)
            .fold(1, |items, k| if self.reduces(k) { items.wrapping_mul(from[k]) } else { items })
    }
}

impl<O: Op, F: Reducer<O::Item>, Q: Rank> Stage for Reduced<O, F, Q> {
    type Input = O;
    type Item = F::Output;
    type Rank = Q;
    const NAME: &'static str = F::NAME;
    const HINTS: Hints = {
        let (input, bytes) = (O::HINTS, size_of::<F::Partial>());
        let is_by_rows = Self::KEEPS_AXES && Q::N > 0 && align_of::<F::Partial>() <= 16;
        Hints {
            row_stages: if is_by_rows { 1 + input.row_stages } else { 0 },
            row_bytes: if is_by_rows { larger(bytes, input.row_bytes) } else { 0 },
            has_loops: !Self::KEEPS_AXES && Q::N > 0,
            // One that waits for others makes too many to share a pass.
            siblings: if input.has_stages { usize::MAX >> 16 } else { 1 },
            sibling_bytes: bytes.next_multiple_of(larger(align_of::<F::Partial>(), 8)),
            ..Hints::CONSTANT
        }
    };

    super::input_is!(input);

    fn shape(&self, from: O::Rank) -> Q {
        self.axes.left(from, Self::KEEPS_AXES)
    }

    fn check(&self, from: O::Rank) -> Result<()> {
        self.axes.check::<O::Rank>(F::NAME)?;
        ensure!(
            !F::NEEDS_ITEMS || (0..O::Rank::N).all(|k| !self.reduces(k) || from[k] > 0),
            "cannot take the {} of no items: a reduced axis of shape {from:?} is empty",
            F::NAME
        );
        Ok(())
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe {
            algorithms.reduce::<Q, _, _>(input, O::Rank::each(|k| self.reduces(k)), self.reducer)
        }
    }

    fn fuse<R: Rank>(&mut self, from: O::Rank, binder: &mut Binder<R>) -> Result<bool> {
        let last = O::Rank::N.wrapping_sub(1);
        match binder.fusion {
            Fusion::Rows
                if <Self as Stage>::HINTS.row_stages > 0
                    && from.as_ref() == binder.shape.as_ref() =>
            {
                let is_by_rows =
                    (0..O::Rank::N).all(|k| from[k] == 1 || self.reduces(k) == (k == last));
                if is_by_rows { self.input.bind(binder).map(|()| true) } else { Ok(false) }
            }
            Fusion::Loops if <Self as Stage>::HINTS.has_loops => self.fuse_as_loop(from, binder),
            _ => Ok(false),
        }
    }

    fn number_input(&mut self, twins: &mut Twins) {
        if Self::KEEPS_AXES {
            self.input.number(twins);
        } else {
            twins.within_loop(self.motion(twins.motion), |twins| _ = self.input.number(twins));
        }
    }

    #[inline(always)]
    unsafe fn fused_lanes<R: Rank, M: Mode>(
        &self,
        from: O::Rank,
        ordinal: usize,
        cursor: Cursor<R, M>,
    ) -> Lanes<F::Output, M> {
        // SAFETY: promised by the caller.
        unsafe {
            if const { Self::KEEPS_AXES } {
                let result = self.row(from.on(O::Rank::N.wrapping_sub(1)), ordinal, cursor);
                Lanes::from_fn(|_| result)
            } else {
                self.looped(from, cursor)
            }
        }
    }

    unsafe fn compute_rows<A: RowAlgorithms>(
        &self,
        from: O::Rank,
        has_packed_rows: bool,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        let (source, last) = (
            Source { op: self.input, shape: from, has_packed_rows, stretches: true },
            O::Rank::N.wrapping_sub(1),
        );
        let input = Partition {
            source,
            kept: from.with(last, 1),
            reduced: O::Rank::from_fn(|_| 1).with(last, from.on(last)),
        };
        // SAFETY: the input is bound to its own shape, and the caller promises the rest.
        unsafe { algorithms.reduce(&input, self.reducer) }
    }

    fn join(staged: &Staged<Self>, list: impl Siblings) -> impl Siblings {
        (list, *staged)
    }
}
