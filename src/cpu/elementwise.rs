//! Assignments on the CPU.

use matx_core::engine::{Assignment, Cursor, Mode, Single, Sink};
use matx_core::{Op, Rank, shape};

use super::rows::rows;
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
                    index = shape::next_index(index, shape);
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
            true => rows(shape, part, &mut |start, len, whole| match whole {
 true => runs(start, len / Run::PACKET),
 false => singles(start, len),
}),
            false => singles(shape::unravel(part.start, shape), part.len()),
        }
    })
}

