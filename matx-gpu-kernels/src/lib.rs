//! The generic GPU kernels of matx, in plain Rust over a few [`intrinsics`].
//!
//! rustc compiles them for the host along with everything else, and `cargo-matx` retargets each
//! instance of [`entry::kernel_entry`] to PTX. These items serve the `matx` crate, and may change in
//! any release.

#![no_std]

pub mod elementwise;
pub mod entry;
pub mod intrinsics;
pub mod runtime;
pub mod tiling;
pub mod tuning;

pub use entry::Kernel;
pub use matx_abi::BLOCK_THREADS;
