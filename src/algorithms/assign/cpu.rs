//! Assignments on the CPU.

use std::ops::Range;

use matx_core::engine::{Assignment, HOST_RUN, Memo, Reads, Sink};
use matx_core::{Op, Rank, shape};

use crate::algorithms::stages::Pointer;
use crate::device::cpu::rows::rows;
use crate::device::cpu::threads;
use crate::device::cpu::vectors;
use crate::error::Result;

fn uses_runs<D: Sink, O: Op<Item = D::Item>>(assignment: &Assignment<D, O>) -> bool {
    vectors::suits_runs(&assignment.source, assignment.shape())
}

pub(crate) fn describe<D: Sink, O: Op<Item = D::Item>>(assignment: &Assignment<D, O>) -> String {
    let walked = assignment.shape();
    match uses_runs(assignment) {
        true => {
            format!("{} loop, {} elements a step, walked as {walked:?}", vectors::name(), HOST_RUN)
        }
        false => format!("scalar loop, walked as {walked:?}"),
    }
}

/// Runs an assignment whose shape is not empty.
///
/// # Safety
/// It is prepared, its views are on the host, and nothing else uses its destination.
pub(crate) unsafe fn assign<D: Sink, O: Op<Item = D::Item>>(
    assignment: &Assignment<D, O>,
    reads: Reads,
) -> Result<()> {
    // A transposed or gathered read finds its neighbours from the row above still in the cache.
    let tile =
        if reads.transposed { Some([64, 64]) } else { O::HINTS.computed.then_some([64, 512]) };
    let grain = threads::grain(O::HINTS.computed || !vectors::has_runs::<O>());
    // SAFETY: `walk` gives each position of the shape to one thread, and the caller promises the rest.
    walk(assignment.shape(), tile, grain, &|part| unsafe { assign_part(assignment, part) })
}

/// Computes the elements at some positions, on this thread.
///
/// # Safety
/// As for [`assign`], of those elements, which lie within the shape.
pub(crate) unsafe fn assign_part<D: Sink, O: Op<Item = D::Item>>(
    assignment: &Assignment<D, O>,
    part: Range<usize>,
) {
    let shape = assignment.shape();
    let whole_runs = const {
        match (vectors::has_runs::<O>(), O::HINTS.fits_memo()) {
            (true, true) => runs::<D, O, true>,
            (true, false) => runs::<D, O, false>,
            (false, _) => elements::<D, O>,
        }
    };
    // SAFETY: `rows` keeps whole runs within a row and on their boundaries, and the caller promises the rest.
    let mut step = |start: D::Rank, len: usize, is_whole: bool| unsafe {
        if is_whole { whole_runs(assignment, start, len) } else { elements(assignment, start, len) }
    };
    match uses_runs(assignment) {
        true => rows(shape, part, &mut step),
        false => step(shape::unravel(part.start, shape), part.len(), false),
    }
}

/// The same, where a stage that is fused has these results, from a position on.
///
/// # Safety
/// As for [`assign_part`], of those positions.
pub(crate) unsafe fn assign_fed<D: Sink, O: Op<Item = D::Item>, U>(
    mut assignment: Assignment<D, O>,
    position: usize,
    results: &[U],
) {
    // Pointing cannot fail.
    let _ = assignment
        .source
        .prepare(&mut Pointer(results.as_ptr().wrapping_sub(position).expose_provenance()));
    // SAFETY: promised by the caller.
    unsafe { assign_part(&assignment, position..position + results.len()) }
}

/// Computes `len` elements from `start` on.
///
/// # Safety
/// As for [`assign_part`]. The expression suits runs, and these are whole ones of one row.
unsafe fn runs<D: Sink, O: Op<Item = D::Item>, const SHARES: bool>(
    assignment: &Assignment<D, O>,
    start: D::Rank,
    len: usize,
) {
    vectors::widest(
        start,
        #[inline(always)]
        move |start| {
            // A local copy cannot be overwritten by the stores, so its fields stay in registers.
            let (assignment, last) = (*assignment, D::Rank::N.wrapping_sub(1));
            let mut memo = Memo::default();
            for run in 0..len / HOST_RUN {
                let cursor = vectors::run_at::<O, _, SHARES>(
                    start.with(last, start.on(last) + run * HOST_RUN),
                );
                // SAFETY: promised by the caller.
                unsafe { assignment.compute(cursor.with_memo(&mut memo)) };
            }
        },
    );
}

/// The same, one at a time.
///
/// # Safety
/// As for [`assign_part`].
unsafe fn elements<D: Sink, O: Op<Item = D::Item>>(
    assignment: &Assignment<D, O>,
    start: D::Rank,
    len: usize,
) {
    vectors::fused(
        start,
        #[inline(always)]
        move |start| {
            let (assignment, mut index) = (*assignment, start);
            for _ in 0..len {
                // SAFETY: promised by the caller.
                unsafe { assignment.compute_one(index, usize::MAX) };
                index = shape::next_index(index, assignment.shape());
            }
        },
    );
}

/// Covers the shape, on several threads, with calls of `cover`.
fn walk<R: Rank>(
    shape: R,
    tile: Option<[usize; 2]>,
    grain: usize,
    cover: &(dyn Fn(Range<usize>) + Sync),
) -> Result<()> {
    let (len, width) =
        (shape.as_ref().iter().product(), shape.as_ref().last().map_or(1, |&width| width));
    let Some([tall, wide]) = tile.filter(|tile| width > tile[1] && len > width) else {
        return threads::split(len, grain, cover);
    };
    let (height, across) = (len / width, width.div_ceil(wide));
    threads::split(height.div_ceil(tall) * across, grain.div_ceil(tall * wide), &|tiles| {
        for (top, left) in tiles.map(|k| (k / across * tall, k % across * wide)) {
            (top..height.min(top + tall))
                .for_each(|row| cover(row * width + left..row * width + width.min(left + wide)));
        }
    })
}
