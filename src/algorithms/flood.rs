//! A pass that follows a flood, however far it goes, with no wait on the host.

use matx_core::engine::Measured;
use matx_core::stages::{Algorithms, Forest};
use matx_core::{Op, shape};

use super::pass::Pass;
use crate::device::buffer::layout_of;
use crate::device::cpu::threads;
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::flood`].
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn flood<O: Op<Item = u32>>(
    Pass { plan, runner, address, .. }: Pass<'_, '_, '_>,
    cells: Measured<O>,
) -> Result<()> {
    let (len, shape) = (shape::count(cells.shape())?, cells.shape());
    let layout = layout_of::<u32>(len)?;
    let first =
        plan.temporary(layout, true, &|| format!("the cells of a flood: u32 {shape:?}"))?.address;
    // SAFETY: the temporary has room for the cells, which only the forest then uses. If they could not be
    // computed, they are all walls.
    unsafe {
        Pass { plan, runner, address: first, strides: None, fills: first..first + layout.size() }
            .evaluate(cells)?;
        follow(runner, Forest::new(first, shape), len, address)
    }
}

/// # Safety
/// The forest has `len` cells, and there is room for as many results.
unsafe fn follow(runner: Runner<'_, '_>, forest: Forest, len: usize, results: usize) -> Result<()> {
    let host = match runner {
        Runner::Gpu(grid) => {
            // SAFETY: promised by the caller.
            return unsafe { matx_gpu_kernels::flood::flood(&grid, forest, len, results) };
        }
        Runner::Cpu(host) => host,
    };
    // SAFETY: each position is below the length, and its result is one thread's alone.
    let work = || unsafe {
        let (grain, result) =
            (threads::grain(false), |k| std::ptr::with_exposed_provenance_mut::<u8>(results + k));
        threads::split(len, grain, &|part| {
            each_open(forest, part, |position| forest.join(position))
        })?;
        threads::split(len, grain, &|part| {
            result(part.start).write_bytes(0, part.len());
            each_open(forest, part, |position| {
                result(position).write(255 * u8::from(forest.root(position).is_none()))
            });
        })
    };
    host.perform(|| "flooding loop".into(), work)
}

/// Visits the open cells among some. Finding 64 at a time spares a branch for each, which could not be predicted.
///
/// # Safety
/// The forest has them.
#[inline(always)]
unsafe fn each_open(forest: Forest, part: std::ops::Range<usize>, mut visit: impl FnMut(usize)) {
    for first in part.clone().step_by(64) {
        // SAFETY: promised by the caller.
        let is_open = |position| u64::from(unsafe { forest.is_open(position) });
        let mut open = (first..part.end.min(first + 64))
            .rev()
            .fold(0, |bits, position| bits << 1 | is_open(position));
        while open != 0 {
            visit(first + open.trailing_zeros() as usize);
            open &= open - 1;
        }
    }
}
