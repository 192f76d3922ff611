//! Assignments on the CPU.

use std::ops::Range;

use matx_core::engine::{Assignment, Cursor, Mode, Single, Sink};
use matx_core::{Op, Rank, shape};

use super::threads;
use super::vectors::{self, Run};
use crate::Result;

fn uses_runs<D: Sink, O: Op<Item = D::Item>>(assignment: &Assignment<D, O>) -> bool {
    vectors::suits_runs(O::LOADED_BYTES + size_of::<D::Item>())
        && assignment.shape().as_ref().last().is_some_and(|&width| width >= Run::PACKET)
}

pub(crate) fn describe<D: Sink, O: Op<Item = D::Item>>(assignment: &Assignment<D, O>) -> String {
    match uses_runs(assignment) {
        true => format!("{} loop, {} elements a step", vectors::name(), Run::PACKET),
        false => "scalar loop".into(),
    }
}

/// Runs an assignment whose shape is not empty.
///
/// # Safety
/// Its views are on the host, and nothing else uses its destination.
pub(crate) unsafe fn assign<D: Sink, O: Op<Item = D::Item>>(
    assignment: &Assignment<D, O>,
) -> Result<()> {
    let shape = assignment.shape();
    let singles = |start: D::Rank, len: usize| {
        vectors::fused(
            #[inline(always)]
            move || {
                let (assignment, mut index) = (*assignment, start);
                for _ in 0..len {
                    // SAFETY: `split` gives each position of the shape to one thread.
                    unsafe { assignment.compute::<Single>(Cursor::at(index)) };
                    advance(&mut index, shape);
                }
            },
        );
    };
    let runs = |start: D::Rank, count: usize| {
        vectors::widest(
            #[inline(always)]
            move || {
                // A local copy cannot be overwritten by the stores, so its fields stay in registers.
                let (assignment, last) = (*assignment, D::Rank::N.wrapping_sub(1));
                for run in 0..count {
                    let index = start.with(last, start.on(last) + run * Run::PACKET);
                    // SAFETY: as above, and `rows` keeps runs within a row and on their boundaries.
                    unsafe { assignment.compute::<Run>(Cursor::at(index)) };
                }
            },
        );
    };
    let by_runs = uses_runs(assignment);
    threads::split(shape.as_ref().iter().product(), threads::grain(O::COMPUTED), &|part| {
        match by_runs {
            true => rows(shape, part, &singles, &runs),
            false => singles(shape::unravel(part.start, shape), part.len()),
        }
    })
}

/// Moves to the next index in row-major order.
#[inline(always)]
pub(super) fn advance<R: Rank>(index: &mut R, shape: R) {
    for k in (0..R::N).rev() {
        index[k] += 1;
        if index[k] < shape[k] {
            return;
        }
        index[k] = 0;
    }
}

/// Covers the positions in `part` with whole runs, and with single elements at the ends of rows.
fn rows<R: Rank>(
    shape: R,
    part: Range<usize>,
    singles: &dyn Fn(R, usize),
    runs: &dyn Fn(R, usize),
) {
    let last = R::N - 1;
    let (mut index, mut left) = (shape::unravel(part.start, shape), part.len());
    while left > 0 {
        let (start, end) = (index[last], shape[last].min(index[last] + left));
        let first_run = start.next_multiple_of(Run::PACKET).min(end);
        let count = (end - first_run) / Run::PACKET;
        let tail = first_run + count * Run::PACKET;
        for (from, len, step) in [
            (start, first_run - start, singles),
            (first_run, count, runs),
            (tail, end - tail, singles),
        ] {
            if len > 0 {
                step(index.with(last, from), len);
            }
        }
        left -= end - start;
        index[last] = end - 1;
        advance(&mut index, shape);
    }
}
