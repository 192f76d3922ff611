//! DLPack's Python protocol: capsules, and the calls that make them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr::NonNull;
use std::sync::Mutex;

use matx::interop::dlpack::{self, DlDevice, Imported, Legacy, Managed, Versioned};
use matx::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub fn failed(error: matx::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Our one handle for the device of an array.
fn device_of(array: &Bound<PyAny>) -> PyResult<Device> {
    static HANDLES: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());
    let (kind, ordinal): (i32, usize) = array.call_method0("__dlpack_device__")?.extract()?;
    if kind != DlDevice::CUDA {
        return Ok(Device::cpu());
    }
    Ok(match HANDLES.lock().expect("opening does not panic").entry(ordinal) {
        Entry::Occupied(handle) => handle.get().clone(),
        Entry::Vacant(slot) => slot.insert(Device::cuda(ordinal).map_err(failed)?).clone(),
    })
}

/// Borrows any array that has `__dlpack__`. Its library orders its own stream before ours.
pub fn borrow(array: &Bound<PyAny>) -> PyResult<(Imported, Device)> {
    let (device, py) = (device_of(array)?, array.py());
    let options = PyDict::new(py);
    options.set_item("stream", dlpack::stream_of(&device))?;
    options.set_item("max_version", (1, 0))?;
    let capsule = match array.call_method("__dlpack__", (), Some(&options)) {
        // The protocol's way to learn that a library predates version 1.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            options.del_item("max_version")?;
            array.call_method("__dlpack__", (), Some(&options))?
        }
        capsule => capsule?,
    };
    let taken = take::<Versioned>(&capsule, &device).or_else(|| take::<Legacy>(&capsule, &device));
    let taken = taken.ok_or_else(|| PyTypeError::new_err("__dlpack__ gave no DLPack capsule"))?;
    Ok((taken.map_err(failed)?, device))
}

/// The managed tensor in a capsule that nobody has taken.
///
/// # Safety
/// The object is live, and this thread is attached to the interpreter.
unsafe fn content<M: Managed>(capsule: *mut ffi::PyObject) -> Option<NonNull<M>> {
    let name = M::CAPSULE_NAMES[0].as_ptr();
    // SAFETY: promised by the caller.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, name) == 1)
            .then(|| NonNull::new(ffi::PyCapsule_GetPointer(capsule, name).cast()))?
    }
}

fn take<M: Managed>(capsule: &Bound<PyAny>, device: &Device) -> Option<matx::Result<Imported>> {
    // SAFETY: the name vouches for the content, and the new name makes that ours.
    unsafe {
        let managed = content::<M>(capsule.as_ptr())?;
        ffi::PyCapsule_SetName(capsule.as_ptr(), M::CAPSULE_NAMES[1].as_ptr());
        Some(Imported::new(device, managed))
    }
}

pub fn give<M: Managed>(
    py: Python<'_>,
    tensor: Tensor<f32, 2>,
    stream: Option<isize>,
) -> PyResult<Bound<'_, PyAny>> {
    unsafe extern "C" fn destroy<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: if no consumer has renamed the capsule, it still owns its content.
        unsafe { content::<M>(capsule).into_iter().for_each(|managed| M::delete(managed.as_ptr())) }
    }
    // SAFETY: the consumer names a live stream, and the capsule owns the export.
    unsafe {
        let managed = dlpack::export::<M, _, _>(tensor, stream).map_err(failed)?.as_ptr();
        let capsule =
            ffi::PyCapsule_New(managed.cast(), M::CAPSULE_NAMES[0].as_ptr(), Some(destroy::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| M::delete(managed))
    }
}
