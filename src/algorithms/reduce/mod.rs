//! A reduction, and the choice of its axes.

pub(super) mod cpu;
mod methods;

pub use methods::Reduce;

use std::marker::PhantomData;

use matx_core::engine::{Measured, Partition};
use matx_core::rank::{Minus, Smaller};
use matx_core::reducers::{Reducer, Variance};
use matx_core::shape::{self, Int};
use matx_core::{Op, Rank, ShapeError, ensure};
use matx_gpu_kernels::reduce::reduce;

use super::aggregate::{Aggregate, Plan, compute};
use crate::device::Device;
use crate::device::{OnGpu, cuda::Mailbox};
use crate::error::Result;

/// A lazy reduction of `O` by `F`, whose results have rank `Q`. It starts out over all axes.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 3], vec![1.0f32, 2., 3., 4., 5., 6.])?;
/// assert_eq!((&b * &b).sum().item()?, 91.0);
/// assert_eq!(b.max().axis(1).to_vec()?, [3., 6.]);
///
/// let mut means = Tensor::zeros([1, 3])?;
/// means.assign(b.mean().axis(0).keepdims()).run()?;
/// assert_eq!((&b - &means).to_vec()?, [-1.5, -1.5, -1.5, 1.5, 1.5, 1.5]);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a reduction computes nothing until it is assigned or read"]
pub struct Reduction<O: Op, F, Q = [usize; 0]> {
    op: O,
    reducer: F,
    /// Which axes are reduced. A bad choice is reported when the reduction is used.
    mask: Result<<O::Rank as Rank>::Of<bool>, ShapeError>,
    rank: PhantomData<Q>,
}

impl<O: Op, F: Reducer<O::Item>> Reduction<O, F> {
    pub(super) fn new(op: O, reducer: F) -> Self {
        Reduction { op, reducer, mask: Ok(O::Rank::each(|_| true)), rank: PhantomData }
    }

    /// Reduces only along one axis, which is dropped. Negative axes count from the end.
    pub fn axis(self, axis: impl Int) -> Reduction<O, F, Smaller<O::Rank>> {
        self.over(&[axis])
    }

    /// Reduces only over these axes, which are dropped.
    pub fn axes<const K: usize>(
        self,
        axes: [impl Int; K],
    ) -> Reduction<O, F, Minus<O::Rank, [usize; K]>>
    where
        [usize; K]: Rank,
    {
        self.over(&axes)
    }

    fn over<Q>(self, axes: &[impl Int]) -> Reduction<O, F, Q> {
        let (op, reducer) = (self.op, self.reducer);
        Reduction { op, reducer, mask: shape::axis_mask::<O::Rank>(axes), rank: PhantomData }
    }

    /// The one result. It waits for queued work.
    ///
    /// # Errors
    /// As for [`Aggregate::to_vec`].
    pub fn item(self) -> Result<F::Output> {
        let plan = self.plan()?;
        let device = Device::of(plan.homes)?;
        let fits = size_of::<F::Output>().max(align_of::<F::Output>()) <= Mailbox::BYTES;
        let Some(gpu) = device.gpu().filter(|_| fits) else {
            return compute(&self, &plan, &device)?.item();
        };
        let mailbox = gpu.mailbox()?;
        // SAFETY: the slot has room for the result, and is ours until the stream has drained.
        unsafe {
            device.ask(gpu, &mailbox, |run| self.write(&plan.input, Some(run), mailbox.slot()))?;
            Ok(mailbox.read())
        }
    }
}

impl<O: Op, F, Q> Reduction<O, F, Q> {
    /// Keeps the reduced axes, with length 1.
    pub fn keepdims(self) -> Reduction<O, F, O::Rank> {
        Reduction { op: self.op, reducer: self.reducer, mask: self.mask, rank: PhantomData }
    }
}

impl<O: Op, Q, const ROOT: bool> Reduction<O, Variance<ROOT>, Q> {
    /// Divides by the count less `ddof`. It is 0 unless set, and 1 gives the sample variance.
    pub fn ddof(self, ddof: usize) -> Self {
        Reduction { reducer: Variance { ddof }, ..self }
    }
}

// SAFETY: both executors write one result for each kept index, in row-major order.
unsafe impl<O: Op, F: Reducer<O::Item>, Q: Rank> Aggregate for Reduction<O, F, Q> {
    type Item = F::Output;
    type Rank = Q;
    type Input = O;

    fn plan(&self) -> Result<Plan<O, Q>> {
        let (mask, op) = (self.mask.clone()?, Measured::new(self.op)?);
        let ((input, reads), from) = (Partition::new(op, mask)?, op.shape());
        ensure!(
            input.items() > 0 || !F::NEEDS_ITEMS,
            "cannot take the {} of no items: a reduced axis of shape {from:?} is empty",
            F::NAME
        );
        let mut axes = (0..O::Rank::N).filter(|&k| !mask[k] || Q::N == O::Rank::N);
        let shape = Q::from_fn(|_| axes.next().filter(|&k| !mask[k]).map_or(1, |k| from[k]));
        Ok(Plan { input, homes: reads.homes, shape })
    }

    unsafe fn write(
        &self,
        input: &Partition<O>,
        gpu: Option<&OnGpu>,
        address: usize,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe {
            match gpu {
                Some(grid) => reduce::<Q, _, _, _>(grid, input, self.reducer, address),
                None => cpu::reduce(input, self.reducer, address),
            }
        }
    }
}
