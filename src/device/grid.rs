//! A GPU handle as the runner of algorithms of several kernels.

use std::cell::Cell;
use std::ops::Range;
use std::sync::MutexGuard;

use matx_core::Element;
use matx_gpu_kernels::Kernel;
use matx_gpu_kernels::grid::Grid;

use crate::device::Device;
use crate::device::buffer::Buffer;
use crate::device::cuda::driver::log_failure;
use crate::device::cuda::{Gpu, Kept, Launch, Outcome};
use crate::device::failure::{Failure, Parts};
use crate::error::{Error, Result};

/// Memory that lasts for the work queued before this is dropped.
#[derive(Default)]
pub struct Scratch<'a> {
    _kept: Option<MutexGuard<'a, Kept>>,
    _allocated: Option<Buffer>,
}

/// One run on a GPU. If any of its kernels panics, or reads what has failed, its destinations fail.
pub struct OnGpu<'a, 'run> {
    device: &'a Device,
    gpu: &'a Gpu,
    writes: &'run dyn Fn() -> Parts,
    is_started: Cell<bool>,
}

impl<'a> OnGpu<'a, '_> {
    /// Has `work` queue a run. `gpu` is the handle of `device`.
    #[inline]
    pub(crate) fn run<T>(
        device: &'a Device,
        gpu: &'a Gpu,
        writes: &dyn Fn() -> Parts,
        work: impl FnOnce(&OnGpu<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let run = OnGpu { device, gpu, writes, is_started: Cell::new(false) };
        work(&run).inspect_err(|error| run.give_up(error))
    }

    #[cold]
    fn give_up(&self, error: &Error) {
        if self.is_started.get() {
            log_failure(
                self.gpu.note_arrival((self.writes)(), Outcome::Known(Some(Failure::heard(error)))),
            );
        }
    }

    /// # Safety
    /// As for [`Grid::launch`].
    pub(crate) unsafe fn start(&self, launch: Launch<'_>, fills: Range<usize>) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.gpu.launch(launch, fills, self.writes, !self.is_started.get())? };
        self.is_started.set(true);
        Ok(())
    }
}

// SAFETY: the handle's stream does its work in order.
unsafe impl<'a> Grid for OnGpu<'a, '_> {
    type Error = Error;
    type Scratch = Scratch<'a>;

    fn multiprocessors(&self) -> usize {
        self.gpu.multiprocessors
    }

    fn most_shared_bytes(&self) -> usize {
        self.gpu.most_shared_bytes
    }

    fn scratch<T: Element>(&self, len: usize) -> Result<(Scratch<'a>, usize)> {
        if let Some(kept) = self.gpu.kept_scratch::<T>(len)? {
            let address = kept.address();
            return Ok((Scratch { _kept: Some(kept), _allocated: None }, address));
        }
        let buffer = Buffer::new::<T>(self.device, len, false)?;
        let address = buffer.address;
        Ok((Scratch { _kept: None, _allocated: Some(buffer) }, address))
    }

    unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        fills: Range<usize>,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.start(Launch::new(kernel, blocks), fills) }
    }
}
