//! Running totals.

use matx_core::engine::{Homes, Partition, Reads};
use matx_core::reducers::Reducer;
use matx_core::shape::{self, Int};
use matx_core::{Expr, Op, Rank, ShapeError};
use matx_gpu_kernels::scan::scan;

use super::Aggregate;
use crate::{Device, Result, cpu};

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
    pub(super) fn new(op: O, reducer: F, axis: impl Int) -> Self {
        Scan { op, reducer, axis: shape::axis(axis, O::Rank::N) }
    }

    fn input(&self) -> Result<(Partition<O>, Reads)> {
        let axis = self.axis.clone()?;
        Ok(Partition::new(self.op, O::Rank::each(|k| k == axis))?)
    }
}

// SAFETY: both executors write one result for each index, in row-major order.
unsafe impl<O: Op, F: Reducer<O::Item>> Aggregate for Scan<O, F> {
    type Item = F::Output;
    type Rank = O::Rank;

    fn check(&self) -> Result<(O::Rank, Homes)> {
        Ok((Expr(self.op).shape()?, self.input()?.1.homes))
    }

    unsafe fn write(&self, device: &Device, address: usize) -> Result<()> {
        let (input, _) = self.input()?;
        // SAFETY: promised by the caller.
        unsafe {
            match device.grid() {
                Some(grid) => scan(&grid, &input, self.reducer, address),
                None => cpu::scan(&input, self.reducer, address),
            }
        }
    }
}
