//! What does the work of a pass.

use std::fmt;
use std::ops::Range;

use matx_core::Element;
use matx_gpu_kernels::Kernel;
use matx_gpu_kernels::each::each;
use matx_gpu_kernels::grid::Grid;

use super::Listing;
use crate::device::cpu::threads;
use crate::device::cuda::Launch;
use crate::device::{OnGpu, Scratch};
use crate::error::{Error, Result};

/// The CPU or a GPU, or a listing in the place of either.
#[derive(Clone, Copy)]
pub(crate) enum Runner<'a, 'run> {
    Cpu(Host<'a>),
    Gpu(Launcher<'a, 'run>),
}

impl<'a, 'run> Runner<'a, 'run> {
    #[inline]
    pub(super) fn new(gpu: Option<&'run OnGpu<'a, 'run>>) -> Self {
        gpu.map_or(Runner::Cpu(Host(None)), |gpu| Runner::Gpu(Launcher::Run(gpu)))
    }

    /// Has `work(k)` done for each `k` below `len`. `name` is for descriptions.
    ///
    /// # Safety
    /// As for [`each`].
    pub unsafe fn each(
        self,
        (name, len): (&'static str, usize),
        work: impl Fn(usize) + Sync,
        fills: Range<usize>,
    ) -> Result<()> {
        match self {
            _ if len == 0 => Ok(()),
            // SAFETY: promised by the caller.
            Runner::Gpu(grid) => unsafe { each(&grid, (name, len), work, fills) },
            Runner::Cpu(host) => host.perform(
                || format!("{name} loop"),
                || threads::split(len, threads::grain(false), &|part| part.for_each(&work)),
            ),
        }
    }

    pub(super) fn listed(listing: &'a Listing) -> Self {
        match listing.is_for_gpu() {
            true => Runner::Gpu(Launcher::Listed(listing)),
            false => Runner::Cpu(Host(Some(listing))),
        }
    }
}

/// The CPU, or a listing.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a>(Option<&'a Listing>);

impl Host<'_> {
    /// Does `work`, or lists what `describe` says of it.
    #[inline]
    pub fn perform(
        self,
        describe: impl FnOnce() -> String,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        match self.0 {
            Some(listing) => {
                listing.add(describe());
                Ok(())
            }
            None => work(),
        }
    }
}

/// A run on a GPU, or a listing.
#[derive(Clone, Copy)]
pub(crate) enum Launcher<'a, 'run> {
    Run(&'run OnGpu<'a, 'run>),
    Listed(&'a Listing),
}

// SAFETY: a run is a grid. A listing starts no kernel, so nothing uses its addresses.
unsafe impl<'a> Grid for Launcher<'a, '_> {
    type Error = Error;
    type Scratch = Scratch<'a>;

    fn multiprocessors(&self) -> usize {
        match self {
            Launcher::Run(gpu) => gpu.multiprocessors(),
            Launcher::Listed(listing) => listing.gpu.map_or(1, |gpu| gpu.multiprocessors),
        }
    }

    fn most_shared_bytes(&self) -> usize {
        match self {
            Launcher::Run(gpu) => gpu.most_shared_bytes(),
            Launcher::Listed(listing) => listing.gpu.map_or(0, |gpu| gpu.most_shared_bytes),
        }
    }

    fn scratch<T: Element>(&self, len: usize) -> Result<(Scratch<'a>, usize)> {
        match self {
            Launcher::Run(gpu) => gpu.scratch::<T>(len),
            Launcher::Listed(listing) => {
                listing
                    .add(format_args!("scratch of {} bytes", len.saturating_mul(size_of::<T>())));
                Ok((Scratch::default(), align_of::<T>()))
            }
        }
    }

    #[inline]
    unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        fills: Range<usize>,
    ) -> Result<()> {
        let launch = Launch::new(kernel, blocks);
        match self {
            // SAFETY: promised by the caller.
            Launcher::Run(gpu) => unsafe { gpu.start(launch, fills) },
            Launcher::Listed(listing) => {
                listing.launch(launch, &fmt::from_fn(|f| kernel.describe(f)))
            }
        }
    }
}
