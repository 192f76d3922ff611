//! A pass that reduces its input.

pub(super) mod cpu;

use matx_core::engine::{ByLoops, Fusion, Measured, Partition};
use matx_core::reducers::Reducer;
use matx_core::{Op, Rank};
use matx_gpu_kernels::reduce::{reduce as queue, reduce_loops};

use super::stages::{Pass, prepare};
use crate::device::cpu::vectors;
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::reduce`](matx_core::stages::Algorithms::reduce).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn reduce<Q: Rank, O: Op, F: Reducer<O::Item>>(
    Pass { plan, runner, address, fills }: Pass<'_, '_, '_>,
    input: Measured<O>,
    mask: <O::Rank as Rank>::Of<bool>,
    reducer: F,
) -> Result<()> {
    let describe = |how: &str| format!("reducing loop{how}: {}", F::NAME);
    // SAFETY: each input is prepared, the one with fused stages is tuned for that, and the caller
    // promises the rest.
    unsafe {
        if const { O::HINTS.has_loops }
            && let (mut input, reads) =
                Partition::fusing(input, mask, (Fusion::Loops, !plan.is_gpu()))?
            && reads.fused
            && plan.allows(Fusion::Loops, &input.source)
        {
            prepare(plan, &mut input.source)?;
            return match runner {
                Runner::Gpu(grid) => {
                    reduce_loops::<Q, _, _, _>(&grid, &input, reducer, (address, fills))
                }
                Runner::Cpu(host) => host.perform(
                    || describe(", with a loop for each item"),
                    || cpu::reduce(&input.tuned::<ByLoops>(), reducer, address, None),
                ),
            };
        }
        let (mut input, _) = Partition::new(input, mask)?;
        prepare(plan, &mut input.source)?;
        match runner {
            Runner::Gpu(grid) => queue::<Q, _, _, _>(&grid, &input, reducer, (address, fills)),
            Runner::Cpu(host) => {
                vectors::share(&mut input.source);
                host.perform(|| describe(""), || cpu::reduce(&input, reducer, address, None))
            }
        }
    }
}
