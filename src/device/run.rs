//! What every run does about failure, on either device.

use matx_core::engine::Homes;
use smallvec::smallvec;

use crate::device::Device;
use crate::device::OnGpu;
use crate::device::cuda::{Gpu, Mailbox};
use crate::device::failure::{Part, Parts, host};
use crate::error::{Error, Result};

impl Device {
    /// Has `work` overwrite `writes` from views with these homes. It is given the run if this is a
    /// GPU. The parts end up failed if it panics, or reads what has failed, and otherwise mended.
    #[inline]
    pub(crate) fn write<'a, T>(
        &'a self,
        writes: &dyn Fn() -> Parts,
        homes: Homes,
        work: impl FnOnce(Option<&OnGpu<'a, '_>>) -> Result<T>,
    ) -> Result<T> {
        let held = self.check_holds(homes);
        if let Some(gpu) = self.gpu() {
            return held.and_then(|()| OnGpu::run(self, gpu, writes, |run| work(Some(run))));
        }
        let is_held = held.is_ok();
        let result = held.and_then(|()| work(None));
        match result.as_ref().err() {
            // These come before anything is written.
            Some(Error::WrongDevice { .. }) => {}
            Some(Error::OutOfMemory { .. }) if is_held => {}
            error => host::record(writes, error),
        }
        result
    }

    /// Has `work` queue a run that answers into the mailbox of `gpu`, which is this handle, and waits
    /// for it. The error is that of the run, or of what it read.
    pub(crate) fn ask<'a, T>(
        &'a self,
        gpu: &'a Gpu,
        mailbox: &Mailbox,
        work: impl FnOnce(&OnGpu<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let run = |key| OnGpu::run(self, gpu, &|| smallvec![Part::packed(key, 0..1)], work);
        gpu.answer(mailbox, run)
    }
}

impl Gpu {
    /// Has `queue` make a run that writes the mailbox, as memory with the key that it is given. Then waits.
    pub(crate) fn answer<T>(
        &self,
        mailbox: &Mailbox,
        queue: impl FnOnce(usize) -> Result<T>,
    ) -> Result<T> {
        let key = mailbox.word() | 1;
        let queued = queue(key);
        // Even a run that was cut short must be done before the mailbox is let go.
        let waited = self.wait_for_key(key);
        if waited.is_err() {
            crate::device::cuda::driver::log_failure(self.forget(key));
        }
        queued.and_then(|answer| waited.map(|()| answer))
    }
}
