//! Small answers, which a kernel writes straight into host memory. That saves a copy, which takes
//! as long as reading 40 MB.

use std::sync::MutexGuard;

use super::Gpu;
use super::driver::{Owned, call, own};
use super::memory::Mapped;
use crate::device::lock;
use crate::error::Result;

pub(crate) struct Mailbox {
    slot: Mapped,
    /// A word of device memory for atomics. It is zero whenever the mailbox is free.
    word: Owned,
}

impl Mailbox {
    /// The size and the alignment of the slot.
    pub const BYTES: usize = 256;

    /// # Safety
    /// `context` is current and outlives the result, and `stream` is one of its streams.
    pub(super) unsafe fn new(context: usize, stream: usize) -> Result<Mailbox> {
        // SAFETY: promised by the caller.
        unsafe {
            let word = own!(context, cuMemAlloc_v2(size_of::<u64>()), cuMemFree_v2)?;
            call!(cuMemsetD8Async(word.handle, 0, size_of::<u64>(), stream))?;
            Ok(Mailbox { slot: Mapped::new(context, Self::BYTES)?, word })
        }
    }

    /// The slot's address on the device.
    pub fn slot(&self) -> usize {
        self.slot.device
    }

    /// The word's address.
    pub fn word(&self) -> usize {
        self.word.handle
    }

    /// What the slot holds.
    ///
    /// # Safety
    /// That is a `T`, and no kernel is writing it.
    pub unsafe fn read<T>(&self) -> T {
        // SAFETY: promised by the caller.
        unsafe { self.slot.host::<T>().read_volatile() }
    }
}

impl Gpu {
    /// The mailbox, with its slot zeroed. Its user waits for the stream before letting it go.
    pub fn mailbox(&self) -> Result<MutexGuard<'_, Mailbox>> {
        self.check_not_captured("wait for a result")?;
        let mailbox = lock(&self.mailbox);
        // SAFETY: the slot has this size, and its last user's kernels have finished.
        unsafe { mailbox.slot.host::<u8>().write_bytes(0, Mailbox::BYTES) };
        Ok(mailbox)
    }
}
