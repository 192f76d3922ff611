//! Host memory that a GPU can copy to and from while the host does something else.

use std::marker::PhantomData;
use std::{ptr, slice};

use matx_core::{Element, Rank};

use crate::buffer::{self, Buffer};
use crate::cuda::driver::log_failure;
use crate::tensor::check_len;
use crate::{Device, Event, Result, TensorOf};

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

    /// The elements, once the last copy is done.
    ///
    /// # Errors
    /// If an expression has panicked on that copy's device since it last waited.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.last_copy.as_ref().map_or(Ok(()), Event::synchronize)?;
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

    /// Queues a copy on `device`, after the last one.
    ///
    /// # Safety
    /// One end is this memory. The other has as many elements on `device`, and may be so used.
    unsafe fn copy(&mut self, device: &Device, to: usize, from: usize) -> Result<()> {
        self.last_copy.as_ref().map_or(Ok(()), |event| device.wait_for(event))?;
        let bytes = self.len * size_of::<T>();
        // SAFETY: promised by the caller. The host is kept out until the event, or the wait.
        unsafe {
            let Some(gpu) = device.gpu() else {
                return buffer::copy((device, to), (device, from), bytes);
            };
            gpu.check_not_recording("copy to or from the host")?;
            gpu.copy(to, from, bytes)?;
            self.last_copy = Some(device.event().inspect_err(|_| log_failure(gpu.wait()))?);
        }
        Ok(())
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        log_failure(self.last_copy.as_ref().map_or(Ok(()), Event::reach));
    }
}

impl<T: Element, R: Rank> TensorOf<T, R> {
    /// Queues a copy of `host` into the tensor. It does not wait.
    ///
    /// # Errors
    /// If the lengths differ, or a graph is being recorded.
    pub fn upload(&mut self, host: &mut Pinned<T>) -> Result<()> {
        check_len(self.shape(), host.len)?;
        // SAFETY: the lengths agree, and the tensor is borrowed exclusively.
        unsafe { host.copy(self.device(), self.buffer.address, host.buffer.address) }
    }

    /// Queues a copy of the tensor into `host`. It does not wait.
    ///
    /// # Errors
    /// If the lengths differ, or a graph is being recorded.
    pub fn download(&self, host: &mut Pinned<T>) -> Result<()> {
        check_len(self.shape(), host.len)?;
        // SAFETY: the lengths agree, and the tensor is only read.
        unsafe { host.copy(self.device(), host.buffer.address, self.buffer.address) }
    }
}
