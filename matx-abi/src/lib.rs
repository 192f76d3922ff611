//! What `cargo-matx` and the matx library agree on: the table of kernels that one writes into a
//! program and the other reads, and the record that a kernel leaves when it panics.
//!
//! The table lives only inside a built program, so its format may change in any release.

#![no_std]

extern crate alloc;

mod codec;
mod fault;
pub mod twin;

use alloc::vec::Vec;

pub use codec::{decode, encode};
pub use fault::{Claims, FIXED_SLOTS, Fault, RING_SLOTS, Slot, Slots, slot_of};

/// The linker section that holds the table. Tables from several objects simply follow each other.
pub const SECTION: &str = "matx_kernels";

/// The threads in a block, for every kernel.
pub const BLOCK_THREADS: usize = 256;
/// The most in a block of a kernel that chooses its own.
pub const MOST_BLOCK_THREADS: usize = 1024;

/// The driver that the PTX needs, as `cuDriverGetVersion` counts: CUDA 12.1.
pub const OLDEST_DRIVER: i32 = 12_010;

/// The compute capability that the PTX needs.
pub const OLDEST_GPU: (usize, usize) = (7, 5);

/// The name of the entry point in each PTX module.
pub const KERNEL_NAME: &core::ffi::CStr = c"matx_kernel";

/// Whether a parameter is too large or too strictly aligned for the launch to carry, so that the
/// kernel takes its address in device memory instead.
pub const fn passed_by_address(size: usize, align: usize) -> bool {
    size > 32_000 || align > 64
}

/// What the device compiler made of one kernel type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// The hash of the type's id.
    pub key: u64,
    /// The type's name.
    pub name: &'a str,
    /// Why it cannot run on a GPU. Empty if it can.
    pub refusal: &'a str,
    /// Its compiled forms. A launch takes the first whose guards hold; the last has none.
    pub variants: Vec<Variant<'a>>,
    /// The places where it can panic.
    pub sites: Vec<Site<'a>>,
    /// The offsets in its parameter of the keys of the tensors that it reads. A word there is one
    /// only if the word before it is the home of the launch.
    pub reads: Vec<u64>,
    /// For each word of its parameter, a mask of the bytes that it loads. Empty if that is not known.
    pub loaded: Vec<u64>,
    /// The offsets in its parameter that its [`twin::TWIN`] marks name.
    pub twins: Vec<u64>,
    /// The same for [`twin::FIXED`].
    pub fixed: Vec<u64>,
}

/// One compiled form of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant<'a> {
    /// What it assumes of the parameter.
    pub guards: Vec<Guard>,
    /// Its PTX module.
    pub ptx: &'a str,
}

/// The assumption that the 64-bit word at `offset` in the parameter has `word & mask == bits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guard {
    /// Where the word is, in bytes.
    pub offset: u64,
    /// The bits that matter.
    pub mask: u64,
    /// Their values.
    pub bits: u64,
}

/// In a message, stands for a `&'static Location` that the host gave to the kernel.
pub const CALLER: &str = "{caller}";

/// A place where a kernel can panic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site<'a> {
    /// The message. `{0}` and `{1}` stand for the [`Fault::values`], `{signed}` for the first with a
    /// sign, `{float}` for the second as an `f64`, and [`CALLER`] for [`Fault::caller`].
    pub message: &'a str,
    /// `file:line:column`, or empty if unknown.
    pub location: &'a str,
}
