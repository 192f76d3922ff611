//! Choosing how the stages of an assignment are computed, and the kernel or the loop for the rest.

use std::ops::Range;

use matx_core::engine::{Assignment, ByLoops, Fusion, Measured, Reads, Sink};
use matx_core::stages::results_of;
use matx_core::{Op, Rank, shape};
use matx_gpu_kernels::assign::AssignKernel;
use matx_gpu_kernels::grid::Grid;
use smallvec::SmallVec;

use super::cpu;
use crate::algorithms::pass::Pass;
use crate::algorithms::stages::{prepare, write_directly};
use crate::algorithms::{rows, stencil};
use crate::device::cpu::vectors;
use crate::error::Result;
use crate::plan::{Plan, Runner};

/// An assignment that has been bound with no stage fused, and what it takes to bind it again.
pub(crate) struct Bound<D: Sink, O: Op> {
    sink: D,
    op: Measured<O>,
    assignment: Assignment<D, O>,
    pub(super) reads: Reads,
}

impl<D: Sink, O: Op<Item = D::Item>> Bound<D, O> {
    #[inline]
    pub fn new(sink: D, op: Measured<O>) -> Result<Self> {
        let (assignment, reads) = Assignment::bind(sink, op)?;
        Ok(Bound { sink, op, assignment, reads })
    }

    /// The assignment with its stages fused in this way, and the others computed, if that suits some.
    ///
    /// # Safety
    /// As for [`prepare`].
    unsafe fn fused(
        &self,
        plan: &mut Plan<'_>,
        fusion: Fusion,
    ) -> Result<Option<(Assignment<D, O>, Reads)>> {
        let (mut assignment, reads) =
            Assignment::fusing(self.sink, self.op, (fusion, !plan.is_gpu()))?;
        if !reads.fused || !plan.allows(fusion, &assignment.source) {
            return Ok(None);
        }
        // SAFETY: promised by the caller.
        unsafe { prepare(plan, &mut assignment.source) }.map(|()| Some((assignment, reads)))
    }
}

/// Computes the stages of an assignment that is not empty, and then the assignment.
///
/// Each schedule is chosen as a constant. rustc goes through all that a function mentions, even in a branch
/// that is never taken, but not through what a constant has passed over.
///
/// # Safety
/// The plan's device holds the views and the sink, nothing else uses that, and `fills` lies within it.
#[inline]
pub(crate) unsafe fn compute<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    let schedule = const {
        if O::HINTS.is_stage {
            stages_alone
        } else if O::HINTS.transforms > 0 {
            by_transform
        } else {
            without_transform::<D, O>()
        }
    };
    // SAFETY: promised by the caller.
    unsafe { schedule(plan, runner, bound, fills) }
}

type Schedule<D, O> =
    for<'a> unsafe fn(&mut Plan<'a>, Runner<'a, '_>, Bound<D, O>, Range<usize>) -> Result<()>;

const fn without_transform<D: Sink, O: Op<Item = D::Item>>() -> Schedule<D, O> {
    if rows::could_fuse::<O>() {
        by_rows
    } else if O::HINTS.has_loops {
        by_loops
    } else if O::HINTS.windows > 0 {
        by_window
    } else {
        by_temporaries
    }
}

/// [`compute`], in the pass of a Fourier transform if that suits one.
///
/// # Safety
/// As there.
unsafe fn by_transform<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: a fused assignment is prepared, and the caller promises the rest.
    unsafe {
        #[cfg(feature = "fft")]
        if let Some((fused, _)) = bound.fused(plan, Fusion::Transform)? {
            return crate::algorithms::fft::assign(plan, runner, fused, fills);
        }
        (const { without_transform::<D, O>() })(plan, runner, bound, fills)
    }
}

/// [`compute`], with a team for each row if that suits.
///
/// # Safety
/// As there.
unsafe fn by_rows<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    let otherwise = const { if O::HINTS.has_loops { by_loops } else { by_temporaries } };
    // SAFETY: a fused assignment is prepared, a strip is one thread's alone, and the caller promises the rest.
    unsafe {
        let suits = rows::suits(bound.sink, runner);
        let Some((mut assignment, reads)) =
            (if suits { bound.fused(plan, Fusion::Rows)? } else { None })
        else {
            return otherwise(plan, runner, bound, fills);
        };
        let host = match runner {
            Runner::Gpu(grid) => {
                return matx_gpu_kernels::rows::assign(&grid, &assignment, reads, fills);
            }
            Runner::Cpu(host) => host,
        };
        vectors::share(&mut assignment.source);
        let width = assignment.shape().on(D::Rank::N.wrapping_sub(1));
        let finish = |source, rows: Range<usize>| {
            let mut assignment = assignment;
            assignment.source = source;
            cpu::assign_part(&assignment, rows.start * width..rows.end * width);
            Ok(())
        };
        host.perform(
            || format!("row {}", cpu::describe(&assignment)),
            || rows::by_strips(&assignment.source, &finish),
        )
    }
}

