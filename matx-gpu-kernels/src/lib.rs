//! The generic GPU kernels of matx, in plain Rust over a few [`intrinsics`].
//!
//! rustc compiles them for the host along with everything else, and `cargo-matx` retargets each
//! instance of [`entry::kernel_entry`] to PTX. These items serve the `matx` crate, and may change in
//! any release.

#![no_std]

pub mod area;
pub mod assign;
pub mod block;
mod board;
pub mod compact;
pub mod each;
pub mod entry;
pub mod fft;
pub mod flags;
pub mod flood;
pub mod grid;
pub mod intrinsics;
mod merge;
pub mod order;
mod postbox;
pub mod ragged;
pub mod reduce;
mod row_team;
pub mod rows;
pub mod runtime;
pub mod scan;
pub mod search;
mod serial;
mod slabs;
mod stream;
pub mod sweep;
mod tailored;
pub mod tiling;
pub mod tuning;
pub mod warp;
pub mod windows;

pub use entry::Kernel;
pub use matx_abi::BLOCK_THREADS;
