//! A pass that applies a window, into memory or into the assignment that reads it.

mod cpu;
pub(super) mod fused;

use std::ops::Range;

use matx_core::engine::{Measured, Sink, Source};
use matx_core::stages::WindowAlgorithms;
use matx_core::windows::{Job, Window, WindowItem};
use matx_core::{Element, Op};

use super::pass::Pass;
use super::stages::prepare;
use crate::device::cpu::reader::RowReader;
use crate::device::cpu::vectors;
use crate::error::{Error, Result};
use crate::plan::{Plan, Runner};
use cpu::Target;

impl WindowAlgorithms for Pass<'_, '_, '_> {
    type Error = Error;

    unsafe fn stencil<O: Op<Item: WindowItem>, U: Element, W: Window>(
        self,
        input: Measured<O>,
        job: Job<O::Item, U, W>,
    ) -> Result<()> {
        let sink = self.sink::<U, _>(job.shape(input.shape()));
        // SAFETY: promised by the caller.
        unsafe {
            apply(self.plan, self.runner, input, job, (sink, self.fills), Target::Memory(sink))
        }
    }
}

/// Computes the stages of `input`, and then the job. A GPU's results go to `sink`, and the CPU's to `target`.
///
/// # Safety
/// Both have the shape of the results, which is not empty, and nothing else uses them. `fills` lies within
/// the sink, and the plan's device holds that and the views.
unsafe fn apply<O: Op<Item: WindowItem>, W: Window, D: Sink<Rank = O::Rank, Item: Element>>(
    plan: &mut Plan<'_>,
    runner: Runner<'_, '_>,
    input: Measured<O>,
    job: Job<O::Item, D::Item, W>,
    sink: (D, Range<usize>),
    target: Target<'_, D::Item, O::Rank>,
) -> Result<()> {
    let (mut source, reads) = Source::unmerged(input, job.is_shifted())?;
    // SAFETY: the input is prepared first, and the caller promises the rest.
    unsafe {
        prepare(plan, &mut source)?;
        match runner {
            Runner::Gpu(grid) => {
                let is_plain = W::FORM.is_separable || O::Item::IS_PLAIN;
                let allocate = &mut |bytes| {
                    plan.bytes(bytes, is_plain, &|| format!("what the windows of {} read", W::NAME))
                };
                matx_gpu_kernels::windows::stencil(
                    &grid,
                    (source, reads),
                    job,
                    sink,
                    is_plain,
                    allocate,
                )
            }
            Runner::Cpu(host) => {
                vectors::share(&mut source);
                let input = RowReader::new(&source);
                host.perform(
                    || format!("{} window loop of {}", vectors::name(), W::NAME),
                    || cpu::stencil(&input, &job, &target),
                )
            }
        }
    }
}
