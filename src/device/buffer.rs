//! Owned memory, on either side.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::ptr;

use matx_core::{Element, ensure};

use crate::device::Device;
use crate::device::copy::Place;
use crate::device::cuda::driver::Owned;
use crate::device::cuda::{Release, Resource};
use crate::device::failure::{host, new_key};
use crate::error::{Error, Result};

/// An allocation on a device.
pub(crate) struct Buffer {
    pub address: usize,
    /// What the device knows it by if it fails. Memory with no bytes has none, which is 0.
    pub key: usize,
    /// Whether another library's streams may use it.
    pub is_exported: bool,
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

pub(crate) fn layout_of<T>(len: usize) -> Result<Layout> {
    let layout = Layout::array::<T>(len);
    ensure!(layout.is_ok(), "the size of {len} elements of {} bytes overflows", size_of::<T>());
    Ok(layout.expect("the size fits"))
}

impl Buffer {
    fn of(device: &Device, address: usize, key: usize, owner: Owner) -> Buffer {
        Buffer { address, key, is_exported: false, owner, device: device.clone() }
    }

    /// Room for `len` elements, which are zero if `zeroed`, and otherwise for a run to overwrite.
    pub fn new<T: Element>(device: &Device, len: usize, zeroed: bool) -> Result<Buffer> {
        // A kernel that panics leaves elements unwritten, and stale bytes need not be a valid `T`.
        Buffer::with_layout(device, layout_of::<T>(len)?, zeroed || !T::PLAIN)
    }

    /// Untyped memory. On the host it is always zeroed, which costs nothing for fresh pages.
    pub fn with_layout(device: &Device, layout: Layout, zeroed: bool) -> Result<Buffer> {
        if layout.size() == 0 {
            return Ok(Buffer::of(device, layout.align(), 0, Owner::Nothing));
        }
        let Some(gpu) = device.gpu() else {
            // SAFETY: the size is not zero.
            let address = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
            if address == 0 {
                return Err(out_of_memory(layout.size()));
            }
            prefer_huge_pages(address, layout.size());
            return Ok(Buffer::of(device, address, new_key(), Owner::Host(layout)));
        };
        let (memory, address) = gpu.allocate(layout, zeroed)?;
        Ok(Buffer::of(device, address, memory.key, Owner::Gpu(memory.words)))
    }

    /// `len` zeros in host memory that `device` can copy without staging.
    pub fn pinned<T: Element>(device: &Device, len: usize) -> Result<Buffer> {
        let layout = layout_of::<T>(len)?;
        let Some(gpu) = device.gpu() else { return Buffer::with_layout(device, layout, true) };
        let memory = gpu.allocate_pinned(layout.size() + layout.align())?;
        let address = memory.handle.next_multiple_of(layout.align());
        // SAFETY: the allocation has room for the alignment and the elements.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, layout.size()) };
        Ok(Buffer::of(device, address, 0, Owner::Pinned { _memory: memory }))
    }

    /// Takes over a vector's memory, with no copy.
    pub fn from_vec<T: Element>(data: Vec<T>) -> Buffer {
        let mut data = ManuallyDrop::new(data);
        let layout = Layout::array::<T>(data.capacity()).expect("a vector's size fits");
        let (key, owner) =
            if layout.size() == 0 { (0, Owner::Nothing) } else { (new_key(), Owner::Host(layout)) };
        Buffer::of(&Device::cpu(), data.as_mut_ptr().expose_provenance(), key, owner)
    }

    pub fn place(&self) -> Place<'_> {
        Place { device: &self.device, address: self.address, key: self.key }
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
        match (std::mem::replace(&mut self.owner, Owner::Nothing), self.device.gpu()) {
            (Owner::Host(layout), _) => {
                host::forget(self.key);
                // SAFETY: the global allocator gave this address for this layout.
                unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(self.address), layout) };
            }
            (Owner::Gpu(words), Some(gpu)) => {
                let what = if self.is_exported { Resource::Exported } else { Resource::Memory };
                gpu.release(Release { words, key: self.key, what });
            }
            _ => {}
        }
    }
}

/// An empty vector with room for `len` elements.
pub(crate) fn vec_with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut vec = Vec::new();
    vec.try_reserve_exact(len).map_err(|_| out_of_memory(len.saturating_mul(size_of::<T>())))?;
    Ok(vec)
}

/// The error for an allocation on the host.
pub(crate) fn out_of_memory(bytes: usize) -> Error {
    Error::OutOfMemory { bytes, device: Device::cpu().to_string() }
}
