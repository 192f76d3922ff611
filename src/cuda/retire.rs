//! Releasing what the driver cannot release in stream order, without waiting.

use std::sync::Mutex;

use super::Gpu;
use super::capture::{is_capturing, lock};
use super::driver::Owned;

/// Each resource, and the event after which nothing uses it. Those with none go with the handle.
#[derive(Default)]
pub(super) struct Retired(Mutex<Vec<(Option<Owned>, Box<dyn Send>)>>);

impl Gpu {
    /// Drops `resource` once the work queued so far is done, at a later `retire` or wait.
    pub fn retire(&self, resource: Box<dyn Send>) {
        // SAFETY: the stream is the handle's own.
        let event = self.enter().and_then(|_current| unsafe {
            // The host program's graph may be replayed at any time.
            (!is_capturing(self.stream)?).then(|| self.mark(self.stream, false)).transpose()
        });
        lock(&self.retired.0).push((event.ok().flatten(), resource));
        self.reap();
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