/// [`compute`], with loops in the threads that read their results if that suits.
///
/// # Safety
/// As there.
unsafe fn by_loops<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: a fused assignment is prepared, and is tuned as it was bound. The caller promises the rest.
    unsafe {
        match bound.fused(plan, Fusion::Loops)? {
            Some((fused, reads)) => any_layout(runner, &mut fused.tuned::<ByLoops>(), reads, fills),
            None => by_temporaries(plan, runner, bound, fills),
        }
    }
}

/// [`compute`], in the pass of a window if that suits one.
///
/// # Safety
/// As there.
unsafe fn by_window<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: a fused assignment is prepared, and the caller promises the rest.
    unsafe {
        match bound.fused(plan, Fusion::Window)? {
            Some((fused, _)) => stencil::fused::assign(plan, runner, fused, fills),
            None => by_temporaries(plan, runner, bound, fills),
        }
    }
}

/// [`compute`], with each stage in a temporary.
///
/// # Safety
/// As there.
#[inline]
unsafe fn by_temporaries<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    mut bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: it is prepared first, and the caller promises the rest.
    unsafe {
        prepare(plan, &mut bound.assignment.source)?;
        elementwise(runner, &mut bound.assignment, bound.reads, fills)
    }
}

/// [`compute`], for a stage or a tuple of them. They write a packed destination themselves, and a window or a transform any.
///
/// # Safety
/// As there.
unsafe fn stages_alone<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    bound: Bound<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    let (Bound { sink, op, .. }, mut addresses, mut is_packed) =
        (bound, SmallVec::<[usize; 4]>::new(), true);
    let mut strides = None;
    sink.each_part(&mut |_, layout, element_bytes| {
        strides = Some(layout.strides);
        addresses.push(layout.origin[0]);
        is_packed &= layout.is_packed(element_bytes);
    });
    let takes_strides = O::HINTS.windows + O::HINTS.transforms == 1 && addresses.len() == 1;
    let strides = strides.filter(|_| takes_strides && op.shape().as_ref() == sink.shape().as_ref());
    let (mut source, len) = (op.unbound(), shape::count(sink.shape())?);
    // SAFETY: each stage has the items of its part of the sink, and the caller promises the rest.
    unsafe {
        let strides = strides.as_ref().map(AsRef::as_ref);
        if (is_packed || strides.is_some())
            && write_directly(
                Pass { plan, runner, address: 0, strides, fills: fills.clone() },
                &mut source,
                &addresses,
                len,
            )?
        {
            return Ok(());
        }
        prepare(plan, &mut source)?;
        let (mut assignment, reads) = Assignment::bind(sink, Measured::new(results_of(&source))?)?;
        elementwise(runner, &mut assignment, reads, fills)
    }
}

/// Runs an assignment with the kernel that suits its layouts.
///
/// # Safety
/// As for [`compute`], and it is prepared.
#[inline]
unsafe fn elementwise<D: Sink, O: Op<Item = D::Item>>(
    runner: Runner<'_, '_>,
    assignment: &mut Assignment<D, O>,
    reads: Reads,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe {
        if let Runner::Gpu(grid) = runner
            && let Some(wide) = AssignKernel::<D, O, true>::new(assignment, reads)
        {
            return grid.launch(&wide, wide.blocks(), fills);
        }
        any_layout(runner, assignment, reads, fills)
    }
}

/// The same without the wide kernel.
///
/// # Safety
/// As for [`elementwise`].
#[inline]
unsafe fn any_layout<D: Sink, O: Op<Item = D::Item>>(
    runner: Runner<'_, '_>,
    assignment: &mut Assignment<D, O>,
    reads: Reads,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe {
        match runner {
            Runner::Gpu(grid) => {
                let strided = AssignKernel::<D, O, false>::new(assignment, reads)
                    .expect("it takes any layout");
                grid.launch(&strided, strided.blocks(), fills)
            }
            Runner::Cpu(host) => {
                vectors::share(&mut assignment.source);
                host.perform(|| cpu::describe(assignment), || cpu::assign(assignment, reads))
            }
        }
    }
}
