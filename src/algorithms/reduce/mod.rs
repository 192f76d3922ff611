//! A pass that reduces its input.

pub(super) mod cpu;

use matx_core::engine::{Assignment, ByLoops, Fusion, Measured, Partition, RowResults};
use matx_core::reducers::Reducer;
use matx_core::stages::{Reduced, Staged};
use matx_core::{Op, Rank};
use matx_gpu_kernels::reduce::{reduce as queue, reduce_loops};

use super::pass::Pass;
use super::rows;
use super::stages::prepare;
use crate::device::cpu::vectors;
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::reduce`](matx_core::stages::Algorithms::reduce).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn reduce<Q: Rank, O: Op, F: Reducer<O::Item>>(
    pass: Pass<'_, '_, '_>,
    input: Measured<O>,
    mask: <O::Rank as Rank>::Of<bool>,
    reducer: F,
) -> Result<()> {
    let schedule = const {
        if Q::N + 1 == O::Rank::N && O::HINTS.row_stages > 0 && rows::could_fuse::<OfRows<O, F>>() {
            by_rows::<Q, O, F>
        } else if O::HINTS.has_loops {
            by_loops::<Q, O, F>
        } else {
            by_temporaries::<Q, O, F>
        }
    };
    // SAFETY: promised by the caller.
    unsafe { schedule(pass, input, mask, reducer) }
}

type OfRows<O, F> = Staged<Reduced<O, F, <O as Op>::Rank>>;

/// [`reduce`], along with the input's own reductions if all are of rows, and that suits.
///
/// # Safety
/// As there.
unsafe fn by_rows<Q: Rank, O: Op, F: Reducer<O::Item>>(
    pass: Pass<'_, '_, '_>,
    input: Measured<O>,
    mask: <O::Rank as Rank>::Of<bool>,
    reducer: F,
) -> Result<()> {
    let otherwise =
        const { if O::HINTS.has_loops { by_loops::<Q, O, F> } else { by_temporaries::<Q, O, F> } };
    let (fusion, last) = ((Fusion::Rows, !pass.plan.is_gpu()), O::Rank::N - 1);
    let results = RowResults::new(pass.address, pass.plan.home(), input.shape());
    let is_of_rows = (0..=last).all(|k| mask[k] == (k == last)) && input.shape()[last] > 1;
    // SAFETY: each tree is prepared, a strip's results are one thread's alone, and the caller promises the rest.
    unsafe {
        if !is_of_rows || !rows::suits(results, pass.runner) {
            return otherwise(pass, input, mask, reducer);
        }
        let (mut fused, reads) = Partition::fusing(input, mask, fusion)?;
        if !reads.fused || !pass.plan.allows(Fusion::Rows, &fused.source) {
            return otherwise(pass, input, mask, reducer);
        }
        let Pass { plan, runner, address, fills, .. } = pass;
        match runner {
            Runner::Gpu(grid) => {
                let (mut assignment, reads) =
                    Assignment::fusing(results, Reduced::of_rows(input, reducer), fusion)?;
                prepare(plan, &mut assignment.source)?;
                matx_gpu_kernels::rows::assign(&grid, &assignment, reads, fills)
            }
            Runner::Cpu(host) => {
                prepare(plan, &mut fused.source)?;
                vectors::share(&mut fused.source);
                let finish = |source, rows| {
                    cpu::reduce(&Partition { source, ..fused }, reducer, address, Some(rows))
                };
                host.perform(
                    || format!("row reducing loop: {}", F::NAME),
                    || rows::by_strips(&fused.source, &finish),
                )
            }
        }
    }
}

/// [`reduce`], with the input's stages as loops if that suits.
///
/// # Safety
/// As there.
unsafe fn by_loops<Q: Rank, O: Op, F: Reducer<O::Item>>(
    pass: Pass<'_, '_, '_>,
    input: Measured<O>,
    mask: <O::Rank as Rank>::Of<bool>,
    reducer: F,
) -> Result<()> {
    let (mut fused, reads) = Partition::fusing(input, mask, (Fusion::Loops, !pass.plan.is_gpu()))?;
    // SAFETY: the input is prepared, and is tuned as it was bound. The caller promises the rest.
    unsafe {
        if !reads.fused || !pass.plan.allows(Fusion::Loops, &fused.source) {
            return by_temporaries::<Q, O, F>(pass, input, mask, reducer);
        }
        let Pass { plan, runner, address, fills, .. } = pass;
        prepare(plan, &mut fused.source)?;
        match runner {
            Runner::Gpu(grid) => {
                reduce_loops::<Q, _, _, _>(&grid, &fused, reducer, (address, fills))
            }
            Runner::Cpu(host) => host.perform(
                || format!("reducing loop, with a loop for each item: {}", F::NAME),
                || cpu::reduce(&fused.tuned::<ByLoops>(), reducer, address, None),
            ),
        }
    }
}

/// [`reduce`], with each stage of the input in a temporary.
///
/// # Safety
/// As there.
unsafe fn by_temporaries<Q: Rank, O: Op, F: Reducer<O::Item>>(
    Pass { plan, runner, address, fills, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    mask: <O::Rank as Rank>::Of<bool>,
    reducer: F,
) -> Result<()> {
    let (mut input, _) = Partition::new(input, mask)?;
    // SAFETY: the input is prepared, and the caller promises the rest.
    unsafe {
        prepare(plan, &mut input.source)?;
        match runner {
            Runner::Gpu(grid) => queue::<Q, _, _, _>(&grid, &input, reducer, (address, fills)),
            Runner::Cpu(host) => {
                vectors::share(&mut input.source);
                host.perform(
                    || format!("reducing loop: {}", F::NAME),
                    || cpu::reduce(&input, reducer, address, None),
                )
            }
        }
    }
}
