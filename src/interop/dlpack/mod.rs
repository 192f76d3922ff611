//! DLPack, through which PyTorch, CuPy, NumPy and JAX share arrays, in both directions with no copy.
//!
//! ```
//! use matx::interop::dlpack::{Imported, Versioned, export};
//! use matx::prelude::*;
//!
//! let tensor = Tensor::from_vec([2], vec![1.0f32, 2.0])?;
//! let device = tensor.device().clone();
//! // SAFETY: no stream is named, and the managed tensor is taken over once.
//! let theirs = unsafe { Imported::new(&device, export::<Versioned, _, _>(tensor, Some(-1))?)? };
//! assert_eq!((theirs.view::<f32, 1>()? * 2.0).to_vec()?, [2.0, 4.0]);
//! # Ok::<(), matx::Error>(())
//! ```
//!
//! `examples/python` has the Python side: capsules, and the calls of `__dlpack__`.

mod abi;
mod export;
mod import;

pub use abi::{DataType, DlDevice, DlTensor, Dlpack, Legacy, Managed, Versioned};
pub use export::export;
pub use import::Imported;

use crate::device::Device;

/// What `__dlpack_device__` returns for tensors on `device`.
pub fn device_of(device: &Device) -> DlDevice {
    device.gpu().map_or(DlDevice::CPU, |gpu| DlDevice { kind: DlDevice::CUDA, id: gpu.ordinal })
}

/// The `stream` argument for a producer's `__dlpack__`, which then orders its work before that of
/// `device`. `None` is Python's `None`.
pub fn stream_of(device: &Device) -> Option<isize> {
    // The protocol forbids 0, and calls the legacy default stream 1, as the driver also does.
    device.gpu().map(|gpu| gpu.stream.max(1) as isize)
}
