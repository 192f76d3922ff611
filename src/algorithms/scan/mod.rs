//! Running totals.

mod cpu;

use matx_core::engine::{Measured, Partition};
use matx_core::reducers::Reducer;
use matx_core::shape::{self, Int};
use matx_core::{Op, Rank, ShapeError};
use matx_gpu_kernels::scan::scan;

use super::aggregate::{Aggregate, Plan};
use crate::device::OnGpu;
use crate::error::Result;

/// Lazy running totals of `O` by `F` along an axis. They have the shape of `O`.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([4], vec![3, 1, 4, 1])?;
/// assert_eq!(b.cumsum(0).to_vec()?, [3i64, 4, 8, 9]);
/// assert_eq!(b.scan(0, i32::MIN, i32::max).to_vec()?, [3, 3, 4, 4]);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a scan computes nothing until it is assigned or read"]
pub struct Scan<O, F> {
    op: O,
    reducer: F,
    /// A bad axis is reported when the scan is used.
    axis: Result<usize, ShapeError>,
}

impl<O: Op, F> Scan<O, F> {
    pub(crate) fn new(op: O, reducer: F, axis: impl Int) -> Self {
        Scan { op, reducer, axis: shape::axis(axis, O::Rank::N) }
    }
}

// SAFETY: both executors write one result for each index, in row-major order.
unsafe impl<O: Op, F: Reducer<O::Item>> Aggregate for Scan<O, F> {
    type Item = F::Output;
    type Rank = O::Rank;
    type Input = O;

    fn plan(&self) -> Result<Plan<O, O::Rank>> {
        let (axis, op) = (self.axis.clone()?, Measured::new(self.op)?);
        let (input, reads) = Partition::new(op, O::Rank::each(|k| k == axis))?;
        Ok(Plan { input, homes: reads.homes, shape: op.shape() })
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
                Some(grid) => scan(grid, input, self.reducer, address),
                None => cpu::scan(input, self.reducer, address),
            }
        }
    }
}
