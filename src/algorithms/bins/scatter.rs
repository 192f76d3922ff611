//! Updating the elements that some indices name.

use std::marker::PhantomData;

use matx_core::bins::{
    Aim, Along, Anywhere, Extreme, Locator, NOWHERE, Narrow, Parts, Slots, Summand, Table,
};
use matx_core::engine::{Flat, Homes, Measured, Strided, Unravel, describe};
use matx_core::nodes::Scalar;
use matx_core::shape::Int;
use matx_core::{Element, IntoOp, Op, Rank};

use super::ways::{Last, Merged, Way};
use super::{Input, collected};
use crate::algorithms::assign::Destination;
use crate::algorithms::stages::prepare;
use crate::device::Device;
use crate::device::failure::{self, Part, host};
use crate::error::Result;
use crate::plan::{Capacity, Listing, Plan, Runner};

/// Writes to the elements of a tensor or a mutable view that some indices name, and leaves the others.
///
/// An index is an integer, for a row-major position, or an array or a tuple of coordinates. Negative ones count
/// from the end. Indices and values broadcast together. The same input always gives the same bits, on any device.
///
/// ```
/// use matx::prelude::*;
///
/// let (labels, values) = (Tensor::from_vec([3], vec![1, 1, 0])?, Tensor::from_vec([3], vec![5.0f32, 7., 9.])?);
/// let mut sums = Tensor::zeros([2])?;
/// sums.scatter_add(&labels, &values).run()?;
/// assert_eq!(sums.to_vec()?, [9., 12.]);
///
/// let mut grid = Tensor::zeros([2, 2])?;
/// grid.scatter((&labels, 1), &values).mask(values.lt(8.0)).run()?; // by coordinates
/// assert_eq!(grid.to_vec()?, [0., 0., 0., 7.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// An index out of bounds makes the run fail, with the index and the line of the call.
pub trait Scatter<T: Element, R: Rank>: Destination<Sink = Strided<T, R>> + Sized {
    /// Sets each element to its value. Of several, the last in row-major order wins.
    #[track_caller]
    fn scatter<X, I: IntoOp<X>, V: IntoOp<T>>(
        &mut self,
        indices: I,
        values: V,
    ) -> Scattering<'_, T, R, (I::Op, V::Op, Scalar<bool>), Anywhere<R>, Last> {
        Scattering::new(self, indices.into_op(), values.into_op())
    }

    /// Adds its values to each element. Integers wrap. Floats are added in more than their own precision, and
    /// rounded once.
    #[track_caller]
    fn scatter_add<X, I: IntoOp<X>, V: IntoOp<T>>(
        &mut self,
        indices: I,
        values: V,
    ) -> Scattering<
        '_,
        T,
        R,
        (I::Op, V::Op, Scalar<bool>),
        Anywhere<R>,
        Merged<<T::Part as Summand>::Adder>,
    >
    where
        T: Parts<Part: Summand>,
    {
        Scattering::new(self, indices.into_op(), values.into_op())
    }

    /// Sets each element to the least of itself and its values, or NaN if one is.
    #[track_caller]
    fn scatter_min<X, I: IntoOp<X>, V: IntoOp<T>>(
        &mut self,
        indices: I,
        values: V,
    ) -> Scattering<'_, T, R, (I::Op, V::Op, Scalar<bool>), Anywhere<R>, Merged<Extreme<false>>>
    where
        T: Parts<Part: Narrow> + PartialOrd,
    {
        Scattering::new(self, indices.into_op(), values.into_op())
    }

    /// Sets each element to the greatest of itself and its values, or NaN if one is.
    #[track_caller]
    fn scatter_max<X, I: IntoOp<X>, V: IntoOp<T>>(
        &mut self,
        indices: I,
        values: V,
    ) -> Scattering<'_, T, R, (I::Op, V::Op, Scalar<bool>), Anywhere<R>, Merged<Extreme<true>>>
    where
        T: Parts<Part: Narrow> + PartialOrd,
    {
        Scattering::new(self, indices.into_op(), values.into_op())
    }
}

