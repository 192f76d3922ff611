//! Device memory. Everything here is ordered on the handle's stream.

use std::alloc::Layout;
use std::ptr;

use smallvec::smallvec;

use super::driver::{Current, Owned, call, get, outside_capture, own};
use super::{Gpu, Outcome, Release, Resource, api};
use crate::device::failure::Part;
use crate::error::{Error, Result};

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

    /// Memory for `layout`, and the first address in it that is aligned for that. It is to be released.
    pub fn allocate(&self, layout: Layout, zeroed: bool) -> Result<(Release, usize)> {
        let (current, bytes) =
            (self.enter()?, layout.size() + layout.align().saturating_sub(DRIVER_ALIGN));
        let is_captured = self.is_captured()?;
        let start = if is_captured {
            self.take_memory_now(bytes, &[])
        } else {
            self.find_memory(&current, bytes)
        };
        let start = start.map_err(|error| self.sized(error, layout.size()))?;
        // An address makes the same parameter each time that a replay is given it, as a count would not.
        let memory =
            Release { words: start..=start + bytes - 1, key: start | 1, what: Resource::Memory };
        // SAFETY: the stream is live, and only the new memory is written.
        let filled = unsafe {
            match (zeroed, is_captured) {
                (false, _) => Ok(()),
                // Nothing that a batch holds back uses it yet.
                (true, false) => call!(cuMemsetD8Async(start, 0, bytes, self.stream)),
                // It is zero now, and again at this point of each launch of the graph.
                (true, true) => self.zero(start, bytes).and_then(|()| {
                    self.note_arrival(
                        smallvec![Part::packed(memory.key, start..start + bytes)],
                        Outcome::Known(None),
                    )
                }),
            }
        };
        match filled {
            Ok(()) => Ok((memory, start.next_multiple_of(layout.align()))),
            Err(error) => {
                self.release(memory);
                Err(error)
            }
        }
    }

    fn find_memory(&self, current: &Current, bytes: usize) -> Result<usize> {
        let mut queue = self.lock(current);
        if let Some(start) = queue.batch.as_mut().and_then(|batch| batch.take_spare(bytes)) {
            return Ok(start);
        }
        let is_tidy = queue.captures.is_empty() && queue.unreleased.is_empty();
        drop(queue);
        if is_tidy {
            return self.take_memory(bytes);
        }
        self.tidy(current, false);
        self.take_memory(bytes).or_else(|_| {
            self.tidy(current, true);
            self.take_memory(bytes)
        })
    }

    /// Page-locked host memory, which must not outlive `self`.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<Owned> {
        let _current = self.enter()?;
        // SAFETY: the caller keeps the handle, and so the context.
        outside_capture(|| unsafe {
            own!(self.context, cuMemHostAlloc(bytes, api::HOST_ALLOC_PORTABLE), cuMemFreeHost)
        })
        .map_err(|error| self.sized(error, bytes))
    }

    /// # Safety
    /// The range is device memory that the caller may write.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        let current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe {
            call!(cuMemsetD8Async(address, 0, bytes, self.stream_for(&current, [address; 2])?))
        }
    }

    /// Queues a copy. Each end is on the host, or in this context.
    ///
    /// # Safety
    /// Both ranges stay valid, and the target unused, until the stream has done the copy. While the
    /// stream is being captured, both are this handle's.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemcpyAsync(to, from, bytes, self.stream_for(&current, [to, from])?)) }
    }

    /// Queues a copy from another handle's memory, which may be on another GPU.
    ///
    /// # Safety
    /// As for [`Gpu::copy`], and the stream is not being captured.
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
            let current = self.enter()?;
            let stream = self.stream_for(&current, [to, from])?;
            call!(cuMemcpyPeerAsync(to, self.context, from, source.context, bytes, stream))
        }
    }
}
