//! Computing an expression into new memory.

use matx_core::engine::{Home, Measured, Sink, Source, Strided};
use matx_core::{Element, Op, Operand, Rank, RankOf};
use matx_gpu_kernels::grid::filled;

use super::Assign;
use super::display::Printed;
use crate::device::Device;
use crate::device::cuda::Mailbox;
use crate::error::Result;
use crate::tensor::TensorOf;
use matx_core::views::Layout;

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
        compute(&device_of(op)?, op)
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

    /// What [`to_tensor`](Evaluate::to_tensor) would do. See [`Assign::describe`].
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let x = Tensor::<f32, 2>::zeros([100, 8])?;
    /// assert!(!x.softmax(1).describe()?.contains("temporary"));
    /// assert!((&x - x.mean().axis(0)).describe()?.contains("temporary of 32 bytes: mean: f32 [8]"));
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for that.
    fn describe(self) -> Result<String> {
        let op = Measured::whole(self.node())?;
        let device = device_of(op)?;
        // Any address will do that is aligned as a tensor is, but 0 stands for none.
        let layout = Layout::packed(256, op.shape(), size_of::<Self::Item>());
        Assign::new(&device, Strided::new(layout, device.home()), op.op()).describe()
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

/// The one element of an operator of rank 0. It waits for queued work.
pub(crate) fn item<O: Op<Item: Element, Rank: NoAxes>>(op: O) -> Result<O::Item> {
    let op = Measured::whole(op)?;
    let device = device_of(op)?;
    // SAFETY: the sink is all of the item.
    let answer = unsafe { through_mailbox(&device, op, |slot| slot.part::<_, O::Rank>(0)) };
    answer.unwrap_or_else(|| Ok(compute(&device, op)?.to_vec()?[0]))
}

/// The rank of one value.
#[diagnostic::on_unimplemented(
    message = "`item` needs one value, but this has the axes `{Self}`",
    note = "reduce over all axes, or call `to_vec` or `to_tensor`"
)]
pub trait NoAxes {}

impl NoAxes for [usize; 0] {}

/// The device of the operands, or if there are none, the default one.
pub(crate) fn device_of<O: Op>(op: Measured<O>) -> Result<Device> {
    Device::of(Source::to(op, op.shape())?.1.homes)
}

/// The slot of a GPU's mailbox.
pub(super) struct Slot {
    address: usize,
    home: Home,
    key: usize,
}

impl Slot {
    /// The one element at this offset.
    pub fn part<T: Element, R: Rank>(&self, offset: usize) -> Strided<T, R> {
        let layout = Layout::packed(self.address + offset, R::from_fn(|_| 1), size_of::<T>());
        Strided::new(layout, self.home).with_key(self.key)
    }
}

/// The one item of `op`, if the device is a GPU whose mailbox can hold that.
///
/// # Safety
/// `sink` gives the places of the parts of an item at the start of the slot.
pub(super) unsafe fn through_mailbox<D: Sink, O: Op<Item = D::Item>>(
    device: &Device,
    op: Measured<O>,
    sink: impl FnOnce(&Slot) -> D,
) -> Option<Result<O::Item>> {
    let gpu = device
        .gpu()
        .filter(|_| size_of::<O::Item>().max(align_of::<O::Item>()) <= Mailbox::BYTES)?;
    // SAFETY: the slot has room for the item, and is ours until the stream has drained.
    Some(gpu.mailbox().and_then(|mailbox| unsafe {
        let sink = |key| sink(&Slot { address: mailbox.slot(), home: device.home(), key });
        gpu.answer(&mailbox, |key| super::run(device, sink(key), op, 0..0)).map(|()| mailbox.read())
    }))
}

fn compute<O: Op<Item: Element>>(
    device: &Device,
    op: Measured<O>,
) -> Result<TensorOf<O::Item, O::Rank>> {
    let tensor = TensorOf::unfilled(device, op.shape())?;
    let fills = filled::<O::Item>(tensor.buffer.address, tensor.len());
    // SAFETY: the tensor is new.
    unsafe { super::run(device, tensor.strided(), op, fills)? };
    Ok(tensor)
}
