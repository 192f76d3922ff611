//! Histograms.

use core::marker::PhantomData;
use core::ops::RangeInclusive;

use super::even::Even;
use super::{Aim, NOWHERE, Parts, Summand};
use crate::engine::fault::{self, Caller};
use crate::engine::{Hints, Lines, Measured, fixed};
use crate::error::Result;
use crate::math::Cast;
use crate::nodes::{lookup, sized};
use crate::order::{Key, Ordered, Side, ascending, count_before};
use crate::rank::{Larger, Minus};
use crate::reducers::Widen;
use crate::shape::{self, Int};
use crate::stages::{Algorithms, Axes, Stage, Staged, input_is};
use crate::{Expr, Op, Operand, Position, Rank, ensure};

/// A lazy histogram of `O`, whose last axis has the bins. It starts out over all axes, and is an operand like
/// any other. Counts are `i64`, and pixels such as `[u8; 3]` get a count for each channel.
pub type Histogram<O, B, Q = [usize; 1], K = Count> = Expr<Staged<Binned<O, B, Q, K>>>;

/// The stage of a [`Histogram`].
#[derive(Clone, Copy)]
pub struct Binned<O, B, Q, K> {
    input: O,
    binning: B,
    axes: Axes,
    kind: PhantomData<(Q, K)>,
}

/// From a number to its bin.
///
/// # Safety
/// Each is below the number of bins, or is [`NOWHERE`].
pub unsafe trait Binning<T>: Copy + Send + Sync {
    fn bins(&self) -> usize;

    fn bin(&self, value: T) -> usize;
}

/// Each number is its own bin. Any other is an error if it `IS_STRICT`, and is otherwise left out.
#[derive(Clone, Copy)]
pub struct Numbered<const IS_STRICT: bool> {
    bins: usize,
    caller: Caller,
}

// SAFETY: the limit is tested.
unsafe impl<T: Position, const IS_STRICT: bool> Binning<T> for Numbered<IS_STRICT> {
    #[inline(always)]
    fn bins(&self) -> usize {
        self.bins
    }

    #[inline(always)]
    fn bin(&self, value: T) -> usize {
        match value.to_i64() {
            bin if (bin as usize) < self.bins => bin as usize,
            // SAFETY: the caller is that of `fault::caller`.
            bin if IS_STRICT => unsafe { fault::bad_bin(bin, self.bins, self.caller) },
            _ => NOWHERE,
        }
    }
}

/// What items of type `T` add to their bins.
pub trait Tally<T>: Copy + Send + Sync {
    /// What decides the bin.
    type Sample: Parts;
    /// What a bin holds.
    type Total: Summand;
    /// Whether each adds 1.
    const COUNTS: bool;

    fn split(item: T) -> (Self::Sample, Self::Total);

    /// # Safety
    /// As for [`Algorithms::count`].
    unsafe fn compute<O: Op<Item = T>, A: Algorithms>(
        input: Measured<O>,
        aim: impl Aim<T, Value = Self::Total>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error>;
}

/// Each item adds 1.
#[derive(Clone, Copy)]
pub struct Count;

impl<T: Parts> Tally<T> for Count {
    type Sample = T;
    type Total = i64;
    const COUNTS: bool = true;

    #[inline(always)]
    fn split(item: T) -> (T, i64) {
        (item, 1)
    }

    unsafe fn compute<O: Op<Item = T>, A: Algorithms>(
        input: Measured<O>,
        aim: impl Aim<T>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.count(input, aim) }
    }
}

/// Each item adds its weight.
#[derive(Clone, Copy)]
pub struct Weigh;

impl<T: Parts, W: Widen<Sum: Summand>> Tally<(T, W)> for Weigh {
    type Sample = T;
    type Total = W::Sum;
    const COUNTS: bool = false;

    #[inline(always)]
    fn split((sample, weight): (T, W)) -> (T, W::Sum) {
        (sample, Cast::<W::Wide>::convert(weight).convert())
    }

    unsafe fn compute<O: Op<Item = (T, W)>, A: Algorithms>(
        input: Measured<O>,
        aim: impl Aim<(T, W), Value = W::Sum>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.add_up(input, aim) }
    }
}

type PartOf<K, T> = <<K as Tally<T>>::Sample as Parts>::Part;

/// Sends each part of an item to its line's bin. Bytes are counted as they are, and binned afterwards.
#[derive(Clone, Copy)]
struct ToBins<B, K> {
    binning: B,
    lines: Lines,
    /// 1 if there is one line.
    is_whole: usize,
    tally: PhantomData<K>,
}

impl<B, K> ToBins<B, K> {
    const fn counts_bytes<T>() -> bool
    where
        K: Tally<T>,
    {
        K::COUNTS && size_of::<PartOf<K, T>>() == 1
    }

