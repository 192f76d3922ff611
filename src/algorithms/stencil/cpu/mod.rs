//! Windows on the CPU. A thread walks down a strip of columns, and keeps the rows that its windows span.

mod runs;
mod worker;

use matx_core::engine::{HOST_RUN, Strided};
use matx_core::windows::{Job, Window, last_three, with_last};
use matx_core::{Element, Rank, shape};

use crate::device::cpu::reader::RowReader;
use crate::device::cpu::threads;
use crate::error::Result;
use worker::Worker;

/// Where results go.
pub(super) enum Target<'a, U, R: Rank> {
    Memory(Strided<U, R>),
    /// A function of some neighbours in a row, and of the row-major position of the first.
    Consumer(&'a (dyn Fn(usize, &[U]) + Sync)),
}

/// The bytes of a strip's rows that stay in a core's own cache. Memory is slow to start on each row, so they are
/// as long as that allows.
const RING_BYTES: usize = 256 << 10;

/// Puts the results of a job in `target`.
///
/// # Safety
/// The input is prepared and not empty. The target has the shape of the results, and nothing else uses it.
pub(super) unsafe fn stencil<T: Copy + Send + Sync, U: Element, W: Window, R: Rank>(
    input: &RowReader<'_, T, R>,
    job: &Job<T, U, W>,
    target: &Target<'_, U, R>,
) -> Result<()> {
    let (shape, size) = (job.shape(input.shape), job.window.size());
    let [depth, height, width] = last_three(shape);
    let tap_bytes = (Job::<T, U, W>::PARTS * size_of::<W::Tap>()).max(1);
    // Each slice that is computed along with others saves evaluating those around it again.
    let slices = (8 * (size[0] - 1)).clamp(1, depth);
    let wanted = RING_BYTES / ((slices + size[0] - 1) * size[1]).max(4) / tap_bytes;
    let strips = (width / wanted.max(8 * size[2]).max(4 * HOST_RUN)).max(1);
    let tile = [slices, 1, width.div_ceil(strips).next_multiple_of(HOST_RUN)];
    let arrays = shape::count(shape)? / (depth * height * width);
    let grid = [arrays, depth.div_ceil(tile[0]), width.div_ceil(tile[2]), height];
    let weights = [1, 2].map(|axis| {
        let len = if W::FORM.is_separable { size[axis] } else { 0 };
        (0..len).map(|k| job.window.weight(axis == 2, k)).collect()
    });
    let pass = Pass { input, job, target, shape, tile, weights };

    let (rows, row_taps) =
        (shape::count(grid)?, tile[0] * tile[2].min(width) * (size[1] + size[2]));
    // A part starts by loading rows that are another's.
    let grain =
        (threads::grain(false) * 6 / row_taps).max((8 * size[1] - 8).min(rows / 64)).max(size[1]);
    threads::split(rows, grain, &|mut part| {
        let mut worker = Worker::new(&pass);
        while !part.is_empty() {
            let [array, slab, strip, top] = shape::unravel(part.start, grid);
            let (bottom, first) =
                (height.min(top + part.len()), [slab * tile[0], top, strip * tile[2]]);
            let outer = shape::unravel(array, with_last(shape, [1; 3]));
            let end = [depth.min(first[0] + tile[0]), bottom, width.min(first[2] + tile[2])];
            // SAFETY: the results are within the shape and this thread's alone, and the caller promises the rest.
            unsafe { worker.walk(outer, first, end) };
            part.start += bottom - top;
        }
    })
}

/// What all threads share.
struct Pass<'a, T, U, W: Window, R: Rank> {
    input: &'a RowReader<'a, T, R>,
    job: &'a Job<T, U, W>,
    target: &'a Target<'a, U, R>,
    /// That of the results.
    shape: R,
    /// The most slices and columns of a strip.
    tile: [usize; 3],
    /// Those of the rows, and those of the columns.
    weights: [Vec<W::Weight>; 2],
}
