//! Device memory. Everything here is ordered on the handle's stream.

use std::alloc::Layout;
use std::ptr;

use super::driver::{self, Owned, call, get, own};
use super::{Gpu, api};
use crate::{Error, Result};

/// The least alignment of any allocation from the driver.
pub(super) const DRIVER_ALIGN: usize = 256;

/// Zeroed host memory that the GPU can write.
pub(super) struct Mapped {
    host: Owned,
    /// Its address on the device.
    pub device: usize,
}

impl Mapped {
    /// # Safety
    /// `context` is current, and outlives the result.
    pub unsafe fn new(context: usize, bytes: usize) -> Result<Mapped> {
        // SAFETY: promised by the caller, and the allocation has `bytes`.
        unsafe {
            let host =
                own!(context, cuMemHostAlloc(bytes, api::HOST_ALLOC_DEVICE_MAP), cuMemFreeHost)?;
            let mapped =
                Mapped { device: get!(cuMemHostGetDevicePointer_v2(host.handle, 0))?, host };
            mapped.host::<u8>().write_bytes(0, bytes);
            Ok(mapped)
        }
    }

    pub fn host<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.host.handle)
    }
}

impl Gpu {
    /// Names the size if `error` is the driver running out of memory.
    pub(super) fn sized(&self, error: Error, bytes: usize) -> Error {
        match error {
            Error::Driver { code: api::OUT_OF_MEMORY, .. } => {
                Error::OutOfMemory { bytes, device: self.name().into() }
            }
            error => error,
        }
    }

    /// Returns the address to free, and the first address after it that is aligned for `layout`.
    pub fn allocate(&self, layout: Layout, zeroed: bool) -> Result<(usize, usize)> {
        let _current = self.enter()?;
        let bytes = layout.size() + layout.align().saturating_sub(DRIVER_ALIGN);
        let start = self.take_memory(bytes).map_err(|error| self.sized(error, layout.size()))?;
        // SAFETY: the stream is live, and only the new memory is written.
        unsafe {
            let zero = || {
                // Memory made for a graph is zero from now on, and again at this point of each replay.
                if self.is_recording() {
                    call!(cuMemsetD8Async(start, 0, bytes, self.stream))?;
                }
                self.zero(start, bytes)
            };
            if zeroed {
                zero().inspect_err(|_| self.free(start))?;
            }
            Ok((start, start.next_multiple_of(layout.align())))
        }
    }

    /// Page-locked host memory, which must not outlive `self`.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Owned> {
        let _current = self.enter()?;
        // SAFETY: the caller keeps the handle, and so the context.
        unsafe {
            own!(self.context, cuMemHostAlloc(bytes, api::HOST_ALLOC_PORTABLE), cuMemFreeHost)
        }
        .map_err(|error| self.sized(error, bytes))
    }

    /// # Safety
    /// `allocate` returned `start`, and nothing will be queued that uses it.
    pub unsafe fn free(&self, start: usize) {
        // SAFETY: promised by the caller.
        let free = |_current| unsafe { self.give_back_memory(start) };
        driver::log_failure(self.enter().and_then(free));
    }

    /// # Safety
    /// The range is device memory that the caller may write.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemsetD8Async(address, 0, bytes, self.queue(|| [address]))) }
    }

    /// Queues a copy. Each end is on the host, or in this context.
    ///
    /// # Safety
    /// Both ranges stay valid, and the target unused, until the stream has done the copy. While a
    /// graph is being recorded, both are this handle's.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemcpyAsync(to, from, bytes, self.queue(|| [to, from]))) }
    }

    /// Queues a copy from another handle's memory, which may be on another GPU.
    ///
    /// # Safety
    /// As for [`Gpu::copy`], and no graph is being recorded.
    pub unsafe fn copy_from(
        &self,
        to: usize,
        (source, from): (&Gpu, usize),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe {
            if source.context == self.context || bytes == 0 {
                return self.copy(to, from, bytes);
            }
            // A pool's memory has no context, so `cuMemcpyAsync` cannot always tell how to reach it.
            let _current = self.enter()?;
            call!(cuMemcpyPeerAsync(to, self.context, from, source.context, bytes, self.stream))
        }
    }
}
