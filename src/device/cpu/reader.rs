//! Evaluating an expression a cacheful at a time.
//!
//! Reductions, scans and searches all read through this, so their own loops are compiled once for
//! an item type rather than once for each expression.

use std::ops::Range;

use matx_core::engine::{Memo, Mode, Source};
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
        items.reserve(positions.len());
        let shifted = move |index: R| R::from_fn(|k| index[k] | offset[k]);
        let mut step = |start: R, len: usize, whole: bool| {
            let slots = &mut items.spare_capacity_mut()[..len];
            if const { vectors::has_runs::<O>() } && whole {
                vectors::widest(
                    slots,
                    #[inline(always)]
                    move |slots| {
                        let (source, last) = (*self, R::N.wrapping_sub(1));
                        let (mut index, mut memo) = (shifted(start), Memo::default());
                        for run in slots.as_chunks_mut::<{ Run::PACKET }>().0 {
                            // SAFETY: the expression suits runs, and `rows` keeps runs within a row and on their boundaries.
                            let values = unsafe {
                                source.lanes::<Run>(
                                    vectors::run_at::<O, _>(index).with_memo(&mut memo),
                                )
                            };
                            Run::each(
                                #[inline(always)]
                                |lane| _ = run[lane].write(values(lane)),
                            );
                            index = index.with(last, index.on(last).wrapping_add(Run::PACKET));
                        }
                    },
                );
            } else {
                vectors::fused(
                    slots,
                    #[inline(always)]
                    move |slots| {
                        let (source, mut index) = (*self, start);
                        for slot in slots {
                            // SAFETY: promised by the caller.
                            slot.write(unsafe { source.get(shifted(index)) });
                            index = shape::next_index(index, walk);
                        }
                    },
                );
            }
            // SAFETY: these slots have been written.
            unsafe { items.set_len(items.len() + len) };
        };
        if vectors::suits_runs(self, walk) {
            rows(walk, positions, &mut step);
        } else if !positions.is_empty() {
            step(shape::unravel(positions.start, walk), positions.len(), false);
        }
    }
}
