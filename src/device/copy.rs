//! Copies between devices, which carry failure with the bytes.

use std::ptr;

use smallvec::smallvec;

use crate::device::CPU;
use crate::device::Device;
use crate::device::cuda::Outcome;
use crate::device::failure::{Failure, Part, Parts, host};
use crate::error::Result;

/// Where a copy starts or ends.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub device: &'a Device,
    pub address: usize,
    /// The key of the memory, or 0.
    pub key: usize,
}

impl Place<'_> {
    /// Memory of the caller's, on the host.
    pub fn host<T>(first: *const T) -> Place<'static> {
        Place { device: &CPU, address: first.expose_provenance(), key: 0 }
    }

    pub fn parts(&self, bytes: usize) -> Parts {
        smallvec![Part::packed(self.key, self.address..self.address + bytes)]
    }

    /// The error of the memory, if it has failed. It waits only if it may have.
    pub fn check(&self) -> Result<()> {
        self.device.gpu().map_or_else(|| host::check(self.key), |gpu| gpu.check(self.key))
    }

    /// [`check`](Self::check), which also fails `bytes` at `to` with that error.
    fn pass_on(&self, to: Place<'_>, bytes: usize) -> Result<()> {
        self.check().or_else(|error| {
            match to.device.gpu() {
                Some(gpu) => {
                    gpu.note_arrival(to.parts(bytes), Outcome::Known(Some(Failure::heard(&error))))?
                }
                None => host::record(&|| to.parts(bytes), Some(&error)),
            }
            Err(error)
        })
    }
}

/// Copies bytes from one device to another, after the work queued on both, and before any later work.
///
/// It waits if one end is on the host. Then, if the source has failed, it copies nothing and returns
/// that error. Either way the target fails with it.
///
/// # Safety
/// Both ranges are valid on their devices, and nothing else uses the target.
pub(crate) unsafe fn copy(to: Place<'_>, from: Place<'_>, bytes: usize) -> Result<()> {
    let (target, source) = (to.device.gpu(), from.device.gpu());
    if to.device != from.device {
        [target, source]
            .into_iter()
            .flatten()
            .try_for_each(|gpu| gpu.check_not_captured("copy to or from a device"))?;
    }
    if target.and(source).is_none() {
        from.pass_on(to, bytes)?;
    }
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        match (target, source) {
            (Some(gpu), Some(_)) if to.device == from.device => {
                gpu.copy(to.address, from.address, bytes)?;
                return gpu.note_copy(to.parts(bytes), from.key);
            }
            (Some(target), Some(source)) => {
                let outcome = source.outcome(from.key)?;
                target.follow(source)?;
                target
                    .copy_from(to.address, (source, from.address), bytes)
                    .and(source.follow(target))?;
                return target.note_arrival(to.parts(bytes), outcome);
            }
            (Some(gpu), None) => {
                let copied = gpu.copy(to.address, from.address, bytes);
                return copied
                    .and_then(|()| gpu.note_arrival(to.parts(bytes), Outcome::Known(None)))
                    .and(gpu.wait());
            }
            (None, Some(gpu)) => gpu.copy(to.address, from.address, bytes).and(gpu.wait())?,
            (None, None) => {
                let source = ptr::with_exposed_provenance::<u8>(from.address);
                source.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(to.address), bytes);
            }
        }
    }
    host::record(&|| to.parts(bytes), None);
    Ok(())
}
