//! The slots in which a handle's kernels leave word of a panic.

use std::mem::offset_of;
use std::ops::Range;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

use matx_abi::{CALLER, Claims, Fault, Slot, Slots};
use matx_core::engine::Home;

use super::driver::{Owned, call, own};
use super::memory::Mapped;
use super::table;
use crate::error::{Error, Result};

/// The context is current for each method that takes a stream, which is the handle's.
pub(super) struct Faults {
    /// In device memory, so that millions of panicking threads can race for one quickly.
    claims: Owned,
    slots: Mapped,
}

impl Faults {
    /// # Safety
    /// `context` is current and outlives the result, and `stream` is one of its streams.
    pub unsafe fn new(context: usize, stream: usize) -> Result<Faults> {
        // SAFETY: each allocation has the size of what is written to it.
        unsafe {
            let claims = own!(context, cuMemAlloc_v2(size_of::<Claims>()), cuMemFree_v2)?;
            let slots = Mapped::new(context, size_of::<Slots>())?;
            call!(cuMemsetD8Async(claims.handle, 0, size_of::<Claims>(), stream))?;
            let faults = Faults { claims, slots };
            let (at, address) =
                (faults.claims.handle + offset_of!(Claims, slots), faults.slots.device as u64);
            set(at, address as u32, stream)?;
            set(at + 4, (address >> 32) as u32, stream)?;
            Ok(faults)
        }
    }

    pub fn home(&self) -> Home {
        Home(self.claims.handle)
    }

    fn slot(&self, number: usize) -> *mut Slot {
        // SAFETY: the slots are live, and indexing checks the number.
        unsafe { &raw mut (*self.slots.host::<Slots>()).each[number] }
    }

    /// A word of the slots that the GPU may be writing.
    fn shared(&self, word: *mut u64) -> &AtomicU64 {
        // SAFETY: callers give a field of the slots, which live as long as `self`.
        unsafe { AtomicU64::from_ptr(word) }
    }

    /// Queues the release of a slot's claim.
    fn reopen(&self, number: usize, stream: usize) -> Result<()> {
        // SAFETY: the word is that claim.
        unsafe { set(self.claims.handle + offset_of!(Claims, taken) + 4 * number, 0, stream) }
    }

    /// Readies a slot of the ring for the next launch.
    ///
    /// # Safety
    /// Its last launch has finished, and the next may write any bytes to `fills`.
    pub unsafe fn prepare(&self, number: usize, fills: &Range<usize>, stream: usize) -> Result<()> {
        // SAFETY: promised by the caller.
        let slot = unsafe { &mut *self.slot(number) };
        if slot.fault.site != 0 {
            self.reopen(number, stream)?;
            slot.fault.site = 0;
        }
        slot.fills = [fills.start as u64, fills.end as u64];
        Ok(())
    }

    /// Queues a change of the slot that ticket 0 stands for.
    pub fn count_from(&self, number: usize, stream: usize) -> Result<()> {
        // SAFETY: the word is that field, and any value is taken within the ring.
        unsafe { set(self.claims.handle + offset_of!(Claims, first), number as u32, stream) }
    }

    /// Queues what starts a captured graph: it says that it has been launched, and may panic anew.
    pub fn begin_graph(&self, number: usize, stream: usize) -> Result<()> {
        let launched = self.slot(number).addr() - self.slot(0).addr() + offset_of!(Slot, launched);
        self.reopen(number, stream)?;
        // SAFETY: the word is half of that field.
        unsafe { set(self.slots.device + offset_of!(Slots, each) + launched, 1, stream) }
    }

    /// The panic in a slot, if it has one.
    pub fn error(&self, number: usize) -> Option<Error> {
        // SAFETY: the slot is live. Each field is valid whichever panic wrote it.
        unsafe {
            let fault = &raw mut (*self.slot(number)).fault;
            let site = self.shared(&raw mut (*fault).site).load(Ordering::Acquire);
            (site != 0).then(|| describe(fault.read_volatile()))
        }
    }

    /// If the graph with a fixed slot has been launched since this was last asked, any panic in it.
    pub fn take_launch(&self, number: usize) -> Option<Option<Error>> {
        let (slot, error) = (self.slot(number), self.error(number));
        // SAFETY: the slot is live.
        let (site, launched) = unsafe { (&raw mut (*slot).fault.site, &raw mut (*slot).launched) };
        // In this order, a launch that is under way never loses its panic and keeps its mark.
        if error.is_some() {
            self.shared(site).store(0, Ordering::SeqCst);
        }
        (self.shared(launched).swap(0, Ordering::SeqCst) != 0 || error.is_some()).then_some(error)
    }

    /// Whether some launch has panicked since this was last asked.
    pub fn take_any(&self) -> bool {
        // SAFETY: the slots are live.
        let any = self.shared(unsafe { &raw mut (*self.slots.host::<Slots>()).any });
        any.load(Ordering::Relaxed) != 0 && any.swap(0, Ordering::Relaxed) != 0
    }
}

/// # Safety
/// The word may be written, and the stream is of the current context.
unsafe fn set(address: usize, value: u32, stream: usize) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe { call!(cuMemsetD32Async(address, value, 1, stream)) }
}

/// # Safety
/// A kernel of this program wrote `fault.caller`.
unsafe fn describe(fault: Fault) -> Error {
    let sites = table::find(fault.key).map_or(&[][..], |entry| &entry.kernel.sites);
    let site = sites.get((fault.site as usize).wrapping_sub(1)).copied().unwrap_or_default();
    let [first, second] = fault.values;
    // SAFETY: only `bad_take` and its kin give one that is not 0, and that is a `&'static Location`.
    let caller =
        unsafe { ptr::with_exposed_provenance::<Location>(fault.caller as usize).as_ref() };
    let message = (site.message.replace("{0}", &first.to_string()))
        .replace("{1}", &second.to_string())
        .replace("{signed}", &(first as i64).to_string())
        .replace("{float}", &matx_core::engine::fault::shortest(second).to_string())
        .replace(CALLER, &caller.map_or(site.location.into(), Location::to_string));
    Error::Panic { message, location: (!site.location.is_empty()).then(|| site.location.into()) }
}