    /// The spots of a line.
    #[inline(always)]
    fn spots<T>(&self) -> usize
    where
        K: Tally<T>,
        B: Binning<PartOf<K, T>>,
    {
        K::Sample::COUNT.wrapping_mul(if Self::counts_bytes() { 256 } else { self.binning.bins() })
    }
}

// SAFETY: a line has its own spots and cells, and each bin is one of them.
unsafe impl<T, K: Tally<T>, B: Binning<PartOf<K, T>>> Aim<T> for ToBins<B, K> {
    type Value = K::Total;
    const PARTS: usize = K::Sample::COUNT;

    fn cells(&self) -> usize {
        self.lines.count * self.binning.bins() * K::Sample::COUNT
    }

    #[inline(always)]
    unsafe fn aim(&self, item: T, position: usize, part: usize) -> (usize, K::Total) {
        let (sample, value) = K::split(item);
        // SAFETY: promised by the caller.
        let sample = unsafe { sample.part(part) };
        let bin = if const { Self::counts_bytes() } {
            sample.exact_key().bits_from(0) as usize
        } else {
            self.binning.bin(sample)
        };
        let line = if fixed(self.is_whole) != 0 { 0 } else { self.lines.line_of(position) };
        // No table has so many spots, and the optimiser may now leave out the test for `NOWHERE`.
        let first = line.wrapping_mul(self.spots()) & (usize::MAX >> 2);
        let spot = first.wrapping_add(bin.wrapping_mul(K::Sample::COUNT)).wrapping_add(part);
        (if bin == NOWHERE { NOWHERE } else { spot }, value)
    }

    #[inline(always)]
    fn cell(&self, spot: usize) -> usize {
        if const { !Self::counts_bytes() } {
            return spot;
        }
        let (byte, part) = (spot / K::Sample::COUNT, spot % K::Sample::COUNT);
        match self.binning.bin(Ordered::from_key(Key::of(byte as u64))) {
            NOWHERE => NOWHERE,
            bin => (byte / 256)
                .wrapping_mul(self.binning.bins())
                .wrapping_add(bin)
                .wrapping_mul(K::Sample::COUNT)
                .wrapping_add(part),
        }
    }

    #[inline(always)]
    fn first_spot(&self, position: usize) -> usize {
        if fixed(self.is_whole) != 0 {
            0
        } else {
            self.lines.first_from(position).wrapping_mul(self.spots())
        }
    }

    fn alike_from(&self, position: usize) -> usize {
        self.lines.run_from(position)
    }

    fn reach(&self, items: usize) -> usize {
        self.lines.reach(items).saturating_mul(self.spots())
    }
}

impl<O: Op, K: Tally<O::Item>, B: Binning<PartOf<K, O::Item>>, Q: Rank> Stage
    for Binned<O, B, Q, K>
{
    type Input = O;
    type Item = <K::Sample as Parts>::Of<K::Total>;
    type Rank = Q;
    const NAME: &'static str = "histogram";
    const HINTS: Hints = Hints::CONSTANT;

    input_is!(input);

    fn shape(&self, from: O::Rank) -> Q {
        self.axes.left::<Q, _>(from, false).with(Q::N - 1, self.binning.bins())
    }

    fn check(&self, from: O::Rank) -> Result<()> {
        self.axes.lines(from, Self::NAME).map(drop)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        let lines = self.axes.lines(input.shape, Self::NAME)?;
        let aim = ToBins::<B, K> {
            binning: self.binning,
            lines,
            is_whole: usize::from(lines.count == 1),
            tally: PhantomData,
        };
        // SAFETY: the results are the aim's cells, and the caller promises the rest.
        unsafe { K::compute(input, aim, algorithms) }
    }
}

impl<O: Op, K: Tally<O::Item>, B: Binning<PartOf<K, O::Item>>> Histogram<O, B, [usize; 1], K> {
    /// Makes one for each line along an axis. That axis is dropped, and the bins follow the others.
    pub fn axis(self, axis: impl Int) -> Histogram<O, B, Larger<Minus<O::Rank, [usize; 1]>>, K> {
        self.axes([axis])
    }

    /// The same over several axes, which are neighbours.
    pub fn axes<const N: usize>(
        self,
        axes: [impl Int; N],
    ) -> Histogram<O, B, Larger<Minus<O::Rank, [usize; N]>>, K>
    where
        [usize; N]: Rank,
    {
        const { assert!(N > 0, "a histogram needs an axis to count along") };
        let (Binned { input, binning, .. }, axes) =
            (self.0.stage(), Axes::listed::<O::Rank>(&axes));
        self.0.with(Binned { input, binning, axes, kind: PhantomData }, true)
    }
}

