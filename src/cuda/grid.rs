//! A GPU handle as the runner of algorithms of several kernels.

use matx_core::Element;
use matx_core::engine::Home;
use matx_gpu_kernels::Kernel;
use matx_gpu_kernels::grid::Grid;

use super::scratch::Scratch;
use super::{Gpu, Launch};
use crate::buffer::Buffer;
use crate::{Device, Error, Result};

/// A device that is known to be a GPU.
#[derive(Clone, Copy)]
pub(crate) struct OnGpu<'a>(&'a Device, pub &'a Gpu);

impl Device {
    pub(crate) fn grid(&self) -> Option<OnGpu<'_>> {
        self.gpu().map(|gpu| OnGpu(self, gpu))
    }
}

impl<'a> Grid for OnGpu<'a> {
    type Error = Error;
    type Scratch = Scratch<'a>;

    fn home(&self) -> Home {
        self.1.home()
    }

    fn multiprocessors(&self) -> usize {
        self.1.multiprocessors
    }

    fn scratch<T: Element>(&self, len: usize) -> Result<(Scratch<'a>, usize)> {
        let scratch = match self.1.kept_scratch::<T>(len)? {
            Some(kept) => kept,
            None => Scratch::Allocated(Buffer::new::<T>(self.0, len, false)?),
        };
        let address = scratch.address();
        Ok((scratch, address))
    }

    unsafe fn launch<K: Kernel>(&self, kernel: &K, blocks: usize) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.1.launch(Launch::new(kernel, blocks)) }
    }
}
