//! Fourier transforms and the signal toolbox. Each test runs on the default device, which `MATX_DEVICE` chooses,
//! and is compared with plain Rust in `f64`.

mod filters;
mod fusion;
mod reference;
mod spectra;
#[path = "../suite/support.rs"]
#[allow(dead_code, reason = "it serves the other suite too")]
mod support;
mod transforms;