impl<O: Op<Item: Parts>, B: Binning<<O::Item as Parts>::Part>, Q: Rank> Histogram<O, B, Q> {
    /// Adds each item's weight in the place of 1. The bins have the type of a `sum` of the weights.
    ///
    /// # Errors
    /// If the weights do not broadcast to the shape of the items.
    pub fn weighted<W: Operand<Item: Widen<Sum: Summand>>>(
        self,
        weights: W,
    ) -> Result<Histogram<(O, W::Node), B, Q, Weigh>> {
        let (Binned { input, binning, axes, .. }, weights) =
            (self.0.stage(), Measured::new(weights.node())?);
        let shape = Measured::whole(input)?.shape;
        ensure!(
            shape::broadcasts_to(weights.shape, shape),
            "weights of shape {} do not fit items of shape {shape:?}",
            shape::Show(weights.shape.as_ref())
        );
        Ok(Staged::new(Binned { input: (input, weights.op), binning, axes, kind: PhantomData }))
    }
}

fn of_all<O: Op<Item: Parts>, B: Binning<<O::Item as Parts>::Part>>(
    input: O,
    binning: B,
) -> Result<Histogram<O, B>> {
    Measured::whole(input)?;
    Ok(Staged::new(Binned { input, binning, axes: Axes::all::<O::Rank>(), kind: PhantomData }))
}

fn check_bins(bins: usize) -> Result<()> {
    ensure!(
        (1..=u32::MAX as usize).contains(&bins),
        "a histogram has from 1 to 2^32 - 1 bins, not {bins}"
    );
    Ok(())
}

/// Counts the items in each of some even bins. A bin holds its lower edge, and the last holds both. NaN and
/// items outside the range are left out.
///
/// ```
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 3], vec![0.0f32, 1., 4., 2., 3., 9.])?;
/// assert_eq!(matx::histogram(&x, 2, 0.0..=4.0)?.to_vec()?, [2, 3]);
/// assert_eq!(matx::histogram(&x, 2, 0.0..=4.0)?.axis(1).to_vec()?, [2, 1, 0, 2]); // of each row
/// assert_eq!(matx::histogram(&x, 2, 0.0..=4.0)?.weighted(&x)?.to_vec()?, [1.0, 9.0]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there are no bins, or the range has no width or is not finite.
pub fn histogram<X: Operand<Item: Parts + PartialOrd>>(
    x: X,
    bins: usize,
    range: RangeInclusive<impl Ordered>,
) -> Result<Histogram<X::Node, Even>> {
    check_bins(bins)?;
    of_all(
        x.node(),
        Even::new::<<X::Item as Parts>::Part>(
            bins,
            [range.start().to_double(), range.end().to_double()],
        )?,
    )
}

/// [`histogram`], with the bins between these edges.
///
/// ```
/// use matx::prelude::*;
///
/// let (x, edges) = (Tensor::from_vec([4], vec![1, 5, 50, 100])?, Tensor::from_vec([3], vec![1, 10, 100])?);
/// assert_eq!(matx::histogram_with_edges(&x, &edges)?.to_vec()?, [2, 2]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// If the edges decrease or hold NaN, the run fails, with that value and the line of this call.
///
/// # Errors
/// If there are fewer than two edges.
#[track_caller]
pub fn histogram_with_edges<T: Parts + PartialOrd, X: Operand<Item = T>>(
    x: X,
    edges: impl Operand<Item = T::Part, Shape = [usize; 1]>,
) -> Result<Histogram<impl Op<Item = T::Of<usize>, Rank = X::Shape>, Numbered<false>>> {
    let (edges, [len]) = sized(edges)?;
    ensure!(len >= 2, "a histogram needs at least 2 edges, not {len}");
    let bins = len - 1;
    check_bins(bins)?;
    let found = lookup(
        "bin",
        ascending(edges, len),
        x.node(),
        #[inline(always)]
        move |edges, item: T| {
            T::Of::<usize>::from_parts(|k| {
                // SAFETY: both have the same count.
                let value = unsafe { item.part(k) };
                let is_last = value.tied_key() == edges.eval([bins]).tied_key();
                count_before(edges, value, Side::Right).wrapping_sub(1).wrapping_sub(is_last.into())
            })
        },
    );
    of_all(found.0, Numbered { bins, caller: None })
}

/// Counts how often each integer from 0 to `bins - 1` occurs. See [`histogram`] for weights and axes.
///
/// ```
/// use matx::prelude::*;
///
/// let pixels = Tensor::from_vec([2], vec![[0u8, 2], [1, 2]])?;
/// assert_eq!(matx::bincount(&pixels, 3)?.to_vec()?, [[1, 0], [1, 0], [0, 2]]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// Any other item makes the run fail, with its value and the line of this call.
///
/// # Errors
/// If there are no bins.
#[track_caller]
pub fn bincount<X: Operand<Item: Parts<Part: Position> + PartialOrd>>(
    x: X,
    bins: usize,
) -> Result<Histogram<X::Node, Numbered<true>>> {
    check_bins(bins)?;
    of_all(x.node(), Numbered { bins, caller: fault::caller() })
}
