//! The pass of a stage, and the algorithm for each kind.

use std::ops::Range;

use matx_core::bins::{Aim, Summand};
use matx_core::engine::{Lines, Measured, Strided};
use matx_core::imaging::{Integrable, Pixel};
use matx_core::order::{Between, Order, Ordered};
use matx_core::reducers::Reducer;
use matx_core::stages::{Algorithms, Half, RowLengths};
use matx_core::{Element, Op, Position, Rank, views};

use super::{area, assign, bins, flood, integral, order, ragged, reduce, scan};
use crate::device::buffer::layout_of;
use crate::error::Result;
use crate::plan::{Plan, Runner};

/// A pass that is about to be queued, and where its packed results go.
pub(super) struct Pass<'p, 'a, 'run> {
    pub plan: &'p mut Plan<'a>,
    pub runner: Runner<'a, 'run>,
    pub address: usize,
    /// The bytes from one to the next along each axis, if they are those of a window or a transform, and are not packed.
    pub strides: Option<&'p [[usize; 1]]>,
    /// What a GPU zeroes if the pass panics.
    pub fills: Range<usize>,
}

impl Pass<'_, '_, '_> {
    /// Where results of this shape go.
    pub fn sink<U: Element, R: Rank>(&self, shape: R) -> Strided<U, R> {
        let mut layout = views::Layout::packed(self.address, shape, size_of::<U>());
        if let Some(strides) = self.strides {
            layout.strides = R::each(|k| strides[k]);
        }
        Strided::new(layout, self.plan.home())
    }

    /// Where the `len` results of each stage of a pair go, or 0 for one that the run does not read.
    pub fn both<A: Element, B: Element>(
        &mut self,
        Half { is_second, other: id }: Half,
        len: usize,
    ) -> Result<[usize; 2]> {
        let other = match self.plan.take_destination(id) {
            Some(address) => address,
            None if self.plan.uses(id) == 0 => 0,
            None => {
                let layout = if is_second { layout_of::<A>(len)? } else { layout_of::<B>(len)? };
                // A kernel that panics zeroes only its own stage's results.
                let place = self
                    .plan
                    .temporary(layout, false, &|| format!("{len} results of the same algorithm"))?;
                self.plan.note(id, place);
                place.address
            }
        };
        Ok(if is_second { [other, self.address] } else { [self.address, other] })
    }
}

#[cfg(not(feature = "fft"))]
impl matx_core::stages::TransformAlgorithms<crate::Error> for Pass<'_, '_, '_> {}

impl Algorithms for Pass<'_, '_, '_> {
    unsafe fn evaluate<O: Op<Item: Element>>(self, input: Measured<O>) -> Result<()> {
        let layout = views::Layout::packed(self.address, input.shape(), size_of::<O::Item>());
        let sink = Strided::new(layout, self.plan.home());
        // SAFETY: promised by the caller.
        unsafe {
            assign::compute(self.plan, self.runner, assign::Bound::new(sink, input)?, self.fills)
        }
    }

    unsafe fn reduce<Q: Rank, O: Op, F: Reducer<O::Item>>(
        self,
        input: Measured<O>,
        mask: <O::Rank as Rank>::Of<bool>,
        reducer: F,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { reduce::reduce::<Q, O, F>(self, input, mask, reducer) }
    }

    unsafe fn scan<O: Op, F: Reducer<O::Item>>(
        self,
        input: Measured<O>,
        axis: usize,
        reducer: F,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { scan::scan(self, input, axis, reducer) }
    }

    unsafe fn flood<O: Op<Item = u32>>(self, cells: Measured<O>) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { flood::flood(self, cells) }
    }

    unsafe fn integral<O: Op<Item: Integrable>>(self, image: Measured<O>) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { integral::integral(self, image) }
    }

    unsafe fn area<O: Op<Item: Pixel, Rank = [usize; 2]>>(
        self,
        image: Measured<O>,
        shape: [usize; 2],
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { area::area(self, image, shape) }
    }

    unsafe fn ragged<O: Op, S: Op<Item: Position, Rank = [usize; 1]>, F: Reducer<O::Item>>(
        self,
        values: Measured<O>,
        splits: (Measured<S>, RowLengths),
        reducer: F,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { ragged::reduce(self, values, splits, reducer) }
    }

    unsafe fn sort<O: Op<Item: Ordered>>(self, input: Measured<O>, order: Order) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { order::sort(self, input, order) }
    }

    unsafe fn argsort<O: Op<Item: Ordered>>(self, input: Measured<O>, order: Order) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { order::argsort(self, input, order) }
    }

    unsafe fn sort_by_key<K: Op<Item: Ordered>, V: Op<Item: Element>>(
        self,
        input: (Measured<K>, Measured<V>),
        order: Order,
        half: Half,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { order::sort_by_key(self, input, order, half) }
    }

    unsafe fn top<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        first: (Order, usize),
        half: Half,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { order::top(self, input, first, half) }
    }

    unsafe fn quantile<O: Op<Item: Ordered>>(
        self,
        input: Measured<O>,
        lines: Lines,
        between: Between,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { order::quantile(self, input, lines, between) }
    }

    unsafe fn count<O: Op, A: Aim<O::Item>>(self, input: Measured<O>, aim: A) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { bins::count(self, input, aim) }
    }

    unsafe fn add_up<O: Op, A: Aim<O::Item, Value: Summand>>(
        self,
        input: Measured<O>,
        aim: A,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { bins::add_up(self, input, aim) }
    }
}
