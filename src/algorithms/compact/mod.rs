//! Keeping only some elements: their coordinates, or their values.

mod cpu;
mod search;

pub(crate) use search::item_at;
pub use search::{Compare, mismatch};

use std::ops::Range;

use matx_core::engine::{Homes, Measured, Source, Unravel};
use matx_core::{Element, Elementwise, IntoOp, Op, Operand, Rank, ensure, math};
use matx_gpu_kernels::compact::Marks;
use matx_gpu_kernels::flags::Flags;
use matx_gpu_kernels::grid::{element, filled};

use super::stages::prepare;
use crate::device::Device;
use crate::device::{OnGpu, Scratch};
use crate::error::Result;
use crate::plan::Plan;
use crate::tensor::Tensor;

/// Compaction of `&Tensor`, views and expressions. It takes one bit of scratch memory for each item.
pub trait Compact: Operand {
    /// The coordinates of the items that are not zero, as `[rank, n]`, in row-major order. NaN is
    /// not zero. It waits, to learn `n`.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let b = Tensor::from_vec([2, 2], vec![0, 5, 7, 0])?;
    /// assert_eq!(b.nonzero()?.to_vec()?, [0, 1, 1, 0]); // rows 0 and 1, columns 1 and 0
    /// assert_eq!((&b * 2).select(b.gt(6))?.to_vec()?, [14]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Evaluate::to_vec`](crate::Evaluate::to_vec).
    fn nonzero(self) -> Result<Tensor<i64, 2>>
    where
        Self::Item: math::Cast<bool>,
    {
        let mask = Measured::whole(self.cast::<bool>().0)?;
        let (shape, (mut source, reads)) = (mask.shape(), Source::to(mask, mask.shape())?);
        let device = Device::of(reads.homes)?;
        // SAFETY: the device holds the mask, and the new tensor has a column for each true value.
        unsafe {
            let _plan = prepared(&device, &mask, &mut source)?;
            let (marked, count) = Marked::counted(&device, source)?;
            let coordinates = Tensor::unfilled(&device, [Self::Shape::N, count])?;
            device.write(&|| coordinates.whole(), reads.homes, |gpu| {
                marked.coordinates(gpu, shape, &coordinates)
            })?;
            Ok(coordinates)
        }
    }

    /// [`nonzero`](Self::nonzero) with no wait and a fixed capacity, for pipelines and graphs.
    ///
    /// `count` gets the number of such items. If that is more than the columns of `coordinates`,
    /// only the first are listed. Columns past the count are left as they were. Both tensors count
    /// as overwritten, so one that had failed is mended.
    ///
    /// # Errors
    /// As for [`Assign::run`](crate::Assign::run), or if `coordinates` has not one row for each axis.
    fn nonzero_into(
        self,
        coordinates: &mut Tensor<i64, 2>,
        count: &mut Tensor<i64, 0>,
    ) -> Result<()>
    where
        Self::Item: math::Cast<bool>,
    {
        let mask = Measured::whole(self.cast::<bool>().0)?;
        let (shape, room) = (mask.shape(), coordinates.shape());
        ensure!(
            room[0] == Self::Shape::N,
            "shape {room:?} cannot hold coordinates within {shape:?}"
        );
        let (mut source, reads) = Source::to(mask, shape)?;
        let homes = Homes::One(count.device().home()).and(reads.homes);
        let writes = || coordinates.whole().into_iter().chain(count.whole()).collect();
        // SAFETY: the device holds the mask and both tensors, which are borrowed exclusively.
        coordinates.device().write(&writes, homes, |gpu| unsafe {
            let _plan = prepared(coordinates.device(), &mask, &mut source)?;
            Marked::new(gpu, source, count.buffer.address)?.coordinates(gpu, shape, coordinates)
        })
    }

    /// The items at which `mask`, broadcast to this shape, is true, in row-major order. Only those
    /// are evaluated. It waits, to learn how many there are.
    ///
    /// # Errors
    /// As for [`Evaluate::to_vec`](crate::Evaluate::to_vec), or if the mask does not broadcast.
    fn select(self, mask: impl IntoOp<bool>) -> Result<Tensor<Self::Item, 1>>
    where
        Self::Item: Element,
    {
        let (items, truths) = (Measured::whole(self.node())?, Measured::new(mask.into_op())?);
        let (shape, (mut values, reads)) = (items.shape(), Source::to(items, items.shape())?);
        let unravel = Unravel::new(values.shape);
        let (mut mask, mask_reads) = Source::to(truths, shape)?;
        let device = Device::of(reads.homes.and(mask_reads.homes))?;
        // SAFETY: the device holds both inputs, and the new tensor has a slot for each true value.
        unsafe {
            let mut plan = Plan::new(&device, None);
            plan.survey(&items);
            plan.survey(&truths);
            prepare(&mut plan, &mut values)?;
            prepare(&mut plan, &mut mask)?;
            let (marked, count) = Marked::counted(&device, mask)?;
            let selected = Tensor::unfilled(&device, [count])?;
            let address = selected.buffer.address;
            let write = move |k, position| {
                element::<Self::Item>(address, k).write(values.get(unravel.index(position)));
            };
            let fills = filled::<Self::Item>(address, count);
            device.write(&|| selected.whole(), reads.homes, |gpu| {
                marked.emit(gpu, count, write, fills)
            })?;
            Ok(selected)
        }
    }
}

