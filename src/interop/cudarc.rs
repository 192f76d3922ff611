//! `cudarc`'s streams and buffers. Your own dependency on it chooses the CUDA version and linking.
//!
//! ```no_run
//! use matx::interop::cudarc::{device, with_view_mut};
//! use matx::prelude::*;
//!
//! let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
//! let mut theirs = stream.clone_htod(&[1.0f32, 2.0])?;
//! with_view_mut(&device(&stream)?, &mut theirs, [2], |mut x| x.map_inplace(|x| x * 2.0).run())?;
//! assert_eq!(stream.clone_dtoh(&theirs)?, [2.0, 4.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::Arc;

use ::cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use matx_core::engine::Strided;
use matx_core::views::Layout;
use matx_core::{Element, Rank, ViewOf, ensure};

use crate::device::Device;
use crate::device::cuda::Gpu;
use crate::device::cuda::driver::log_failure;
use crate::error::Result;
use crate::tensor::ViewMutOf;
use matx_core::shape::check_len;

/// A handle that queues its work on this stream, and keeps the stream alive.
///
/// # Errors
/// As for [`Device::from_raw`].
pub fn device(stream: &Arc<CudaStream>) -> Result<Device> {
    let (context, raw) = (stream.context().cu_ctx().addr(), stream.cu_stream().addr());
    // SAFETY: the handle keeps the stream, which keeps its context.
    unsafe { Gpu::on(context, raw, Some(Box::new(stream.clone()))) }.map(Device::from_gpu)
}

fn packed<T: Element, R: Rank>(
    device: &Device,
    (stream, address, len): (&CudaStream, u64, usize),
    shape: R,
) -> Result<Strided<T, R>> {
    check_len(shape, len)?;
    let ours = device.gpu().map(|gpu| (gpu.context, gpu.stream));
    ensure!(
        ours == Some((stream.context().cu_ctx().addr(), stream.cu_stream().addr())),
        "the buffer is not on the stream of {device:?}: make the handle from the buffer's stream"
    );
    device.strided(address as usize, shape, Layout::packed(0, shape, size_of::<T>()).byte_strides())
}

/// Puts what a replay has held back on the stream, before `cudarc` can use or free the buffer again.
struct Lent<'a>(&'a Device);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        log_failure(self.0.gpu().map_or(Ok(()), Gpu::submit));
    }
}

/// Lends a buffer to `work` as a packed array. `cudarc` learns of the read when `work` returns.
///
/// # Errors
/// If `work` fails, the buffer is on another stream than `device` or has another number of
/// elements.
pub fn with_view<T: Element, R: Rank, U>(
    device: &Device,
    buffer: &impl DevicePtr<T>,
    shape: R,
    work: impl FnOnce(ViewOf<'_, T, R>) -> Result<U>,
) -> Result<U> {
    let (address, _in_use) = buffer.device_ptr(buffer.stream());
    let raw = packed(device, (buffer.stream(), address, buffer.len()), shape)?;
    let _lent = Lent(device);
    // SAFETY: the buffer is borrowed, and its later uses and its free are ordered on this stream.
    work(unsafe { ViewOf::from_strided(raw) })
}

/// Lends a buffer to `work` as a destination. See [`with_view`].
///
/// # Errors
/// As for [`with_view`].
pub fn with_view_mut<T: Element, R: Rank, U>(
    device: &Device,
    buffer: &mut impl DevicePtrMut<T>,
    shape: R,
    work: impl FnOnce(ViewMutOf<'_, T, R>) -> Result<U>,
) -> Result<U> {
    let (stream, len) = (buffer.stream().clone(), buffer.len());
    let (address, _in_use) = buffer.device_ptr_mut(&stream);
    let raw = packed(device, (&stream, address, len), shape)?;
    let _lent = Lent(device);
    // SAFETY: as above, and the borrow is exclusive.
    work(unsafe { ViewMutOf::from_strided(raw, device) })
}
