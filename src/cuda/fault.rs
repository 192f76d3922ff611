//! Bringing a panic back from the GPU.

use std::panic::Location;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use matx_abi::{CALLER, Fault, FaultClaim};
use matx_core::engine::Home;

use super::driver::{Owned, call, own};
use super::memory::Mapped;
use super::{Gpu, table};
use crate::{Error, Result};

/// Where a handle's kernels report panics.
pub(super) struct Faults {
    /// In device memory, so that millions of panicking threads can race for it quickly.
    claim: Owned,
    /// In mapped host memory, so that finding no panic costs no copy.
    fault: Mapped,
    reading: Mutex<()>,
}

impl Faults {
    /// # Safety
    /// `context` is current and outlives the result, and `stream` is one of its streams.
    pub unsafe fn new(context: usize, stream: usize) -> Result<Faults> {
        // SAFETY: each allocation has the size of what is written to it. The copy may happen later,
        // so its source lies after the fault, where it lasts as long as the handle.
        unsafe {
            let claim = own!(context, cuMemAlloc_v2(size_of::<FaultClaim>()), cuMemFree_v2)?;
            let fault = Mapped::new(context, size_of::<Fault>() + size_of::<FaultClaim>())?;
            let open = fault.host::<Fault>().add(1).cast::<FaultClaim>();
            open.write(FaultClaim { taken: 0, fault: fault.device as u64 });
            call!(cuMemcpyAsync(
                claim.handle,
                open.expose_provenance(),
                size_of::<FaultClaim>(),
                stream
            ))?;
            Ok(Faults { claim, fault, reading: Mutex::new(()) })
        }
    }

    pub fn home(&self) -> Home {
        Home(self.claim.handle)
    }
}

impl Gpu {
    /// Returns the recorded panic, once, and makes room for the next.
    pub fn take_fault(&self) -> Result<()> {
        let _reading = self.faults.reading.lock().unwrap_or_else(PoisonError::into_inner);
        let record = self.faults.fault.host::<Fault>();
        // SAFETY: the record is live. Once it is marked and the stream has drained, no kernel
        // writes it again until the claim is cleared.
        let fault = unsafe {
            if (&raw const (*record).site).read_volatile() == 0 {
                return Ok(());
            }
            // Another thread's kernel may be halfway through writing it.
            self.wait()?;
            let fault = record.read_volatile();
            record.write_volatile(Fault::default());
            self.zero(self.faults.claim.handle, size_of::<u64>())?;
            fault
        };
        let sites = &table::find(fault.key)?.kernel.sites;
        let site = sites.get(fault.site as usize - 1).copied().unwrap_or_default();
        let [first, second, caller] = fault.values;
        let mut message = (site.message.replace("{0}", &first.to_string()))
            .replace("{1}", &second.to_string())
            .replace("{signed}", &(first as i64).to_string());
        if message.contains(CALLER) {
            // SAFETY: only `bad_take` has this word, and its third value is a `&'static Location`.
            let caller = unsafe { &*ptr::with_exposed_provenance::<Location>(caller as usize) };
            message = message.replace(CALLER, &caller.to_string());
        }
        let location = (!site.location.is_empty()).then(|| site.location.into());
        Err(Error::Panic { message, location })
    }
}
