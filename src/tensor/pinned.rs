//! Host memory that a GPU can copy to and from while the host does something else.

use std::marker::PhantomData;
use std::{ptr, slice};

use matx_core::engine::Homes;
use matx_core::{Element, Rank};

use crate::device::buffer::Buffer;
use crate::device::cuda::driver::{check_process, log_failure};
use crate::device::cuda::{Gpu, Outcome};
use crate::device::failure::Failure;
use crate::device::{Device, Event};
use crate::error::Result;
use crate::tensor::TensorOf;
use matx_core::shape::check_len;

/// Page-locked host memory. It knows of the last copy queued on it, and waits for that alone
/// before it is read, written or dropped.
///
/// ```
/// use matx::Pinned;
/// use matx::prelude::*;
///
/// let mut a = Tensor::<u8, 1>::zeros([3])?;
/// let mut staging = Pinned::zeros(a.device(), 3)?;
/// staging.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
/// a.upload(&mut staging)?; // None of these three waits.
/// a.map_inplace(|x| x * 2).run()?;
/// a.download(&mut staging)?;
/// assert_eq!(staging.as_slice()?, [2, 4, 6]);
/// # Ok::<(), matx::Error>(())
/// ```
pub struct Pinned<T> {
    last_copy: Option<Event>,
    /// Whether the tensor that was last downloaded had failed.
    outcome: Outcome,
    buffer: Buffer,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Pinned<T> {
    /// `len` zeros, locked through `device`. Any device can then use them. For the CPU they are
    /// ordinary memory.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        Ok(Pinned {
            last_copy: None,
            outcome: Outcome::Known(None),
            buffer: Buffer::pinned::<T>(device, len)?,
            len,
            element: PhantomData,
        })
    }

    /// Whether no copy is in progress, so that reading or writing would not wait.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn is_idle(&self) -> Result<bool> {
        self.last_copy.as_ref().map_or(Ok(true), Event::is_reached)
    }

    /// Waits for the last copy, and returns the error that it brought, if any.
    fn arrive(&self) -> Result<Option<&Failure>> {
        // A forked child has none of the memory.
        self.buffer.device.gpu().map_or(Ok(()), |_| check_process())?;
        self.last_copy.as_ref().map_or(Ok(()), Event::reach)?;
        self.outcome.reached()
    }

    /// The elements, once the last copy is done.
    ///
    /// # Errors
    /// If they were downloaded from a tensor that had failed. That lasts until the next download or
    /// [`copy_from_slice`](Self::copy_from_slice).
    pub fn as_slice(&self) -> Result<&[T]> {
        self.arrive()?.map_or(Ok(()), |failure| Err(failure.hear()))?;
        // SAFETY: the elements are initialised, and a new copy would need `&mut self`.
        Ok(unsafe {
            slice::from_raw_parts(ptr::with_exposed_provenance(self.buffer.address), self.len)
        })
    }

    /// The elements, to write, once the last copy is done.
    ///
    /// # Errors
    /// As for [`as_slice`](Self::as_slice).
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.as_slice()?;
        let first = ptr::with_exposed_provenance_mut(self.buffer.address);
        // SAFETY: as above, and `self` is borrowed exclusively.
        Ok(unsafe { slice::from_raw_parts_mut(first, self.len) })
    }

    /// Overwrites the elements, once the last copy is done, even if they have failed.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        check_len([self.len], values.len())?;
        self.arrive()?;
        self.outcome = Outcome::Known(None);
        self.as_mut_slice().map(|elements| elements.copy_from_slice(values))
    }

    /// Has `queue` put a copy on `gpu`, which is the handle of `device`, after the last one.
    fn enqueue(
        &mut self,
        device: &Device,
        gpu: &Gpu,
        queue: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        gpu.check_not_captured("copy to or from a device")?;
        self.last_copy.as_ref().map_or(Ok(()), |event| device.wait_for(event))?;
        // The host is kept out until the event, or the wait.
        let event = queue(self).and_then(|()| device.event());
        self.last_copy = Some(event.inspect_err(|_| log_failure(gpu.wait()))?);
        Ok(())
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        let reached = self.last_copy.as_ref().map_or(Ok(()), Event::reach);
        log_failure(reached.and_then(|()| self.outcome.reached().map(drop)));
    }
}

impl<T: Element, R: Rank> TensorOf<T, R> {
    /// Queues a copy of `host` into the tensor, which fails if that has. It does not wait.
    ///
    /// # Errors
    /// If the lengths differ, or the stream is being captured. On the CPU, also if `host` has failed.
    pub fn upload(&mut self, host: &mut Pinned<T>) -> Result<()> {
        check_len(self.shape(), host.len)?;
        let Some(gpu) = self.device().gpu() else {
            if let Some(error) = host.arrive()?.map(Failure::hear) {
                return self.device().write(&|| self.whole(), Homes::Anywhere, |_| Err(error));
            }
            return self.copy_from_slice(host.as_slice()?);
        };
        host.enqueue(self.device(), gpu, |host| {
            // SAFETY: the lengths agree, and the tensor is borrowed exclusively.
            unsafe { gpu.copy(self.buffer.address, host.buffer.address, self.bytes())? };
            gpu.note_arrival(self.whole(), host.outcome.clone())
        })
    }

    /// Queues a copy of the tensor into `host`, which fails if this has. It does not wait.
    ///
    /// # Errors
    /// If the lengths differ, or the stream is being captured. On the CPU, also if the tensor has failed.
    pub fn download(&self, host: &mut Pinned<T>) -> Result<()> {
        check_len(self.shape(), host.len)?;
        let Some(gpu) = self.device().gpu() else {
            host.arrive()?;
            host.outcome = Outcome::Known(None);
            let copied = self.copy_to_slice(host.as_mut_slice()?);
            return copied
                .inspect_err(|error| host.outcome = Outcome::Known(Some(Failure::heard(error))));
        };
        host.enqueue(self.device(), gpu, |host| {
            host.outcome = gpu.outcome(self.buffer.key)?;
            // SAFETY: the lengths agree, and the tensor is only read.
            unsafe { gpu.copy(host.buffer.address, self.buffer.address, self.bytes()) }
        })
    }
}
