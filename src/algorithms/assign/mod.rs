//! An assignment that is ready to run.

mod cpu;
mod destination;
mod display;
mod evaluate;
mod schedule;
mod together;

pub(super) use cpu::assign_fed;
pub use destination::{Destination, ItemOf};
pub use display::Printed;
pub use evaluate::Evaluate;
#[cfg(feature = "fft")]
pub(crate) use evaluate::device_of;
pub(crate) use evaluate::{NoAxes, item};
pub(super) use schedule::{Bound, compute};
pub use together::Together;

use std::ops::Range;

use matx_core::Op;
use matx_core::engine::{Measured, Sink, describe};

use crate::device::Device;
use crate::device::failure::{Part, Parts};
use crate::error::Result;
use crate::plan::{Capacity, Listing, Plan};

/// An expression and its destination. Nothing happens until [`run`](Assign::run).
#[must_use = "an assignment does nothing until `.run()`"]
pub struct Assign<'a, D, O> {
    pub(crate) device: &'a Device,
    pub(crate) sink: D,
    pub(crate) op: O,
}

impl<'a, D, O> Assign<'a, D, O> {
    /// `sink` is exclusively borrowed for `'a`.
    pub(crate) fn new(device: &'a Device, sink: D, op: O) -> Self {
        Assign { device, sink, op }
    }
}

impl<D: Sink, O: Op<Item = D::Item>> Assign<'_, D, O> {
    /// Computes the expression into the destination, in one pass with no temporaries unless it has
    /// reductions, scans or `cached()`.
    ///
    /// On a GPU this queues the kernels and returns. If one of them panics, or reads a tensor that has
    /// failed, the error comes from reading the destination, and from `synchronize`.
    ///
    /// # Errors
    /// If the shapes or devices do not fit, the expression has no GPU kernel, or there is no memory for a temporary. On the CPU, also if
    /// it panics or reads a tensor that has failed.
    pub fn run(self) -> Result<()> {
        // SAFETY: the destination is ours alone.
        unsafe { run(self.device, self.sink, Measured::new(self.op)?, 0..0) }
    }

    /// The tree of the expression, with item types and shapes, and then a line for each kernel or loop
    /// that would run, and for each temporary.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let mut a = Tensor::<f32, 2>::zeros_on(&Device::cpu(), [4, 64])?;
    /// let text = a.assign(index(1).cast::<f32>() * 0.5).describe()?;
    /// assert!(text.starts_with("mul: f32 []\n  cast: f32 []\n    index: usize []"));
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes or devices do not fit, or the expression has no GPU kernel.
    pub fn describe(&self) -> Result<String> {
        let listing = self.list(Capacity::of(self.device))?;
        Ok(listing.after(&describe(&self.op), self.sink.shape().as_ref(), self.device))
    }

    /// The PTX of the last kernel that a GPU would run for these layouts. It needs no GPU, so a test on
    /// any machine can check that an expression has its kernels.
    ///
    /// # Errors
    /// If the shapes or devices do not fit, or the expression has no GPU kernel.
    pub fn ptx(&self) -> Result<&'static str> {
        Ok(self.list(Some(Capacity::of(self.device).unwrap_or(Capacity::USUAL)))?.ptx())
    }

    fn list(&self, gpu: Option<Capacity>) -> Result<Listing> {
        let listing = Listing::new(gpu);
        // SAFETY: a listing touches no memory.
        unsafe {
            run_by(
                Plan::new(self.device, Some(&listing)),
                self.sink,
                Measured::new(self.op)?,
                0..0,
            )?
        };
        Ok(listing)
    }
}

/// [`Assign::run`]. If a GPU panics, it zeroes `fills`.
///
/// # Safety
/// Nothing else uses the sink, which is on `device` if it says so, and `fills` lies within it, or within
/// a new tensor that it is part of.
pub(crate) unsafe fn run<D: Sink, O: Op<Item = D::Item>>(
    device: &Device,
    sink: D,
    op: Measured<O>,
    fills: Range<usize>,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe { run_by(Plan::new(device, None), sink, op, fills) }
}

/// # Safety
/// As for [`run`], unless the plan is for a listing.
unsafe fn run_by<D: Sink, O: Op<Item = D::Item>>(
    mut plan: Plan<'_>,
    sink: D,
    op: Measured<O>,
    fills: Range<usize>,
) -> Result<()> {
    let bound = Bound::new(sink, op)?;
    if sink.shape().as_ref().contains(&0) {
        return plan.check_holds(bound.reads.homes);
    }
    plan.survey(&op);
    let writes = || {
        let mut parts = Parts::new();
        sink.each_part(&mut |key, layout, element_bytes| {
            parts.push(Part::new(key, layout, element_bytes))
        });
        parts
    };
    // SAFETY: the device holds every view. A GPU's stream orders the kernels with all other uses.
    plan.write(&writes, bound.reads.homes, |plan, runner| unsafe {
        compute(plan, runner, bound, fills)
    })
}
