//! The library's behaviour. Each test runs on the default device, which `MATX_DEVICE` chooses, and
//! is compared with plain Rust on the host.

mod assignment;
mod kernels;
mod large;
mod soundness;
mod support;
