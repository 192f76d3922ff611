//! What an algorithm of several kernels needs from whatever runs it.

use matx_core::engine::{Home, global};
use matx_core::{Element, ShapeError};

use crate::Kernel;

/// A GPU, or something that imitates one. Its work is done in order.
pub trait Grid {
    /// Why something failed.
    type Error: From<ShapeError>;
    /// Owns memory. Dropping it frees that after the work queued so far.
    type Scratch;

    /// Whose memory its kernels use.
    fn home(&self) -> Home;

    /// How many multiprocessors share its blocks.
    fn multiprocessors(&self) -> usize;

    /// Memory for `len` valid but arbitrary elements, and its address.
    ///
    /// # Errors
    /// If memory runs out.
    fn scratch<T: Element>(&self, len: usize) -> Result<(Self::Scratch, usize), Self::Error>;

    /// Queues a kernel.
    ///
    /// # Safety
    /// `blocks` is what the kernel was made for, the memory that it names is at home here, and
    /// nothing else may use what it writes.
    ///
    /// # Errors
    /// If it cannot be started.
    unsafe fn launch<K: Kernel>(&self, kernel: &K, blocks: usize) -> Result<(), Self::Error>;
}

/// Element `k` of the packed array at `address`.
#[inline(always)]
pub fn element<T>(address: usize, k: usize) -> *mut T {
    global(address).cast::<T>().wrapping_add(k)
}
