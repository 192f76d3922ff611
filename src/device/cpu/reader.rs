//! Evaluating an expression a cacheful at a time.
//!
//! Reductions, scans and searches all read through this, so their own loops are compiled once for
//! an item type rather than once for each expression.

use std::mem::MaybeUninit;
use std::ops::Range;

use matx_core::engine::{HOST_RUN, Memo, Mode, Source, Strided};
use matx_core::{Op, Rank, shape};

use super::rows::rows;
use super::vectors::{self, Run};

/// An expression on the host.
pub(crate) trait Reader<T, R>: Sync {
    /// Replaces `items` by the values at `offset + index`, for the indices of `walk` at `positions`.
    ///
    /// # Safety
    /// Each axis of `walk` is the whole of the expression's, with an offset of 0, or has length 1
    /// and an offset within it. The positions lie within `walk`, and the views are on the host.
    unsafe fn read(&self, offset: R, walk: R, positions: Range<usize>, items: &mut Vec<T>);
}

impl<O: Op, R: Rank> Reader<O::Item, R> for Source<O, R> {
    unsafe fn read(&self, offset: R, walk: R, positions: Range<usize>, items: &mut Vec<O::Item>) {
        items.clear();
        if positions.is_empty() {
            return;
        }
        items.reserve(positions.len());
        let whole_runs = const {
            match (vectors::has_runs::<O>(), O::HINTS.fits_memo()) {
                (true, true) => runs::<O, R, true>,
                (true, false) => runs::<O, R, false>,
                (false, _) => elements::<O, R>,
            }
        };
        // SAFETY: `rows` keeps whole runs within a row and on their boundaries, each slot is then written,
        // and the caller promises the rest.
        let mut step = |start: R, len: usize, is_whole: bool| unsafe {
            let read = if is_whole { whole_runs } else { elements };
            read(self, [offset, walk, start], &mut items.spare_capacity_mut()[..len]);
            items.set_len(items.len() + len);
        };
        if vectors::suits_runs(self, walk) {
            rows(walk, positions, &mut step);
        } else {
            step(shape::unravel(positions.start, walk), positions.len(), false);
        }
    }
}

/// Replaces the items of a vector by an expression's values at some row-major positions.
pub(crate) type Positions<'a, T> = &'a (dyn Fn(Range<usize>, &mut Vec<T>) + Sync);

/// The [`Positions`] of `source`.
///
/// # Safety
/// It is prepared, and its views are on the host.
pub(crate) unsafe fn positions<O: Op, R: Rank>(
    source: &Source<O, R>,
) -> impl Fn(Range<usize>, &mut Vec<O::Item>) + Sync {
    let len = source.shape.as_ref().iter().product();
    move |positions, items| {
        assert!(positions.end <= len);
        // SAFETY: the positions lie within the whole shape.
        unsafe { source.read(R::ZERO, source.shape, positions, items) }
    }
}

/// Fills `slots` with the values at `offset + index`, for the indices of `walk` from `start` on.
///
/// # Safety
/// As for [`Reader::read`]. The expression suits runs, and these are whole ones of one row.
unsafe fn runs<O: Op, R: Rank, const SHARES: bool>(
    source: &Source<O, R>,
    [offset, _, start]: [R; 3],
    slots: &mut [MaybeUninit<O::Item>],
) {
    vectors::widest(
        slots,
        #[inline(always)]
        move |slots| {
            let (source, last) = (*source, R::N.wrapping_sub(1));
            let (mut index, mut memo) = (R::from_fn(|k| start[k] | offset[k]), Memo::default());
            for run in slots.as_chunks_mut::<HOST_RUN>().0 {
                let cursor = vectors::run_at::<O, _, SHARES>(index).with_memo(&mut memo);
                // SAFETY: promised by the caller.
                let values = unsafe { source.lanes(cursor) };
                Run::<SHARES>::each(
                    #[inline(always)]
                    |lane| _ = run[lane].write(values(lane)),
                );
                index = index.with(last, index.on(last).wrapping_add(HOST_RUN));
            }
        },
    );
}

/// The same, one at a time.
///
/// # Safety
/// As for [`Reader::read`].
unsafe fn elements<O: Op, R: Rank>(
    source: &Source<O, R>,
    [offset, walk, start]: [R; 3],
    slots: &mut [MaybeUninit<O::Item>],
) {
    vectors::fused(
        slots,
        #[inline(always)]
        move |slots| {
            let (source, mut index) = (*source, start);
            for slot in slots {
                // SAFETY: promised by the caller.
                slot.write(unsafe { source.get(R::from_fn(|k| index[k] | offset[k])) });
                index = shape::next_index(index, walk);
            }
        },
    );
}

/// An expression on the host that is read by rows. Those of a view are not copied.
pub(crate) struct RowReader<'a, T, R: Rank> {
    reader: &'a dyn Reader<T, R>,
    /// Where its values are, if it is a view.
    memory: Option<Strided<T, R>>,
    pub shape: R,
}

impl<'a, T: Copy, R: Rank> RowReader<'a, T, R> {
    /// `source` is prepared, and has no axes merged.
    pub fn new<O: Op<Item = T, Rank = R>>(source: &'a Source<O, R>) -> Self {
        RowReader { reader: source, memory: source.memory(), shape: source.shape }
    }

    /// Whether it is memory with packed rows.
    pub fn is_packed(&self) -> bool {
        self.memory.is_some_and(|memory| memory.layout.strides[R::N - 1] == [size_of::<T>()])
    }

    /// Where an element is, if it is memory.
    pub fn address(&self, index: R) -> *const T {
        std::ptr::with_exposed_provenance(
            self.memory.map_or(0, |memory| memory.layout.locate(index)[0]),
        )
    }

    /// How far the next row is from one that [`row`](Self::row) gives, if that is not a copy.
    pub fn pitch_bytes(&self) -> usize {
        self.memory
            .zip(R::N.checked_sub(2))
            .map_or(0, |(memory, rows)| memory.layout.strides[rows][0])
    }

    /// Some columns of the row that starts at `index`.
    ///
    /// # Safety
    /// They are within the shape.
    pub unsafe fn row<'b>(
        &'b self,
        index: R,
        columns: Range<usize>,
        buffer: &'b mut Vec<T>,
    ) -> &'b [T] {
        let last = R::N - 1;
        // SAFETY: promised by the caller.
        unsafe {
            match self.is_packed() {
                _ if columns.is_empty() => &[],
                true => std::slice::from_raw_parts(
                    self.address(index.with(last, columns.start)),
                    columns.len(),
                ),
                false => {
                    let walk = R::from_fn(|k| if k == last { self.shape[k] } else { 1 });
                    self.reader.read(index, walk, columns, buffer);
                    buffer
                }
            }
        }
    }
}
