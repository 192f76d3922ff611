//! Giving a tensor away.

use std::ptr::{self, NonNull};

use matx_core::rank::MAX_RANK;
use matx_core::{Rank, ensure, shape};

use super::{DlTensor, Dlpack, Managed, device_of};
use crate::device::buffer::Buffer;
use crate::error::Result;
use crate::tensor::TensorOf;

/// The consumer's pointer is to the first field.
#[repr(C)]
struct Exported<M> {
    managed: M,
    shape: [i64; MAX_RANK],
    strides: [i64; MAX_RANK],
    _buffer: Buffer,
}

/// Hands a tensor's memory to a consumer, whose call of the deleter frees it.
///
/// `stream` is the argument of `__dlpack__`: that stream is made to wait for the work queued so
/// far. `None` and 1 are the legacy default stream, 2 the per-thread one, and -1 asks for no order.
///
/// A consumer could not be told that the tensor has failed. So the host waits if that is in doubt,
/// which is when it comes from an unfinished kernel that can panic.
///
/// # Safety
/// Any other `stream` is a live `CUstream` of the tensor's context.
///
/// # Errors
/// If the tensor has failed, `stream` is 0, or the driver fails.
pub unsafe fn export<M: Managed, T: Dlpack, R: Rank>(
    mut tensor: TensorOf<T, R>,
    stream: Option<isize>,
) -> Result<NonNull<M>> {
    let (device, stream) = (tensor.device(), stream.unwrap_or(1));
    ensure!(!device.is_gpu() || stream > 0 || stream == -1, "DLPack has no stream {stream}");
    tensor.buffer.place().check()?;
    if stream != -1 {
        // SAFETY: promised by the caller.
        unsafe { device.hand_over_to_stream(ptr::without_provenance_mut(stream as usize))? };
    }
    let (lens, strides) = (tensor.shape(), shape::default_strides(tensor.shape())?);
    let mut description = DlTensor {
        data: ptr::with_exposed_provenance_mut(if tensor.is_empty() {
            0
        } else {
            tensor.buffer.address
        }),
        device: device_of(device),
        ndim: R::N as i32,
        dtype: T::DTYPE,
        shape: ptr::null_mut(),
        strides: ptr::null_mut(),
        byte_offset: 0,
    };
    // Consumers let go while their kernels are still queued, on streams that we do not know.
    tensor.buffer.is_exported = true;
    let exported = Box::into_raw(Box::new(Exported {
        managed: M::new(description, delete::<M>),
        shape: std::array::from_fn(|k| lens.on(k) as i64),
        strides: std::array::from_fn(|k| {
            strides.as_ref().get(k).map_or(0, |&stride| stride as i64)
        }),
        _buffer: tensor.buffer,
    }));
    // SAFETY: the box is live, and stays where it is.
    unsafe {
        description.shape = (&raw mut (*exported).shape).cast();
        description.strides = (&raw mut (*exported).strides).cast();
        (*exported).managed = M::new(description, delete::<M>);
        Ok(NonNull::new_unchecked(exported.cast()))
    }
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: `export` made this box, and a consumer calls the deleter once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}
