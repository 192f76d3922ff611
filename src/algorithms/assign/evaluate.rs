//! Computing an expression into new memory.

use matx_core::engine::{Measured, Source};
use matx_core::{Element, Op, Operand, RankOf};
use matx_gpu_kernels::grid::filled;

use crate::algorithms::assign;
use crate::arrays::Printed;
use crate::device::Device;
use crate::error::Result;
use crate::tensor::TensorOf;

/// Turns `&Tensor`, views and expressions into tensors and vectors.
pub trait Evaluate: Operand<Item: Element> {
    /// Computes a new tensor, on the device of the operands, or if there are none, the default one.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let b = Tensor::from_vec([1, 2], vec![1, 2])?;
    /// assert_eq!(b.t().to_tensor()?.shape(), [2, 1]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// Views captured by a closure are not operands. If those are on another device than the
    /// default, use [`to_tensor_on`](Evaluate::to_tensor_on).
    ///
    /// # Errors
    /// As for [`Assign::run`](crate::Assign::run), or if the expression has no shape of its own, or
    /// memory runs out.
    fn to_tensor(self) -> Result<TensorOf<Self::Item, RankOf<Self>>> {
        let op = Measured::whole(self.node())?;
        let (_, reads) = Source::to(op, op.shape())?;
        compute(&Device::of(reads.homes)?, op)
    }

    /// Computes a new tensor on `device`, which must hold the operands.
    ///
    /// # Errors
    /// As for [`to_tensor`](Evaluate::to_tensor).
    fn to_tensor_on(self, device: &Device) -> Result<TensorOf<Self::Item, RankOf<Self>>> {
        compute(device, Measured::whole(self.node())?)
    }

    /// Computes the elements and brings them to the host, in row-major order.
    ///
    /// # Errors
    /// As for [`to_tensor`](Evaluate::to_tensor) and [`TensorOf::to_vec`].
    fn to_vec(self) -> Result<Vec<Self::Item>> {
        self.to_tensor()?.to_vec()
    }

    /// Computes the elements that printing shows, which of a large array are only those at its edges.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let ramp = matx::arange(0, 5000, 1)?;
    /// assert_eq!(ramp.display()?.to_string(), "[   0    1    2 ... 4997 4998 4999]");
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`to_vec`](Evaluate::to_vec).
    fn display(self) -> Result<Printed<Self::Item>> {
        Printed::of(self)
    }
}

impl<X: Operand<Item: Element>> Evaluate for X {}

fn compute<O: Op<Item: Element>>(
    device: &Device,
    op: Measured<O>,
) -> Result<TensorOf<O::Item, O::Rank>> {
    let tensor = TensorOf::unfilled(device, op.shape())?;
    let fills = filled::<O::Item>(tensor.buffer.address, tensor.len());
    // SAFETY: the tensor is new.
    unsafe { assign::run(device, tensor.strided(), op, fills)? };
    Ok(tensor)
}