impl<T: Element, R: Rank, D: Destination<Sink = Strided<T, R>>> Scatter<T, R> for D {}

/// A [scatter](Scatter) and its destination. Nothing happens until [`run`](Scattering::run).
#[must_use = "a scatter does nothing until `.run()`"]
pub struct Scattering<'a, T, R: Rank, O, L, W> {
    device: &'a Device,
    /// Exclusively borrowed for `'a`.
    sink: Strided<T, R>,
    /// The indices, the values and the mask.
    input: O,
    locator: L,
    way: PhantomData<W>,
}

impl<'a, T: Element, R: Rank, I, V, W> Scattering<'a, T, R, (I, V, Scalar<bool>), Anywhere<R>, W> {
    #[track_caller]
    fn new(
        destination: &'a mut impl Destination<Sink = Strided<T, R>>,
        indices: I,
        values: V,
    ) -> Self {
        // SAFETY: this holds the borrow, and only the thread that writes an element reads it.
        let (sink, _, device) = unsafe { destination.parts() };
        Scattering {
            device,
            sink,
            input: (indices, values, true.into_op()),
            locator: Anywhere::new(sink.layout.shape),
            way: PhantomData,
        }
    }
}

impl<'a, T, R: Rank, I, V, L, W> Scattering<'a, T, R, (I, V, Scalar<bool>), L, W> {
    /// Leaves out the items at which `mask`, which broadcasts too, is false. Their indices may be anything.
    pub fn mask<M: IntoOp<bool>>(self, mask: M) -> Scattering<'a, T, R, (I, V, M::Op), L, W> {
        let Scattering { device, sink, input: (indices, values, _), locator, way } = self;
        Scattering { device, sink, input: (indices, values, mask.into_op()), locator, way }
    }
}

impl<'a, T, R: Rank, O, W> Scattering<'a, T, R, O, Anywhere<R>, W> {
    /// Takes each index as a place along one axis. On the others, an item keeps its own place. The indices have the
    /// rank of the destination.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let points = Tensor::from_vec([3, 2], vec![1, 2, 3, 4, 5, 6])?;
    /// let (labels, mut sums) = (Tensor::from_vec([3], vec![1, 0, 1])?, Tensor::zeros([2, 2])?);
    /// sums.scatter_add(labels.unsqueeze(1)?, &points).axis(0).run()?; // whole rows
    /// assert_eq!(sums.to_vec()?, [3, 4, 6, 8]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    pub fn axis(self, axis: impl Int) -> Scattering<'a, T, R, O, Along<R>, W> {
        let Scattering { device, sink, input, locator, way } = self;
        Scattering { device, sink, input, locator: locator.along(axis), way }
    }
}

impl<
    T: Element,
    R: Rank,
    I: Op,
    V: Op<Item = T>,
    M: Op<Item = bool>,
    L: Locator<I::Item>,
    W: Way<T>,
