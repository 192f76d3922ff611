//! A pass that finds running totals.

mod cpu;

use matx_core::engine::{Measured, Partition};
use matx_core::reducers::Reducer;
use matx_core::{Op, Rank};

use super::pass::Pass;
use super::stages::prepare;
use crate::device::cpu::vectors;
use crate::error::Result;
use crate::plan::Runner;

/// [`Algorithms::scan`](matx_core::stages::Algorithms::scan).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn scan<O: Op, F: Reducer<O::Item>>(
    Pass { plan, runner, address, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    axis: usize,
    reducer: F,
) -> Result<()> {
    let (mut input, _) = Partition::new(input, O::Rank::each(|k| k == axis))?;
    // SAFETY: the input is prepared, and the caller promises the rest.
    unsafe {
        prepare(plan, &mut input.source)?;
        match runner {
            Runner::Gpu(grid) => matx_gpu_kernels::scan::scan(&grid, &input, reducer, address),
            Runner::Cpu(host) => {
                vectors::share(&mut input.source);
                host.perform(|| "scanning loop".into(), || cpu::scan(&input, reducer, address))
            }
        }
    }
}
