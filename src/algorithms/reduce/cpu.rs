//! Reductions on the CPU. Items are combined in a tree that depends only on the shape, so sums are
//! accurate, and the same on any number of threads.

use std::hint::black_box;
use std::ops::Range;

use matx_core::engine::Partition;
use matx_core::reducers::{Batch, Reducer, write_result};
use matx_core::{Op, Rank, shape};

use crate::device::cpu::panic::catch;
use crate::device::cpu::reader::Reader;
use crate::device::cpu::scope::Scope;
use crate::device::cpu::{threads, vectors};
use crate::error::Result;

/// The partial results that take turns with an output's items, so that the loop is vectorised.
pub(crate) const LANES: usize = 32;

/// An input as outputs by items, and the order in which to read it.
pub(crate) struct Table<'a, T, R> {
    reader: &'a dyn Reader<T, R>,
    kept: R,
    reduced: R,
    pub outputs: usize,
    pub items: usize,
    /// Whether an output's items are read together, rather than an item of many outputs.
    pub along: bool,
    /// The outputs that are worked on together.
    pub strip: usize,
    /// The least work worth another thread.
    pub grain: usize,
}

impl<'a, T, R: Rank> Table<'a, T, R> {
    /// # Safety
    /// The input's views are on the host.
    pub unsafe fn new<O: Op<Item = T, Rank = R>>(input: &'a Partition<O>) -> Self {
        let (outputs, items) = (input.outputs(), input.items());
        let along = items >= LANES && (input.is_along() || outputs < LANES);
        let strip = if along && input.is_along() { (4096 / items).max(1) } else { 2048 };
        let (kept, reduced, grain) = (input.kept, input.reduced, threads::grain(O::HINTS.computed));
        Table { reader: &input.source, kept, reduced, outputs, items, along, strip, grain }
    }

    /// Reads some items of one output.
    pub fn read_along(&self, output: usize, items: Range<usize>, into: &mut Vec<T>) {
        assert!(output < self.outputs && items.end <= self.items);
        // SAFETY: a kept index and a reduced one make an index of the input.
        unsafe { self.reader.read(shape::unravel(output, self.kept), self.reduced, items, into) }
    }

    /// Reads one item of some outputs.
    pub fn read_across(&self, outputs: Range<usize>, item: usize, into: &mut Vec<T>) {
        assert!(outputs.end <= self.outputs && item < self.items);
        // SAFETY: as above.
        unsafe { self.reader.read(shape::unravel(item, self.reduced), self.kept, outputs, into) }
    }

    /// Calls `work` on each strip of outputs.
    pub fn strips(&self, work: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
        let grain = (self.grain / (self.strip * self.items).max(1)).max(1);
        threads::try_split(self.outputs.div_ceil(self.strip), grain, &|mut strips| {
            strips.try_for_each(|k| work(k * self.strip..self.outputs.min((k + 1) * self.strip)))
        })
    }
}

/// Cuts a range in two at a multiple of `unit`, unless it is no longer than that.
pub(crate) fn halves(range: &Range<usize>, unit: usize) -> Option<[Range<usize>; 2]> {
    let middle = range.start + (range.len() / 2).next_multiple_of(unit);
    (range.len() > unit).then_some([range.start..middle, middle..range.end])
}

/// Writes the results to `address`: all of them, or on this thread only `some`.
///
/// # Safety
/// The input is prepared, and its views are on the host. Packed results at `address` have room for
/// those outputs, and nothing else uses that.
pub(crate) unsafe fn reduce<O: Op, F: Reducer<O::Item>>(
    input: &Partition<O>,
    reducer: F,
    address: usize,
    some: Option<Range<usize>>,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe { write_all(&Table::new(input), reducer, address, some) }
}

/// # Safety
/// As for [`reduce`].
unsafe fn write_all<T: Copy, R: Rank, F: Reducer<T>>(
    table: &Table<T, R>,
    reducer: F,
    address: usize,
    some: Option<Range<usize>>,
) -> Result<()> {
    let strip = |outputs: Range<usize>| {
        let totals = tree(table, reducer, &outputs, 0..table.items, &mut Vec::new())?;
        for (k, total) in outputs.zip(totals) {
            // SAFETY: each output belongs to one strip.
            unsafe { write_result(&reducer, total, table.items, (address, k)) };
        }
        Ok(())
    };
    some.map_or_else(|| table.strips(&strip), strip)
}

fn tree<T: Copy, R: Rank, F: Reducer<T>>(
    table: &Table<T, R>,
    reducer: F,
    outputs: &Range<usize>,
    items: Range<usize>,
    buffer: &mut Vec<T>,
) -> Result<Vec<F::Partial>> {
    let Some([left, right]) = halves(&items, if table.along { 64 * LANES } else { 64 }) else {
        return Ok(leaf(table, reducer, outputs, items, buffer));
    };
    let half = |items, buffer: &mut Vec<T>| tree(table, reducer, outputs, items, buffer);
    let (left, right) = if outputs.len() * items.len() >= 4 * table.grain {
        let scope = Scope::current();
        let apart = |items| catch(scope, || half(items, &mut Vec::new()))?;
        threads::on_pool(|| Ok(rayon::join(|| apart(left), || apart(right))))?
    } else {
        (half(left, buffer), half(right, buffer))
    };
    Ok(left?.into_iter().zip(right?).map(|(a, b)| reducer.combine(a, b)).collect())
}

