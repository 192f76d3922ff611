//! Releasing what the driver cannot release in stream order, without waiting.

use std::sync::Mutex;

use super::Gpu;
use super::driver::Owned;
use crate::device::lock;

/// Each resource, and the event after which nothing uses it. Those with none go with the handle.
#[derive(Default)]
pub(super) struct Retired(Mutex<Vec<(Option<Owned>, Box<dyn Send>)>>);

impl Gpu {
    /// Drops `resource` once what is on the stream is done, at a later `retire` or wait. The stream
    /// is not being captured.
    pub(super) fn retire(&self, resource: Box<dyn Send>) {
        // SAFETY: the stream is the handle's own.
        let event = unsafe { self.record_event(self.stream, false) };
        lock(&self.retired.0).push((event.ok(), resource));
        self.reap();
    }

    pub(super) fn keep_to_the_end(&self, resource: Box<dyn Send>) {
        lock(&self.retired.0).push((None, resource));
    }

    pub(super) fn reap(&self) {
        let mut is_busy = false;
        // Events are in order, so the first that is still ahead ends the search.
        let done = |(event, _): &mut (Option<Owned>, _)| {
            event.as_ref().is_some_and(|event| {
                is_busy = is_busy || self.has_reached(event) != Ok(true);
                !is_busy
            })
        };
        let done: Vec<_> = lock(&self.retired.0).extract_if(.., done).collect();
        // A destructor may be another library's, so it runs with no lock held.
        drop(done);
    }
}