impl<X: Operand> Compact for X {}

/// Computes the stages of `source`, which is `op` bound. It is to be evaluated while the plan lasts.
///
/// # Safety
/// `device` holds its views.
unsafe fn prepared<'a, O: Op, R: Rank>(
    device: &'a Device,
    op: &Measured<O>,
    source: &mut Source<O, R>,
) -> Result<Plan<'a>> {
    let mut plan = Plan::new(device, None);
    plan.survey(op);
    // SAFETY: promised by the caller.
    unsafe { prepare(&mut plan, source) }.map(|()| plan)
}

/// Which values of a mask are true, on either device.
enum Marked<'a> {
    Cpu(cpu::HostMarks),
    Gpu(Marks<Scratch<'a>>),
}

impl<'a> Marked<'a> {
    /// Evaluates the mask, and writes the number of true values to the `i64` at `total`.
    ///
    /// # Safety
    /// The GPU, or else the host, holds the mask and `total`, which nothing else uses.
    unsafe fn new<O: Op<Item = bool>, R: Rank>(
        gpu: Option<&OnGpu<'a, '_>>,
        mask: Source<O, R>,
        total: usize,
    ) -> Result<Self> {
        // SAFETY: promised by the caller.
        unsafe {
            if let Some(gpu) = gpu {
                return Ok(Marked::Gpu(Marks::new(gpu, Flags::new(mask), total)?));
            }
            let marks = cpu::HostMarks::new(&mask)?;
            element::<i64>(total, 0).write(marks.count as i64);
            Ok(Marked::Cpu(marks))
        }
    }

    /// Evaluates the mask, and waits for the number of true values.
    ///
    /// # Safety
    /// `device` holds the mask.
    unsafe fn counted<O: Op<Item = bool>, R: Rank>(
        device: &'a Device,
        mask: Source<O, R>,
    ) -> Result<(Self, usize)> {
        // SAFETY: the local or the slot is ours, and is read once the device has written it.
        unsafe {
            let Some(gpu) = device.gpu() else {
                let mut count = 0i64;
                let marked = Marked::new(None, mask, (&raw mut count).expose_provenance())?;
                return Ok((marked, count as usize));
            };
            let mailbox = gpu.mailbox()?;
            let marked =
                device.ask(gpu, &mailbox, |run| Marked::new(Some(run), mask, mailbox.slot()))?;
            Ok((marked, mailbox.read::<i64>() as usize))
        }
    }

    /// # Safety
    /// `gpu` is a run on the device of the marks, where `write(k, position)` is sound for `k` below
    /// `capacity` and any position, and nothing else uses `fills`.
    unsafe fn emit(
        &self,
        gpu: Option<&OnGpu>,
        capacity: usize,
        write: impl Fn(usize, usize) + Sync,
        fills: Range<usize>,
    ) -> Result<()> {
        match (self, gpu) {
            _ if capacity == 0 => Ok(()),
            (Marked::Cpu(marks), _) => marks.emit(capacity, write),
            // SAFETY: promised by the caller.
            (Marked::Gpu(marks), gpu) => unsafe {
                marks.emit(gpu.expect("the marks are on it"), capacity, write, fills)
            },
        }
    }

    /// # Safety
    /// As for `emit`. `into` is on that device, has a row for each axis, and is used by nothing else.
    unsafe fn coordinates<R: Rank>(
        &self,
        gpu: Option<&OnGpu>,
        shape: R,
        into: &Tensor<i64, 2>,
    ) -> Result<()> {
        let (unravel, address, [_, columns]) =
            (Unravel::new(shape), into.buffer.address, into.shape());
        let write = move |k: usize, position| {
            let index = unravel.index(position);
            for axis in 0..R::N {
                let place = axis.wrapping_mul(columns).wrapping_add(k);
                // SAFETY: column `k` lies within the tensor.
                unsafe { element::<i64>(address, place).write(index[axis] as i64) };
            }
        };
        // SAFETY: promised by the caller.
        unsafe { self.emit(gpu, columns, write, 0..0) }
    }
}
