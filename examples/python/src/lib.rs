//! A Python module that runs a Rust closure on PyTorch, CuPy and NumPy arrays, with no copy.
//! `check.py` has the commands that build and use it.

mod capsule;

use matx::interop::dlpack;
use matx::prelude::*;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use capsule::{borrow, failed};

fn softplus_of(x: f32, sharpness: f32) -> f32 {
    x.max(0.0) + (-(x * sharpness).abs()).exp().ln_1p() / sharpness
}

/// A result, which any library's `from_dlpack` can take, once.
#[pyclass]
struct Array {
    tensor: Option<Tensor<f32, 2>>,
    device: Device,
    /// The address of the first element.
    #[pyo3(get)]
    address: usize,
}

#[pymethods]
impl Array {
    fn __dlpack_device__(&self) -> (i32, i32) {
        let device = dlpack::device_of(&self.device);
        (device.kind, device.id)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &mut self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(true) || dl_device.is_some_and(|device| device != self.__dlpack_device__())
        {
            return Err(PyBufferError::new_err("the array is only shared where it is, not copied"));
        }
        let tensor =
            self.tensor.take().ok_or_else(|| PyBufferError::new_err("the array was taken"))?;
        match max_version {
            Some((1.., _)) => capsule::give::<dlpack::Versioned>(py, tensor, stream),
            _ => capsule::give::<dlpack::Legacy>(py, tensor, stream),
        }
    }
}

/// Returns softplus of a float32 matrix, on the matrix's device.
#[pyfunction]
#[pyo3(name = "softplus", signature = (x, sharpness=1.0))]
fn to_new(x: &Bound<PyAny>, sharpness: f32) -> PyResult<Array> {
    let (x, device) = borrow(x)?;
    let x = x.view::<f32, 2>().map_err(failed)?;
    let tensor = apply!(move |x| softplus_of(x, sharpness), x).to_tensor().map_err(failed)?;
    Ok(Array { address: tensor.view().address(), tensor: Some(tensor), device })
}

/// Replaces a float32 matrix by its softplus, and returns the address that it wrote.
///
/// Given the handle of the CUDA stream that uses the matrix next, it does not wait.
#[pyfunction]
#[pyo3(name = "softplus_", signature = (x, sharpness=1.0, stream=None))]
fn in_place(x: &Bound<PyAny>, sharpness: f32, stream: Option<usize>) -> PyResult<usize> {
    let (mut x, device) = borrow(x)?;
    let mut x = x.view_mut::<f32, 2>().map_err(failed)?;
    x.map_inplace(move |x| softplus_of(x, sharpness)).run().map_err(failed)?;
    match stream {
        // SAFETY: the caller names a live stream.
        Some(stream) => unsafe { device.hand_over_to_stream(stream as *mut _) },
        None => device.synchronize(),
    }
    .map_err(failed)?;
    Ok(x.view().address())
}

#[pymodule]
fn softplus(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_new, module)?)?;
    module.add_function(wrap_pyfunction!(in_place, module)?)
}
