//! A window and the assignment that reads it, in one pass with no temporary.

use std::ops::Range;

use matx_core::engine::{Assignment, Measured, Sink};
use matx_core::stages::{Planner, Stage, Staged, WindowAlgorithms};
use matx_core::windows::{Consumer, Job, Window, WindowItem};
use matx_core::{Element, Op, Rank};

use super::cpu::Target;
use crate::algorithms::assign;
use crate::device::cpu::vectors;
use crate::error::{Error, Result};
use crate::plan::{Plan, Runner};

/// Runs an assignment.
///
/// # Safety
/// As for [`assign::compute`], and it is prepared, and fused with a window.
pub(crate) unsafe fn assign<'a, D: Sink, O: Op<Item = D::Item>>(
    plan: &mut Plan<'a>,
    runner: Runner<'a, '_>,
    assignment: Assignment<D, O>,
    fills: Range<usize>,
) -> Result<()> {
    { assignment.source }.prepare(&mut Finder(Some(Fused { plan, runner, assignment, fills })))
}

struct Fused<'p, 'a, 'run, D: Sink, O> {
    plan: &'p mut Plan<'a>,
    runner: Runner<'a, 'run>,
    assignment: Assignment<D, O>,
    fills: Range<usize>,
}

/// Finds the first copy of the window, and runs the pass.
struct Finder<F>(Option<F>);

impl<D: Sink, O: Op<Item = D::Item>> Planner for Finder<Fused<'_, '_, '_, D, O>> {
    type Error = Error;
    const IS_THOROUGH: bool = false;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        let compute = const {
            match Staged::<S>::HINTS.windows > 0 && S::Rank::N == D::Rank::N {
                true => Some(Staged::<S>::compute_windows as unsafe fn(&_, _) -> _),
                false => None,
            }
        };
        match compute.zip(self.0.take_if(|_| stage.is_fused())) {
            // SAFETY: the assignment has the shape of the results.
            Some((compute, fused)) => unsafe { compute(stage, fused) },
            None => Ok(()),
        }
    }
}

impl<D: Sink, O: Op<Item = D::Item>> WindowAlgorithms for Fused<'_, '_, '_, D, O> {
    type Error = Error;

    unsafe fn stencil<I: Op<Item: WindowItem>, U: Element, W: Window>(
        self,
        input: Measured<I>,
        job: Job<I::Item, U, W>,
    ) -> Result<()> {
        let Fused { plan, runner, mut assignment, fills } = self;
        // SAFETY: the assignment reads this window's results, and on the CPU only those that it is given.
        unsafe {
            let sink = Consumer::<_, _, U, I::Rank>::new(assignment);
            if !plan.is_gpu() {
                vectors::share(&mut assignment.source);
            }
            let consume =
                |position: usize, results: &[U]| assign::assign_fed(assignment, position, results);
            super::apply(plan, runner, input, job, (sink, fills), Target::Consumer(&consume))
        }
    }
}
