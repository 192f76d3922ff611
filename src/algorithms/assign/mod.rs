//! An assignment that is ready to run.

mod cpu;
mod destination;
mod evaluate;

pub use destination::{Destination, ItemOf, Root};
pub use evaluate::Evaluate;

use std::ops::Range;

use matx_core::Op;
use matx_core::engine::{Assignment, Measured, Reads, Sink, describe};
use matx_gpu_kernels::assign::AssignKernel;

use crate::device::Device;
use crate::device::cuda::Launch;
use crate::device::failure::{Part, Parts};
use crate::error::Result;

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
    /// Computes the expression into the destination, in one pass with no temporaries.
    ///
    /// On a GPU this queues one kernel and returns. If that kernel panics, or reads a tensor that has
    /// failed, the error comes from reading the destination, and from `synchronize`.
    ///
    /// # Errors
    /// If the shapes or devices do not fit, or the expression has no GPU kernel. On the CPU, also if
    /// it panics or reads a tensor that has failed.
    pub fn run(self) -> Result<()> {
        // SAFETY: the destination is ours alone.
        unsafe { run(self.device, self.sink, Measured::new(self.op)?, 0..0) }
    }

    /// The tree of the expression, with item types and shapes, and the path that would run it.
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
        let (assignment, reads) = self.bind()?;
        let path = match self.device.gpu() {
            None => cpu::describe(&assignment),
            Some(_) => with_kernel(&assignment, reads, |launch, path| {
                launch.ptx().map(|_| path.to_string())
            })?,
        };
        let (tree, shape, walked) = (describe(&self.op), self.sink.shape(), assignment.shape());
        Ok(format!("{tree}\ninto {shape:?} on {}, walked as {walked:?}: {path}", self.device))
    }

    /// The PTX that a GPU would run for these layouts. It needs no GPU, so a test on any machine
    /// can check that an expression has a kernel.
    ///
    /// # Errors
    /// If the shapes or devices do not fit, or the expression has no GPU kernel.
    pub fn ptx(&self) -> Result<&'static str> {
        let (assignment, reads) = self.bind()?;
        with_kernel(&assignment, reads, |launch, _| launch.ptx())
    }

    fn bind(&self) -> Result<(Assignment<D, O>, Reads)> {
        let (assignment, reads) = Assignment::bind(self.sink, Measured::new(self.op)?)?;
        self.device.check_holds(reads.homes)?;
        Ok((assignment, reads))
    }
}

/// The parts of a destination that is not empty.
pub(crate) fn parts_of(sink: &impl Sink) -> Parts {
    let mut parts = Parts::new();
    sink.each_part(&mut |key, layout, element_bytes| {
        parts.push(Part::new(key, layout, element_bytes))
    });
    parts
}

/// [`Assign::run`]. If a GPU panics, it zeroes `fills`.
///
/// # Safety
/// Nothing else uses the sink, which is on `device` if it says so, and `fills` lies within it.
pub(crate) unsafe fn run<D: Sink, O: Op<Item = D::Item>>(
    device: &Device,
    sink: D,
    op: Measured<O>,
    fills: Range<usize>,
) -> Result<()> {
    let (assignment, reads) = Assignment::bind(sink, op)?;
    if assignment.shape().as_ref().contains(&0) {
        return device.check_holds(reads.homes);
    }
    // SAFETY: the device holds every view. A GPU's stream orders the kernel with all other uses.
    device.write(&|| parts_of(&sink), reads.homes, |gpu| unsafe {
        match gpu {
            None => cpu::assign(&assignment, reads),
            Some(gpu) => with_kernel(&assignment, reads, |launch, _| gpu.start(launch, fills)),
        }
    })
}

/// Picks the kernel that suits the layouts, and hands it to `then` with words for it.
fn with_kernel<D: Sink, O: Op<Item = D::Item>, T>(
    assignment: &Assignment<D, O>,
    reads: Reads,
    then: impl FnOnce(Launch<'_>, &dyn std::fmt::Display) -> T,
) -> T {
    if let Some(wide) = AssignKernel::<D, O, true>::new(assignment, reads) {
        return then(Launch::new(&wide, wide.blocks()), &wide);
    }
    let strided = AssignKernel::<D, O, false>::new(assignment, reads).expect("it takes any layout");
    then(Launch::new(&strided, strided.blocks()), &strided)
}