fn leaf<T: Copy, R: Rank, F: Reducer<T>>(
    table: &Table<T, R>,
    reducer: F,
    outputs: &Range<usize>,
    items: Range<usize>,
    buffer: &mut Vec<T>,
) -> Vec<F::Partial> {
    let mut totals = vec![reducer.identity(); outputs.len()];
    if items.is_empty() {
        return totals;
    }
    vectors::widest(
        &mut totals[..],
        #[inline(always)]
        |totals| {
            if table.along {
                for (total, output) in totals.iter_mut().zip(outputs.clone()) {
                    table.read_along(output, items.clone(), buffer);
                    *total = reducer.of_batch(&Stretch(buffer, items.start), |item| item);
                }
                return;
            }
            table.read_across(outputs.clone(), items.start, buffer);
            for (total, &value) in totals.iter_mut().zip(&*buffer) {
                *total = reducer.lift(value, items.start);
            }
            let mut rows =
                Across { table, reducer, outputs, first: items.start, next: items.start + 1 };
            // A vector of large partial results takes longer to load and store than to update.
            if const { size_of::<F::Partial>() > 8 } {
                rows.append(totals, items.end, &mut [const { Vec::new() }; 8]);
            }
            rows.append(totals, items.end, std::array::from_mut(buffer));
        },
    );
    totals
}

/// Some outputs, which have taken their items from `first` up to `next`.
struct Across<'a, T, R, F> {
    table: &'a Table<'a, T, R>,
    reducer: F,
    outputs: &'a Range<usize>,
    first: usize,
    next: usize,
}

impl<T: Copy, R: Rank, F: Reducer<T>> Across<'_, T, R, F> {
    /// Has them take `N` items at a time, while there are so many before `end`.
    #[inline(always)]
    fn append<const N: usize>(
        &mut self,
        totals: &mut [F::Partial],
        end: usize,
        buffers: &mut [Vec<T>; N],
    ) {
        while self.next + N <= end {
            for (buffer, item) in buffers.iter_mut().zip(self.next..) {
                self.table.read_across(self.outputs.clone(), item, buffer);
            }
            let rows = buffers.each_ref().map(|buffer| &buffer[..totals.len()]);
            for (k, total) in totals.iter_mut().enumerate() {
                let mut all = *total;
                for (row, item) in rows.iter().zip(self.next..) {
                    // SAFETY: each row is as long as the totals.
                    all = self.reducer.append(
                        (all, item.wrapping_sub(self.first)),
                        unsafe { *row.get_unchecked(k) },
                        item,
                    );
                }
                *total = all;
            }
            self.next += N;
        }
    }
}

/// Some items of one output, and the position of the first.
pub(crate) struct Stretch<'a, T>(pub &'a [T], pub usize);

impl<T: Copy> Batch for Stretch<'_, T> {
    type Item = T;

    #[inline(always)]
    fn items(&self) -> &[T] {
        self.0
    }

    #[inline(always)]
    fn reduce<U: Copy, F: Reducer<U>>(&self, reducer: F, part: impl Fn(T) -> U) -> F::Partial {
        // Picking a field out of each item is vectorised only in a long loop.
        if const { size_of::<U>() < size_of::<T>() } {
            let mut parts = Vec::with_capacity(self.0.len());
            for (slot, &item) in parts.spare_capacity_mut().iter_mut().zip(self.0) {
                slot.write(part(item));
            }
            // SAFETY: a slot has been written for each item.
            unsafe { parts.set_len(self.0.len()) };
            return Stretch(&parts, self.1).in_lanes(reducer, std::convert::identity);
        }
        self.in_lanes(reducer, part)
    }
}

impl<T: Copy> Stretch<'_, T> {
    #[inline(always)]
    fn in_lanes<U, F: Reducer<U>>(&self, reducer: F, part: impl Fn(T) -> U) -> F::Partial {
        let ((runs, tail), mut position) = (self.0.as_chunks::<LANES>(), self.1);
        let mut lanes = [reducer.identity(); LANES];
        let mut add = |lanes: &mut [F::Partial; LANES], values: &[T]| {
            for (k, (lane, &value)) in lanes.iter_mut().zip(values).enumerate() {
                *lane = reducer.combine(*lane, reducer.lift(part(value), position.wrapping_add(k)));
            }
            position = position.wrapping_add(LANES);
        };
        for run in runs {
            add(&mut lanes, run);
        }
        // Otherwise the steps below decide which lanes share a vector in the loop above.
        let mut lanes = black_box(lanes);
        add(&mut lanes, tail);
        for half in [16, 8, 4, 2, 1] {
            for k in 0..half {
                lanes[k] = reducer.combine(lanes[k], lanes[k + half]);
            }
        }
        lanes[0]
    }
}
