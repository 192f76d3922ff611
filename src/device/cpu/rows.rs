//! Cutting a range of positions into what vector code can take, and the rest.

use std::ops::Range;

use matx_core::engine::HOST_RUN;
use matx_core::{Rank, shape};

/// Covers the positions in `part`, in order, with calls of `step(start, len, whole)`. If `whole`,
/// the elements are whole runs of one row.
pub(crate) fn rows<R: Rank>(shape: R, part: Range<usize>, step: &mut dyn FnMut(R, usize, bool)) {
    let last = R::N - 1;
    let (mut index, mut left) = (shape::unravel(part.start, shape), part.len());
    while left > 0 {
        let (start, end) = (index[last], shape[last].min(index[last] + left));
        let first_run = start.next_multiple_of(HOST_RUN).min(end);
        let tail = end - (end - first_run) % HOST_RUN;
        for (from, to, whole) in
            [(start, first_run, false), (first_run, tail, true), (tail, end, false)]
        {
            if from < to {
                step(index.with(last, from), to - from, whole);
            }
        }
        left -= end - start;
        index = shape::next_index(index.with(last, end - 1), shape);
    }
}
