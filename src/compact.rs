//! Keeping only some elements: their coordinates, or their values.

use matx_core::engine::{Homes, Source, Unravel};
use matx_core::nodes::sized;
use matx_core::{Element, Elementwise, IntoOp, Op, Operand, Rank, ensure, math};
use matx_gpu_kernels::compact::Marks;
use matx_gpu_kernels::flags::Flags;
use matx_gpu_kernels::grid::element;

use crate::cuda::OnGpu;
use crate::{Device, Result, Tensor, cpu};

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
        let (mask, shape) = sized(self.cast::<bool>())?;
        let (mask, reads) = Source::to(mask, shape)?;
        let device = Device::of(reads.homes)?;
        // SAFETY: the device holds the mask, and the new tensor has a column for each true value.
        unsafe {
            let (marked, count) = Marked::counted(&device, mask)?;
            let coordinates = Tensor::unfilled(&device, [Self::Shape::N, count])?;
            marked.coordinates(shape, &coordinates).map(|()| coordinates)
        }
    }

    /// [`nonzero`](Self::nonzero) with no wait and a fixed capacity, for pipelines and graphs.
    ///
    /// `count` gets the number of such items. If that is more than the columns of `coordinates`,
    /// only the first are listed. Columns past the count are left as they were.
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
        let ((mask, shape), room) = (sized(self.cast::<bool>())?, coordinates.shape());
        ensure!(
            room[0] == Self::Shape::N,
            "shape {room:?} cannot hold coordinates within {shape:?}"
        );
        let ((mask, reads), device) = (Source::to(mask, shape)?, coordinates.device());
        device.check_holds(reads.homes.and(Homes::One(count.device().home())))?;
        // SAFETY: the device holds the mask and both tensors, which are borrowed exclusively.
        unsafe { Marked::new(device, mask, count.buffer.address)?.coordinates(shape, coordinates) }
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
        let (values, shape) = sized(self)?;
        let (values, reads) = Source::to(values, shape)?;
        let unravel = Unravel::new(values.shape);
        let (mask, mask_reads) = Source::to(mask.into_op(), shape)?;
        let device = Device::of(reads.homes.and(mask_reads.homes))?;
        // SAFETY: the device holds both inputs, and the new tensor has a slot for each true value.
        unsafe {
            let (marked, count) = Marked::counted(&device, mask)?;
            let selected = Tensor::unfilled(&device, [count])?;
            let address = selected.buffer.address;
            marked.emit(count, move |k, position| {
                element::<Self::Item>(address, k).write(values.get(unravel.index(position)));
            })?;
            Ok(selected)
        }
    }
}

impl<X: Operand> Compact for X {}

/// Which values of a mask are true, on either device.
enum Marked<'a> {
    Cpu(cpu::Marks),
    Gpu(OnGpu<'a>, Marks<OnGpu<'a>>),
}

impl<'a> Marked<'a> {
    /// Evaluates the mask, and writes the number of true values to the `i64` at `total`.
    ///
    /// # Safety
    /// `device` holds the mask and `total`, which nothing else uses.
    unsafe fn new<O: Op<Item = bool>, R: Rank>(
        device: &'a Device,
        mask: Source<O, R>,
        total: usize,
    ) -> Result<Self> {
        // SAFETY: promised by the caller.
        unsafe {
            if let Some(grid) = device.grid() {
                return Ok(Marked::Gpu(grid, Marks::new(&grid, Flags::new(mask), total)?));
            }
            let marks = cpu::Marks::new(&mask)?;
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
        let (mailbox, mut count) = (device.gpu().map(|gpu| gpu.mailbox()).transpose()?, 0i64);
        let total =
            mailbox.as_ref().map_or((&raw mut count).expose_provenance(), |mailbox| mailbox.slot());
        // SAFETY: the slot or the local is ours, and is read once the device has written it.
        unsafe {
            let marked = Marked::new(device, mask, total)?;
            device.synchronize()?;
            Ok((marked, mailbox.map_or(count, |mailbox| mailbox.read()) as usize))
        }
    }

    /// # Safety
    /// `write(k, position)` is sound on the device, for `k` below `capacity` and any position.
    unsafe fn emit(&self, capacity: usize, write: impl Fn(usize, usize) + Sync) -> Result<()> {
        match self {
            _ if capacity == 0 => Ok(()),
            Marked::Cpu(marks) => marks.emit(capacity, write),
            // SAFETY: promised by the caller.
            Marked::Gpu(grid, marks) => unsafe { marks.emit(grid, capacity, write) },
        }
    }

    /// # Safety
    /// `into` is on the device, has a row for each axis, and is used by nothing else.
    unsafe fn coordinates<R: Rank>(&self, shape: R, into: &Tensor<i64, 2>) -> Result<()> {
        let (unravel, address, [_, columns]) =
            (Unravel::new(shape), into.buffer.address, into.shape());
        // SAFETY: column `k` lies within the tensor.
        unsafe {
            self.emit(columns, move |k, position| {
                let index = unravel.index(position);
                for axis in 0..R::N {
                    element::<i64>(address, axis.wrapping_mul(columns).wrapping_add(k))
                        .write(index[axis] as i64);
                }
            })
        }
    }
}
