//! A shared library with a kernel in it, for a C program to call. `main.c` has the commands.

use std::ffi::c_char;
use std::slice;

use matx::prelude::*;

/// Raises `len` values to the power `gamma`, on the default device. Returns 0 and writes the device's
/// name to `message`, or returns 1 and writes the error.
///
/// # Safety
/// `values` has `len` elements, and `message` has room for 256 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn apply_gamma(
    values: *mut f32,
    len: usize,
    gamma: f32,
    message: *mut c_char,
) -> i32 {
    // SAFETY: promised by the caller.
    let (values, message) = unsafe {
        (slice::from_raw_parts_mut(values, len), slice::from_raw_parts_mut(message.cast(), 256))
    };
    let mut work = || -> matx::Result<String> {
        let mut tensor = Tensor::from_vec([len], values.to_vec())?;
        tensor.map_inplace(move |x| x.powf(gamma)).run()?;
        tensor.copy_to_slice(values)?;
        Ok(tensor.device().to_string())
    };
    let (status, text) = work().map_or_else(|error| (1, error.to_string()), |device| (0, device));
    let text = &text.as_bytes()[..text.floor_char_boundary(255)];
    message[..text.len()].copy_from_slice(text);
    message[text.len()] = 0;
    status
}
