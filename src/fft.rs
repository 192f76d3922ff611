//! Fourier transforms, along any axis of any expression, in `f32` and `f64`. Names and results are NumPy's.
//!
//! A transform is lazy, and is an operand like any other. What it reads is computed in its loads, and what reads
//! it in its stores. So this is one kernel, with no temporary:
//!
//! ```
//! use matx::fft::{fft, ifft};
//! use matx::prelude::*;
//!
//! let x = Tensor::from_vec([1, 4], vec![1.0f32, 2., 3., 4.])?;
//! let delay = fft(Tensor::from_vec([4], vec![0.0f32, 1., 0., 0.])?.view(), 0)?.to_tensor()?;
//! let later = ifft(fft(&x * 2.0, -1)? * &delay, -1)?.re().round();
//! assert_eq!(later.to_vec()?, [8., 2., 4., 6.]);
//! assert!(!later.describe()?.contains("temporary"));
//! # Ok::<(), matx::Error>(())
//! ```

pub use matx_core::fft::{
    Along, Axes, Norm, Precision, Sample, Transform, dct, fft, fft2, fftfreq, fftn, idct, ifft,
    ifft2, ifftn, irfft, irfft2, irfftn, next_fast_len, rfft, rfft2, rfftfreq, rfftn,
};
pub use matx_core::{fftshift, ifftshift};
