//! The routes, tables and temporaries that a run gives a transform.

use std::convert::Infallible;

use matx_core::engine::{Fusion, Measured};
use matx_core::fft::{Inlet, Job, Precision, Sample, Whole};
use matx_core::stages::{Planner, Stage, Staged, Table};
use matx_core::{Complex, Element, Op};
use matx_gpu_kernels::fft::{self as kernels, Fill, Need, Route};
use matx_gpu_kernels::grid::{element, filled};

use super::cpu;
use crate::algorithms::stages::prepare;
use crate::device::buffer::layout_of;
use crate::device::cpu::vectors;
use crate::device::recent::Recent;
use crate::error::{Error, Result};
use crate::plan::{Plan, Runner};

/// The longest window function that a GPU keeps. A longer one is computed for each run.
const LONGEST_KEPT: usize = 1 << 18;

pub(super) struct Supplies<'p, 'a, 'run> {
    pub plan: &'p mut Plan<'a>,
    pub runner: Runner<'a, 'run>,
}

impl Supplies<'_, '_, '_> {
    /// The input of a job, bound and prepared.
    ///
    /// # Safety
    /// As for [`prepare`].
    pub unsafe fn inlet<I: Op>(
        &mut self,
        input: Measured<I>,
        job: &Job,
    ) -> Result<Inlet<I, I::Rank>> {
        let is_on_host = !self.plan.is_gpu();
        let (mut inlet, _) = Inlet::bind(input, job.axis, (Fusion::None, is_on_host))?;
        // SAFETY: promised by the caller.
        unsafe { prepare(self.plan, &mut inlet.source)? };
        if is_on_host {
            vectors::share(&mut inlet.source);
        }
        inlet.source.prepare(self).map(|()| inlet)
    }
}

/// Gives a tree the tables that binding has asked for.
impl Planner for Supplies<'_, '_, '_> {
    type Error = Error;
    const IS_THOROUGH: bool = false;

    fn stage<S: Stage>(&mut self, _: &mut Staged<S>) -> Result<()> {
        Ok(())
    }

    fn table<O: Op<Item: Element, Rank = [usize; 1]>>(
        &mut self,
        function: O,
        name: Table,
    ) -> Result<Option<usize>> {
        let [len] = function.size();
        if len <= LONGEST_KEPT && O::Item::PLAIN && self.plan.is_gpu() {
            return self
                .plan
                .constant(name, || (0..len).map(|k| function.eval([k])).collect())
                .map(Some);
        }
        let address = kernels::Supplies::temporary(
            self,
            layout_of::<O::Item>(len)?.size(),
            "a window function",
        )?;
        // SAFETY: each element of the temporary is one thread's.
        unsafe {
            let work = move |k| element::<O::Item>(address, k).write(function.eval([k]));
            self.runner.each(("tabling", len), work, filled::<O::Item>(address, len))?;
        }
        Ok(Some(address))
    }
}

// SAFETY: the plan keeps both until the run is over.
unsafe impl kernels::Supplies for Supplies<'_, '_, '_> {
    type Error = Error;

    fn route(&mut self, need: Need) -> Route {
        static ROUTES: Recent<Need, Route> = Recent::new();
        let Ok(route) = ROUTES.get(need, 0, || Ok::<_, Infallible>((need.route(), 0)));
        route
    }

    fn table<T: Precision>(&mut self, name: Table, mut fill: Fill<'_, T>) -> Result<usize> {
        self.plan.constant(name, || match &mut fill {
            Fill::Entries(entries) => entries.collect(),
            Fill::Spectrum(points) => {
                let points: Vec<Complex<f64>> = points.collect();
                let mut spectrum = points.clone();
                cpu::Algorithm::<Whole<f64>>::new(points.len(), false).run(
                    &points,
                    &mut spectrum,
                    &mut Vec::new(),
                );
                spectrum.into_iter().map(Sample::to_complex).collect()
            }
        })
    }

    fn temporary(&mut self, bytes: usize, purpose: &'static str) -> Result<usize> {
        self.plan.bytes(bytes, true, &|| purpose.into())
    }
}
