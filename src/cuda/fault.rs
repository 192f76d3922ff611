//! Bringing a panic back from the GPU.

use std::ptr;
use std::sync::{Mutex, PoisonError};

use matx_abi::{Fault, FaultClaim};
use matx_core::engine::Home;

use super::driver::{Owned, call, sys};
use super::{Gpu, table};
use crate::{Error, Result};

/// Where a handle's kernels report panics.
pub(super) struct Faults {
    /// In device memory, so that millions of panicking threads can race for it quickly.
    claim: Owned<sys::CUdeviceptr>,
    /// In mapped host memory, so that finding no panic costs no copy.
    fault: Owned<*mut Fault>,
    reading: Mutex<()>,
}

impl Faults {
    /// # Safety
    /// `context` is current and outlives the result, and `stream` is one of its streams.
    pub unsafe fn new(context: sys::CUcontext, stream: sys::CUstream) -> Result<Faults> {
        let (mut claim, mut host, mut mapped) = (0, ptr::null_mut(), 0);
        // SAFETY: each allocation has the size of what is written to it.
        unsafe {
            call!(cuMemAlloc_v2(&mut claim, size_of::<FaultClaim>()))?;
            let claim = Owned::new(context, claim, |claim| call!(cuMemFree_v2(claim)));
            call!(cuMemHostAlloc(&mut host, size_of::<Fault>(), sys::CU_MEMHOSTALLOC_DEVICEMAP))?;
            let fault =
                Owned::new(context, host.cast::<Fault>(), |host| call!(cuMemFreeHost(host.cast())));
            fault.handle.write(Fault::default());
            call!(cuMemHostGetDevicePointer_v2(&mut mapped, host, 0))?;
            let open = FaultClaim { taken: 0, fault: mapped };
            call!(cuMemcpyAsync(
                claim.handle,
                (&raw const open).expose_provenance() as u64,
                size_of_val(&open),
                stream
            ))?;
            call!(cuStreamSynchronize(stream))?;
            Ok(Faults { claim, fault, reading: Mutex::new(()) })
        }
    }

    pub fn home(&self) -> Home {
        Home(self.claim.handle as usize)
    }

    /// Returns the recorded panic, once, and makes room for the next.
    pub fn take(&self, gpu: &Gpu) -> Result<()> {
        let _reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        let record = self.fault.handle;
        // SAFETY: the record is live. Once it is marked and the stream has drained, no kernel
        // writes it again until the claim is cleared.
        let fault = unsafe {
            if (&raw const (*record).site).read_volatile() == 0 {
                return Ok(());
            }
            // Another thread's kernel may be halfway through writing it.
            gpu.wait()?;
            let fault = record.read_volatile();
            record.write_volatile(Fault::default());
            gpu.zero(self.claim.handle as usize, size_of::<u64>())?;
            fault
        };
        let site = table::find(fault.key)?
            .kernel
            .sites
            .get(fault.site as usize - 1)
            .copied()
            .unwrap_or_default();
        let [first, second] = fault.values.map(|value| value.to_string());
        Err(Error::Panic {
            message: site.message.replace("{0}", &first).replace("{1}", &second),
            location: (!site.location.is_empty()).then(|| site.location.into()),
        })
    }
}
