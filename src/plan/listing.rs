//! What a run would do, in the place of doing it.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::fmt::Display;

use crate::device::Device;
use crate::device::cuda::Launch;
use crate::error::Result;

/// What the choice of kernels depends on, of a GPU.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub multiprocessors: usize,
    pub most_shared_bytes: usize,
}

impl Capacity {
    /// That of the GPU that `ptx` assumes where there is none.
    pub const USUAL: Capacity = Capacity { multiprocessors: 128, most_shared_bytes: 227 << 10 };

    /// That of a device, if it is a GPU.
    pub fn of(device: &Device) -> Option<Capacity> {
        let gpu = device.gpu()?;
        Some(Capacity {
            multiprocessors: gpu.multiprocessors,
            most_shared_bytes: gpu.most_shared_bytes,
        })
    }
}

/// A line for each pass and each temporary.
pub(crate) struct Listing {
    /// That of the GPU that it is for, if it is for one.
    pub(super) gpu: Option<Capacity>,
    lines: RefCell<Vec<String>>,
    ptx: Cell<&'static str>,
}

impl Listing {
    /// One for the CPU, or for a GPU.
    pub fn new(gpu: Option<Capacity>) -> Listing {
        Listing { gpu, lines: RefCell::default(), ptx: Cell::default() }
    }

    pub(super) fn is_for_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    pub(super) fn add(&self, line: impl Display) {
        self.lines.borrow_mut().push(line.to_string());
    }

    /// Lists a temporary, and gives an address that is aligned as its own would be.
    pub(super) fn temporary(&self, layout: Layout, what: String) -> usize {
        self.add(format_args!("temporary of {} bytes: {what}", layout.size()));
        layout.align().max(256)
    }

    /// Lists a kernel, which must exist.
    pub(super) fn launch(&self, launch: Launch<'_>, what: &dyn Display) -> Result<()> {
        self.ptx.set(launch.ptx()?);
        self.add(what);
        Ok(())
    }

    /// A description: a tree, its destination, and then the lines.
    pub fn after(self, tree: &str, shape: &[usize], device: &Device) -> String {
        let lines: String = self.lines.borrow().iter().map(|line| format!("\n  {line}")).collect();
        format!("{tree}\ninto {shape:?} on {device}:{lines}")
    }

    /// The PTX of the last kernel.
    pub fn ptx(&self) -> &'static str {
        self.ptx.get()
    }
}
