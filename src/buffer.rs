//! Owned memory, on either side.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr;

use matx_core::Element;

use crate::{Device, Error, Result};

/// An allocation on a device.
pub(crate) struct Buffer {
    pub address: usize,
    pub device: Device,
    owner: Owner,
}

enum Owner {
    /// No bytes, so nothing to free.
    Nothing,
    Host(Layout),
    /// The start of the allocation, which lies before `address` if that had to be aligned further.
    Gpu(usize),
}

impl Buffer {
    /// Room for `len` elements. Each is a valid `T`, and is zero if `zeroed`.
    pub fn new<T: Element>(device: &Device, len: usize, zeroed: bool) -> Result<Buffer> {
        let bytes = len.checked_mul(size_of::<T>());
        matx_core::ensure!(
            bytes.is_some_and(|bytes| bytes <= isize::MAX as usize),
            "the size of {len} elements of {} bytes overflows",
            size_of::<T>()
        );
        let layout = Layout::array::<T>(len).expect("the size fits");
        // A kernel that panics leaves elements unwritten, and stale bytes need not be a valid `T`.
        Buffer::with_layout(device, layout, zeroed || !T::PLAIN)
    }

    /// Untyped memory. On the host it is always zeroed, which costs nothing for fresh pages.
    pub fn with_layout(device: &Device, layout: Layout, zeroed: bool) -> Result<Buffer> {
        let buffer = |address, owner| Buffer { address, device: device.clone(), owner };
        if layout.size() == 0 {
            return Ok(buffer(layout.align(), Owner::Nothing));
        }
        let Some(gpu) = device.gpu() else {
            // SAFETY: the size is not zero.
            return match unsafe { alloc::alloc_zeroed(layout) }.expose_provenance() {
                0 => Err(Error::OutOfMemory { bytes: layout.size(), device: device.to_string() }),
                address => Ok(buffer(address, Owner::Host(layout))),
            };
        };
        let (start, address) = gpu.allocate(layout)?;
        let buffer = buffer(address, Owner::Gpu(start));
        if zeroed {
            // SAFETY: these bytes were just allocated.
            unsafe { gpu.zero(address, layout.size())? };
        }
        Ok(buffer)
    }

    /// Takes over a vector's memory, with no copy.
    pub fn from_vec<T: Element>(data: Vec<T>) -> Buffer {
        let mut data = ManuallyDrop::new(data);
        let layout = Layout::array::<T>(data.capacity()).expect("a vector's size fits");
        let owner = if layout.size() == 0 { Owner::Nothing } else { Owner::Host(layout) };
        Buffer { address: data.as_mut_ptr().expose_provenance(), device: Device::cpu(), owner }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match (&self.owner, self.device.gpu()) {
            // SAFETY: the global allocator gave this address for this layout.
            (Owner::Host(layout), _) => unsafe {
                alloc::dealloc(ptr::with_exposed_provenance_mut(self.address), *layout);
            },
            // SAFETY: `allocate` gave this address. The free is queued behind the work that uses it.
            (Owner::Gpu(start), Some(gpu)) => unsafe { gpu.free(*start) },
            _ => {}
        }
    }
}

/// Copies bytes from one device to another, after the work queued on both.
///
/// It waits unless both ends are on one GPU handle.
///
/// # Safety
/// Both ranges are valid on their devices, and nothing else uses the target.
pub(crate) unsafe fn copy(
    to: (&Device, usize),
    from: (&Device, usize),
    bytes: usize,
) -> Result<()> {
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        match (to.0.gpu(), from.0.gpu()) {
            (None, None) => {
                let source = ptr::with_exposed_provenance::<u8>(from.1);
                source.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(to.1), bytes);
                Ok(())
            }
            (Some(gpu), Some(_)) if to.0 == from.0 => gpu.copy(to.1, from.1, bytes),
            (None, Some(gpu)) => gpu.copy(to.1, from.1, bytes).and(gpu.synchronize()),
            (Some(gpu), _) => {
                from.0.synchronize()?;
                gpu.copy(to.1, from.1, bytes).and(gpu.wait())
            }
        }
    }
}
