//! Fourier transforms: what each means, and how a kernel reaches the trees on either side of one.

mod cosine;
mod frequencies;
mod job;
mod numbers;
mod ports;
mod stage;
mod transforms;

pub use cosine::{dct, idct};
pub use frequencies::{fftfreq, next_fast_len, rfftfreq};
pub use job::{Form, Forward, FromReal, Inverse, Job, Kind, LONGEST, ToReal, Whole};
pub use numbers::{Precision, Sample, Turns, product};
pub use ports::{Given, Inlet, Outlet, Position};
pub use stage::{Norm, Transform, Transformed};
pub use transforms::{
    Along, Axes, fft, fft2, fftn, ifft, ifft2, ifftn, irfft, irfft2, irfftn, rfft, rfft2, rfftn,
    transform,
};
