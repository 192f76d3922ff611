//! Owned memory, on either side.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::ptr;

use matx_core::{Element, ensure};

use crate::cuda::driver::Owned;
use crate::{Device, Error, Result};

/// An allocation on a device.
pub(crate) struct Buffer {
    pub address: usize,
    owner: Owner,
    /// Keeps the context alive, so it is dropped last.
    pub device: Device,
}

enum Owner {
    /// No bytes, so nothing to free.
    Nothing,
    Host(Layout),
    /// Page-locked host memory, which the device's driver gave.
    Pinned {
        _memory: Owned,
    },
    /// The allocation, which starts before `address` if that had to be aligned further.
    Gpu(RangeInclusive<usize>),
}

fn layout_of<T>(len: usize) -> Result<Layout> {
    let layout = Layout::array::<T>(len);
    ensure!(layout.is_ok(), "the size of {len} elements of {} bytes overflows", size_of::<T>());
    Ok(layout.expect("the size fits"))
}

impl Buffer {
    /// Room for `len` elements. Each is a valid `T`, and is zero if `zeroed`.
    pub fn new<T: Element>(device: &Device, len: usize, zeroed: bool) -> Result<Buffer> {
        // A kernel that panics leaves elements unwritten, and stale bytes need not be a valid `T`.
        Buffer::with_layout(device, layout_of::<T>(len)?, zeroed || !T::PLAIN)
    }

    /// Untyped memory. On the host it is always zeroed, which costs nothing for fresh pages.
    pub fn with_layout(device: &Device, layout: Layout, zeroed: bool) -> Result<Buffer> {
        let buffer = |address, owner| Buffer { address, owner, device: device.clone() };
        if layout.size() == 0 {
            return Ok(buffer(layout.align(), Owner::Nothing));
        }
        let Some(gpu) = device.gpu() else {
            // SAFETY: the size is not zero.
            let address = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
            if address == 0 {
                return Err(Error::OutOfMemory {
                    bytes: layout.size(),
                    device: device.to_string(),
                });
            }
            prefer_huge_pages(address, layout.size());
            return Ok(buffer(address, Owner::Host(layout)));
        };
        let (start, address) = gpu.allocate(layout, zeroed)?;
        Ok(buffer(address, Owner::Gpu(start..=address + layout.size() - 1)))
    }

    /// `len` zeros in host memory that `device` can copy without staging.
    pub fn pinned<T: Element>(device: &Device, len: usize) -> Result<Buffer> {
        let layout = layout_of::<T>(len)?;
        let Some(gpu) = device.gpu() else { return Buffer::with_layout(device, layout, true) };
        let memory = gpu.allocate_pinned(layout.size() + layout.align())?;
        let address = memory.handle.next_multiple_of(layout.align());
        // SAFETY: the allocation has room for the alignment and the elements.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, layout.size()) };
        Ok(Buffer { address, owner: Owner::Pinned { _memory: memory }, device: device.clone() })
    }

    /// Takes over a vector's memory, with no copy.
    pub fn from_vec<T: Element>(data: Vec<T>) -> Buffer {
        let mut data = ManuallyDrop::new(data);
        let layout = Layout::array::<T>(data.capacity()).expect("a vector's size fits");
        let owner = if layout.size() == 0 { Owner::Nothing } else { Owner::Host(layout) };
        Buffer { address: data.as_mut_ptr().expose_provenance(), device: Device::cpu(), owner }
    }
}

/// Filling fresh memory is mostly page faults, and huge pages have 512 times fewer.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(address: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let start = address.next_multiple_of(HUGE_PAGE);
        let len = (address + bytes - start) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the pages are ours, and the advice does not change what they hold.
        unsafe { libc::madvise(ptr::with_exposed_provenance_mut(start), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: usize, _: usize) {}

impl Drop for Buffer {
    fn drop(&mut self) {
        match &self.owner {
            // SAFETY: the global allocator gave this address for this layout.
            Owner::Host(layout) => unsafe {
                alloc::dealloc(ptr::with_exposed_provenance_mut(self.address), *layout);
            },
            Owner::Gpu(range) => {
                let start = *range.start();
                // SAFETY: `allocate` gave this address. The free is queued behind the work that uses it.
                self.device.when_unused(range.clone(), move |gpu| unsafe { gpu.free(start) });
            }
            Owner::Nothing | Owner::Pinned { .. } => {}
        }
    }
}

/// Copies bytes from one device to another, after the work queued on both, and before any later work.
///
/// It waits if one end is on the host.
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
            (Some(target), Some(source)) => {
                target.follow(source)?;
                target.copy_from(to.1, (source, from.1), bytes).and(source.follow(target))
            }
            (None, Some(gpu)) => {
                gpu.check_not_recording("copy to the host")?;
                gpu.copy(to.1, from.1, bytes).and(gpu.synchronize())
            }
            (Some(gpu), None) => {
                gpu.check_not_recording("copy from the host")?;
                gpu.copy(to.1, from.1, bytes).and(gpu.wait())
            }
        }
    }
}
