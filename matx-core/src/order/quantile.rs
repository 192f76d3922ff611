//! Medians and other quantiles.

use core::marker::PhantomData;

use super::Ordered;
use crate::engine::{Hints, Measured};
use crate::error::Result;
use crate::rank::{Minus, Smaller};
use crate::shape::Int;
use crate::stages::{Algorithms, Axes, Stage, Staged, input_is};
use crate::{Expr, Op, Rank, ensure};

/// A lazy quantile of `O`, whose results have rank `Q`. It starts out over all axes, and is an operand like
/// any other.
pub type Quantile<O, Q = [usize; 0]> = Expr<Staged<Selected<O, Q>>>;

/// The stage of a [`Quantile`].
#[derive(Clone, Copy)]
pub struct Selected<O, Q> {
    input: O,
    fraction: f64,
    axes: Axes,
    rank: PhantomData<Q>,
}

impl<O: Op<Item: Ordered>> Selected<O, [usize; 0]> {
    /// That of all items.
    pub fn all(input: O, fraction: f64) -> Quantile<O> {
        Staged::new(Selected { input, fraction, axes: Axes::all::<O::Rank>(), rank: PhantomData })
    }
}

impl<O: Op<Item: Ordered>> Quantile<O> {
    /// Takes it only along one axis, which is dropped. Negative axes count from the end.
    pub fn axis(self, axis: impl Int) -> Quantile<O, Smaller<O::Rank>> {
        self.over(Axes::listed::<O::Rank>(&[axis]), true)
    }

    /// Takes it only over these axes, which are neighbours, and are dropped.
    pub fn axes<const K: usize>(
        self,
        axes: [impl Int; K],
    ) -> Quantile<O, Minus<O::Rank, [usize; K]>>
    where
        [usize; K]: Rank,
    {
        self.over(Axes::listed::<O::Rank>(&axes), true)
    }
}

impl<O: Op<Item: Ordered>, Q: Rank> Quantile<O, Q> {
    /// Keeps those axes, with length 1.
    pub fn keepdims(self) -> Quantile<O, O::Rank> {
        self.over(self.0.stage().axes, false)
    }

    fn over<P: Rank>(self, axes: Axes, is_new: bool) -> Quantile<O, P> {
        let Selected { input, fraction, .. } = self.0.stage();
        self.0.with(Selected { input, fraction, axes, rank: PhantomData }, is_new)
    }
}

impl<O: Op<Item: Ordered>, Q: Rank> Stage for Selected<O, Q> {
    type Input = O;
    type Item = <O::Item as Ordered>::Middle;
    type Rank = Q;
    const NAME: &'static str = "quantile";
    const HINTS: Hints = Hints::CONSTANT;

    input_is!(input);

    fn shape(&self, from: O::Rank) -> Q {
        self.axes.left(from, Q::N == O::Rank::N)
    }

    fn check(&self, from: O::Rank) -> Result<()> {
        let (fraction, lines) = (self.fraction, self.axes.lines(from, Self::NAME)?);
        ensure!((0.0..=1.0).contains(&fraction), "quantile {fraction} is not within 0 to 1");
        ensure!(
            lines.len > 0,
            "cannot take a quantile of no items: an axis of shape {from:?} is empty"
        );
        Ok(())
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        let lines = self.axes.lines(input.shape, Self::NAME)?;
        // SAFETY: the lines have both ranks, and the caller promises the rest.
        unsafe { algorithms.quantile(input, lines, Between::at(self.fraction, lines.len)) }
    }
}

/// A place among items that are in order.
#[derive(Clone, Copy)]
pub struct Between {
    /// The items on either side. They are neighbours, or the same.
    pub ranks: [usize; 2],
    /// How far it is from the first to the second.
    weight: f64,
}

impl Between {
    /// The place that is this fraction of the way through so many items, of which there is at least one.
    pub fn at(fraction: f64, len: usize) -> Between {
        let place = fraction * (len - 1) as f64;
        let low = (place as usize).min(len - 1);
        let weight = place - low as f64;
        Between { ranks: [low, (low + usize::from(weight > 0.0)).min(len - 1)], weight }
    }

    /// The value there, from the exact keys of those two.
    #[inline(always)]
    pub fn value<T: Ordered>(&self, [low, high]: [T::Key; 2], has_nan: bool) -> T::Middle {
        let (a, b, weight) =
            (T::from_key(low).to_double(), T::from_key(high).to_double(), self.weight);
        let (span, rest) = (b - a, 1.0 - weight);
        T::middle(match () {
            () if has_nan => f64::NAN,
            () if low == high => a,
            () if !span.is_finite() => a * rest + b * weight,
            () if weight < 0.5 => a + span * weight,
            () => b - span * rest,
        })
    }
}
