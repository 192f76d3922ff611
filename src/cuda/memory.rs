//! Device memory. Everything here is ordered on the handle's stream.

use std::alloc::Layout;
use std::ptr;

use super::Gpu;
use super::driver::{self, Owned, call, sys};
use crate::{Error, Result};

/// The freed memory that a pool keeps for reuse across waits. The rest goes back to the driver,
/// for whoever else is using the GPU.
const KEPT_BYTES: u64 = 1 << 30;

/// The least alignment of any allocation from the driver.
const DRIVER_ALIGN: usize = 256;

/// A pool of our own, since the default pool's settings belong to the host program.
///
/// # Safety
/// `context` is current, and outlives the pool.
pub(super) unsafe fn create_pool(
    context: sys::CUcontext,
    device: sys::CUdevice,
) -> Result<Owned<sys::CUmemoryPool>> {
    use sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // The fields of `CUmemPoolProps` vary with cudarc's features, but its bytes do not.
    let mut properties = [0u64; size_of::<sys::CUmemPoolProps>() / 8];
    let fields = [
        sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as i32,
        0, // Not shared with other processes.
        sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32,
        device,
    ];
    let (mut pool, mut kept) = (ptr::null_mut(), KEPT_BYTES);
    // SAFETY: those are the first fields, and the others may be zero.
    unsafe {
        properties.as_mut_ptr().cast::<[i32; 4]>().write(fields);
        call!(cuMemPoolCreate(&mut pool, properties.as_ptr().cast()))?;
        let pool = Owned::new(context, pool, |pool| call!(cuMemPoolDestroy(pool)));
        call!(cuMemPoolSetAttribute(
            pool.handle,
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            (&raw mut kept).cast()
        ))?;
        Ok(pool)
    }
}

impl Gpu {
    /// Returns the address to free, and the first address after it that is aligned for `layout`.
    pub fn allocate(&self, layout: Layout) -> Result<(usize, usize)> {
        let _current = self.enter()?;
        let (mut start, bytes) = (0, layout.size() + layout.align().saturating_sub(DRIVER_ALIGN));
        // SAFETY: the pool and the stream are live.
        match unsafe {
            call!(cuMemAllocFromPoolAsync(&mut start, bytes, self.pool.handle, self.stream()))
        } {
            Err(Error::Driver { code, .. })
                if code == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32 =>
            {
                // A failed attempt can leave the pool holding all the memory that it did get.
                // SAFETY: the pool is live.
                driver::log_failure(unsafe { call!(cuMemPoolTrimTo(self.pool.handle, 0)) });
                Err(Error::OutOfMemory { bytes: layout.size(), device: self.name().into() })
            }
            result => {
                result.map(|()| (start as usize, (start as usize).next_multiple_of(layout.align())))
            }
        }
    }

    /// # Safety
    /// `allocate` returned `start`, and nothing will be queued that uses it.
    pub unsafe fn free(&self, start: usize) {
        // SAFETY: promised by the caller.
        driver::log_failure(
            self.enter()
                .and_then(|_current| unsafe { call!(cuMemFreeAsync(start as u64, self.stream())) }),
        );
    }

    /// # Safety
    /// The range is device memory that the caller may write.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemsetD8Async(address as u64, 0, bytes, self.stream())) }
    }

    /// Queues a copy. Either end may be on the host or on any GPU.
    ///
    /// # Safety
    /// Both ranges stay valid, and the target unused, until the stream has done the copy.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.enter()?;
        // SAFETY: promised by the caller.
        unsafe { call!(cuMemcpyAsync(to as u64, from as u64, bytes, self.stream())) }
    }
}
