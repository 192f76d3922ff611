//! Memory for what one kernel leaves for the next.
//!
//! Allocating and freeing between two short kernels holds up the stream, so a handle keeps one block.

use std::sync::{Mutex, MutexGuard};

use matx_core::Element;

use super::Gpu;
use super::driver::{Owned, call, own};
use super::memory::DRIVER_ALIGN;
use crate::error::Result;

const KEPT_BYTES: usize = 1 << 20;

/// The handle's block. The stream keeps its users' kernels apart, so each holds it only while it queues.
pub(crate) struct Kept(Owned);

impl Kept {
    pub fn address(&self) -> usize {
        self.0.handle
    }

    /// # Safety
    /// `context` is current and outlives the result, and `stream` is one of its streams.
    pub(super) unsafe fn new(context: usize, stream: usize) -> Result<Mutex<Kept>> {
        // SAFETY: promised by the caller.
        unsafe {
            let block = own!(context, cuMemAlloc_v2(KEPT_BYTES), cuMemFree_v2)?;
            call!(cuMemsetD8Async(block.handle, 0, KEPT_BYTES, stream))
                .map(|()| Mutex::new(Kept(block)))
        }
    }
}

impl Gpu {
    /// The kept block, if it is free and can stand for `len` valid elements.
    pub fn kept_scratch<T: Element>(&self, len: usize) -> Result<Option<MutexGuard<'_, Kept>>> {
        let fits =
            size_of::<T>().saturating_mul(len) <= KEPT_BYTES && align_of::<T>() <= DRIVER_ALIGN;
        let _current = self.enter()?;
        // The host program's graph may be launched at any time, so it needs memory of its own.
        if !fits || !T::PLAIN || self.is_captured()? {
            return Ok(None);
        }
        Ok(self.scratch.try_lock().ok())
    }
}
