//! `cust`'s streams and buffers. `cust` links the driver, so such a program needs one to start.

use ::cust::context::ContextHandle;
use ::cust::memory::{DeviceCopy, DeviceSlice};
use ::cust::stream::Stream;
use matx_core::engine::Strided;
use matx_core::views::Layout;
use matx_core::{Element, Rank, ViewOf, ensure};

use crate::device::Device;
use crate::error::Result;
use crate::tensor::ViewMutOf;
use matx_core::shape::check_len;

/// A handle that queues its work on this stream.
///
/// # Safety
/// As for [`Device::from_raw`].
///
/// # Errors
/// As for [`Device::from_raw`].
pub unsafe fn device(context: &impl ContextHandle, stream: &Stream) -> Result<Device> {
    // SAFETY: promised by the caller.
    unsafe { Device::from_raw(context.get_inner().cast(), stream.as_inner().cast()) }
}

fn packed<T: Element + DeviceCopy, R: Rank>(
    device: &Device,
    slice: &DeviceSlice<T>,
    shape: R,
) -> Result<Strided<T, R>> {
    check_len(shape, slice.len())?;
    ensure!(device.is_gpu(), "a cust buffer cannot be used on the CPU");
    let strides = Layout::packed(0, shape, size_of::<T>()).byte_strides();
    device.strided(slice.as_device_ptr().as_raw() as usize, shape, strides)
}

/// A buffer as a packed array.
///
/// # Safety
/// As for [`Device::view`]: `cust` does not order its copies and frees with a stream.
///
/// # Errors
/// As for [`Device::view`], or if `shape` has another number of elements.
pub unsafe fn view<'a, T: Element + DeviceCopy, R: Rank>(
    device: &'a Device,
    slice: &'a DeviceSlice<T>,
    shape: R,
) -> Result<ViewOf<'a, T, R>> {
    // SAFETY: promised by the caller.
    packed(device, slice, shape).map(|raw| unsafe { ViewOf::from_strided(raw) })
}

/// A buffer as a packed destination.
///
/// # Safety
/// As for [`Device::view_mut`].
///
/// # Errors
/// As for [`view`].
pub unsafe fn view_mut<'a, T: Element + DeviceCopy, R: Rank>(
    device: &'a Device,
    slice: &'a mut DeviceSlice<T>,
    shape: R,
) -> Result<ViewMutOf<'a, T, R>> {
    // SAFETY: promised by the caller.
    packed(device, slice, shape).map(|raw| unsafe { ViewMutOf::from_strided(raw, device) })
}
