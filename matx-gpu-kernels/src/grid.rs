//! What an algorithm of several kernels needs from whatever runs it.

use core::ops::Range;

use matx_core::engine::global;
use matx_core::{Element, ShapeError};

use crate::Kernel;

/// A GPU, or something that imitates one. Its work is done in order.
///
/// # Safety
/// Each method does just what it says.
pub unsafe trait Grid {
    /// Why something failed.
    type Error: From<ShapeError>;
    /// Owns memory. Dropping it frees that after the work queued so far.
    type Scratch;

    /// How many multiprocessors share its blocks.
    fn multiprocessors(&self) -> usize;

    /// The most shared memory that it can give a block.
    fn most_shared_bytes(&self) -> usize {
        crate::entry::MOST_SHARED_BYTES
    }

    /// Memory for `len` valid but arbitrary elements, and its address.
    ///
    /// # Errors
    /// If memory runs out.
    fn scratch<T: Element>(&self, len: usize) -> Result<(Self::Scratch, usize), Self::Error>;

    /// Queues a kernel. If it panics, the bytes that it was to fill are overwritten all the same.
    ///
    /// # Safety
    /// `blocks` is what the kernel was made for, the memory that it names is at home here, and
    /// nothing else may use what it writes or `fills`.
    ///
    /// # Errors
    /// If it cannot be started.
    unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        fills: Range<usize>,
    ) -> Result<(), Self::Error>;
}

/// What a launch fills if it writes these elements of a packed array. That is nothing unless they are
/// plain: the others are zeroed when they are allocated, and half of one might be no valid value.
pub fn filled<T: Element>(address: usize, len: usize) -> Range<usize> {
    address..address + if T::PLAIN { len * size_of::<T>() } else { 0 }
}

/// Element `k` of the packed array at `address`.
#[inline(always)]
pub fn element<T>(address: usize, k: usize) -> *mut T {
    global(address).cast::<T>().wrapping_add(k)
}
