//! Memory for what one kernel leaves for the next.
//!
//! Allocating and freeing between two short kernels holds up the stream, so a handle keeps one block.

use std::sync::{Mutex, MutexGuard};

use matx_core::Element;

use super::Gpu;
use super::capture::is_capturing;
use super::driver::{Owned, own};
use super::memory::DRIVER_ALIGN;
use crate::Result;
use crate::buffer::Buffer;

const KEPT_BYTES: usize = 1 << 20;

/// The handle's block. The stream keeps its users' kernels apart, so each holds it only while it queues.
pub(crate) struct Kept(Owned);

impl Kept {
    /// # Safety
    /// `context` is current, and outlives the result.
    pub(super) unsafe fn new(context: usize) -> Result<Mutex<Kept>> {
        // SAFETY: promised by the caller.
        unsafe { own!(context, cuMemAlloc_v2(KEPT_BYTES), cuMemFree_v2) }.map(Kept).map(Mutex::new)
    }
}

/// Memory that lasts for the work queued before this is dropped.
pub(crate) enum Scratch<'a> {
    Kept(MutexGuard<'a, Kept>),
    Allocated(Buffer),
}

impl Scratch<'_> {
    pub fn address(&self) -> usize {
        match self {
            Scratch::Kept(block) => block.0.handle,
            Scratch::Allocated(buffer) => buffer.address,
        }
    }
}

impl Gpu {
    /// The kept block, if it is free and can stand for `len` valid elements.
    pub(super) fn kept_scratch<T: Element>(&self, len: usize) -> Result<Option<Scratch<'_>>> {
        let fits =
            size_of::<T>().saturating_mul(len) <= KEPT_BYTES && align_of::<T>() <= DRIVER_ALIGN;
        let _current = self.enter()?;
        // A graph may be replayed at any time, so it needs memory of its own.
        // SAFETY: the stream is live, and its context is current.
        if !fits || !T::PLAIN || self.is_recording() || unsafe { is_capturing(self.stream)? } {
            return Ok(None);
        }
        Ok(self.scratch.try_lock().ok().map(Scratch::Kept))
    }
}