> Scattering<'_, T, R, (I, V, M), L, W>
{
    /// Does the scatter. On a GPU it queues the kernels and returns.
    ///
    /// # Errors
    /// As for [`Assign::run`](crate::Assign::run). A bad index is like a panic.
    pub fn run(self) -> Result<()> {
        self.run_by(Plan::new(self.device, None))
    }

    /// What [`run`](Self::run) would do. See [`Assign::describe`](crate::Assign::describe).
    ///
    /// # Errors
    /// As for that.
    pub fn describe(&self) -> Result<String> {
        let listing = Listing::new(Capacity::of(self.device));
        self.run_by(Plan::new(self.device, Some(&listing)))?;
        Ok(listing.after(&describe(&self.input), self.sink.layout.shape.as_ref(), self.device))
    }

    /// Unless the plan is for a listing, `self` is then dropped.
    fn run_by(&self, mut plan: Plan<'_>) -> Result<()> {
        let (input, mut locator, sink) = (Measured::new(self.input)?, self.locator, self.sink);
        let (mut flat, reads) = Flat::bind(input, locator.fit(I::Rank::N, input.shape())?)?;
        let (homes, elements) = (
            reads.homes.and(Homes::One(host::readable(sink).home)),
            sink.layout.shape.as_ref().iter().product(),
        );
        let items = flat.len;
        if items == 0 {
            return plan.check_holds(homes);
        }
        plan.survey(&input);
        let writes = || {
            failure::Parts::from_iter(
                (elements > 0).then(|| Part::new(sink.key, &sink.layout, size_of::<T>())),
            )
        };
        // SAFETY: the device holds the views and the destination, and the table has a slot for each of its elements
        // that is named. Only the last kernel writes it, so it keeps a failure that it had.
        plan.write(&writes, homes, |plan, runner| unsafe {
            prepare(plan, &mut flat.source)?;
            let mut slots = Slots::new(items, elements);
            let sizes = [slots.count.saturating_mul(W::PARTS), items];
            let table = collected(
                plan,
                (W::NAME, W::CELL_BYTES, slots.claim_bytes()),
                sizes,
                &mut |runner, table, claims| {
                    slots.claims = claims;
                    W::collect(
                        &Input(runner, flat),
                        ToElements::<L, T, W> { locator, slots, way: PhantomData },
                        table,
                    )
                },
            )?;
            finish(runner, (table, slots), sink, W::finisher(move |position| flat.get(position).1))
        })
    }
}

/// # Safety
/// The table has been collected, with these slots for the elements of the sink, which nothing else uses.
unsafe fn finish<T: Element, R: Rank>(
    runner: Runner<'_, '_>,
    (table, slots): (Table, Slots),
    sink: Strided<T, R>,
    update: impl Fn(&Table, usize, *mut T) + Sync,
) -> Result<()> {
    let unravel = Unravel::new(sink.layout.shape);
    // SAFETY: no two slots have one element, and the caller promises the rest.
    unsafe {
        let work = move |slot| {
            if let Some(element) = slots.element(slot) {
                update(&table, slot, sink.element(unravel.index(element)));
            }
        };
        runner.each(("updating", slots.count), work, 0..0)
    }
}

/// Sends each part of a value to the slot of its element.
struct ToElements<L, T, W> {
    locator: L,
    slots: Slots,
    way: PhantomData<fn(T, W)>,
}

impl<L: Copy, T, W> Clone for ToElements<L, T, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Copy, T, W> Copy for ToElements<L, T, W> {}

// SAFETY: a locator that has been fitted names an element, and that has a slot.
unsafe impl<I, L: Locator<I>, T, W: Way<T>> Aim<(I, T, bool)> for ToElements<L, T, W> {
    type Value = W::Value;
    const PARTS: usize = W::PARTS;

    fn cells(&self) -> usize {
        self.slots.count * W::PARTS
    }

    fn alike_from(&self, position: usize) -> usize {
        self.locator.alike_from(position)
    }

    #[inline(always)]
    unsafe fn aim(
        &self,
        (index, value, counts): (I, T, bool),
        position: usize,
        part: usize,
    ) -> (usize, W::Value) {
        // SAFETY: the claims are this scatter's, and the caller promises the rest.
        unsafe {
            let cell = || {
                self.slots
                    .of(self.locator.locate(index, position))
                    .wrapping_mul(W::PARTS)
                    .wrapping_add(part)
            };
            (if counts { cell() } else { NOWHERE }, W::part(value, part))
        }
    }

    #[inline(always)]
    unsafe fn value(
        &self,
        (_, value, counts): (I, T, bool),
        _: usize,
        part: usize,
    ) -> Option<W::Value> {
        // SAFETY: promised by the caller.
        counts.then_some(unsafe { W::part(value, part) })
    }
}
