//! Memory for what one kernel leaves for the next.
//!
//! Allocating and freeing between two short kernels holds up the stream, so a handle keeps one block.

use std::sync::{Mutex, MutexGuard};

use matx_core::Element;

use super::Gpu;
use super::driver::{Owned, call, own};
use super::memory::DRIVER_ALIGN;
use crate::Result;
use crate::buffer::Buffer;

const KEPT_BYTES: usize = 1 << 20;

/// The handle's block. The stream keeps its users' kernels apart, so each holds it only while it queues.
pub(crate) struct Kept(Owned);

impl Kept {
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

/// Memory that lasts for the work queued before this is dropped.
pub struct Scratch<'a> {
    pub(super) address: usize,
    _kept: Option<MutexGuard<'a, Kept>>,
    _allocated: Option<Buffer>,
}

impl Scratch<'_> {
    pub(super) fn allocated(buffer: Buffer) -> Self {
        Scratch { address: buffer.address, _kept: None, _allocated: Some(buffer) }
    }
}

impl Gpu {
    /// The kept block, if it is free and can stand for `len` valid elements.
    pub(super) fn kept_scratch<T: Element>(&self, len: usize) -> Result<Option<Scratch<'_>>> {
        let fits =
            size_of::<T>().saturating_mul(len) <= KEPT_BYTES && align_of::<T>() <= DRIVER_ALIGN;
        let _current = self.enter()?;
        // The host program's graph may be launched at any time, so it needs memory of its own.
        if !fits || !T::PLAIN || self.is_captured()? {
            return Ok(None);
        }
        let kept = self.scratch.try_lock().ok();
        Ok(kept.map(|kept| Scratch { address: kept.0.handle, _kept: Some(kept), _allocated: None }))
    }
}
