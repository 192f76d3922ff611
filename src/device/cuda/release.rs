//! Letting go of memory, textures and imports as soon as nothing can use them, without waiting.

use std::ops::RangeInclusive;

use super::driver::{Current, log_failure};
use super::{Gpu, handles};
use crate::device::lock;
use crate::error::Result;

/// The bytes, and the count, of releases that may be put off for speed or safety's sake.
pub(super) const MOST_PUT_OFF: (usize, usize) = (64 << 20, 1024);

/// Something that its owner has dropped.
pub(crate) struct Release {
    /// The addresses or handles by which a kernel could use it.
    pub words: RangeInclusive<usize>,
    /// Its key, or 0.
    pub key: usize,
    pub what: Resource,
}

pub(crate) enum Resource {
    /// An allocation of ours, which starts at the first of the words.
    Memory,
    /// The same, which another library's work on any stream may still use.
    Exported,
    /// It is dropped once the work queued so far is done.
    Other(Box<dyn Send>),
}

/// Releases that are put off.
#[derive(Default)]
pub(super) struct Releases {
    list: Vec<Release>,
    bytes: usize,
}

impl Releases {
    pub fn push(&mut self, release: Release) {
        self.bytes = self.bytes.saturating_add(release.bytes());
        self.list.push(release);
    }

    pub fn are_many(&self) -> bool {
        self.bytes >= MOST_PUT_OFF.0 || self.list.len() >= MOST_PUT_OFF.1
    }

    pub fn take(&mut self) -> Vec<Release> {
        std::mem::take(self).list
    }
}

impl Release {
    pub fn bytes(&self) -> usize {
        (self.words.end() - self.words.start()).saturating_add(1)
    }
}

#[derive(Default)]
pub(super) struct Unreleased {
    /// What a graph of the host program's uses.
    held: Releases,
    /// What was dropped while the stream was being captured.
    postponed: Releases,
    /// Ordering these after the whole context would spoil any capture in it, and a deleter cannot
    /// know of those. So they are left for a call on this handle.
    exported: Releases,
}

impl Unreleased {
    pub fn is_empty(&self) -> bool {
        [&self.held, &self.postponed, &self.exported]
            .iter()
            .all(|releases| releases.list.is_empty())
    }
}

impl Gpu {
    /// Releases something after the work that is queued, and once no graph uses it.
    pub fn release(&self, release: Release) {
        // A forked child has none of it.
        let Ok(current) = self.enter() else { return std::mem::forget(release) };
        let mut queue = self.lock(&current);
        match &mut queue.batch {
            Some(batch) if !matches!(release.what, Resource::Exported) => {
                batch.released.push(release);
                if batch.released.are_many() {
                    let (released, flushed) = (batch.released.take(), self.flush(&mut queue));
                    drop(queue);
                    log_failure(flushed);
                    released
                        .into_iter()
                        .for_each(|release| self.release_unbatched(&current, release));
                }
            }
            _ => {
                drop(queue);
                self.release_unbatched(&current, release);
            }
        }
    }

    /// [`release`](Self::release), of something that no batch is holding work back for.
    pub(super) fn release_unbatched(&self, current: &Current, release: Release) {
        let mut queue = self.lock(current);
        let is_captured = self.is_captured() != Ok(false);
        if is_captured {
            // The handle may have no other owner, and could not wait for its stream now.
            _ = self.hold(&mut queue.captures);
        }
        match release.what {
            Resource::Exported => queue.unreleased.exported.push(release),
            _ if queue.captures.uses(&release.words) => queue.unreleased.held.push(release),
            _ if is_captured => queue.unreleased.postponed.push(release),
            _ => {
                let is_clear = queue.is_clear();
                drop(queue);
                if !is_clear && release.key != 0 {
                    log_failure(self.forget(release.key));
                }
                self.release_now(release);
            }
        }
    }

    fn release_now(&self, release: Release) {
        match release.what {
            Resource::Other(resource) => self.retire(resource),
            // SAFETY: its owner has dropped it, and no graph uses it.
            _ => log_failure(unsafe { self.give_back_memory(*release.words.start()) }),
        }
    }

    /// Makes the releases that had to be put off and no longer do. Unless it is to be `thorough`,
    /// it leaves a few exports.
    pub(super) fn tidy(&self, current: &Current, thorough: bool) {
        let mut guard = self.lock(current);
        let queue = &mut *guard;
        let mut due = queue.unreleased.postponed.take();
        if queue.captures.sweep(&self.faults, &mut queue.journal) {
            due.extend(queue.unreleased.held.take());
        }
        let has_exports = thorough || queue.unreleased.exported.are_many();
        let exported = if has_exports { queue.unreleased.exported.take() } else { Vec::new() };
        drop(guard);
        let is_ordered = !exported.is_empty() && self.follow_others() == Ok(true);
        let now = |release| {
            if is_ordered { Release { what: Resource::Memory, ..release } } else { release }
        };
        due.into_iter()
            .chain(exported.into_iter().map(now))
            .for_each(|release| self.release(release));
    }

    /// Whether it has put the stream behind the whole context, as it does unless that is capturing.
    fn follow_others(&self) -> Result<bool> {
        match handles::is_any_captured(self.context) {
            true => Ok(false),
            false => self.follow_context().map(|()| true),
        }
    }

    /// Leaves all that is still put off to go with the handle.
    pub(super) fn release_all(&self) {
        let mut left = std::mem::take(&mut lock(&self.queue).unreleased);
        for release in
            [left.held.take(), left.postponed.take(), left.exported.take()].into_iter().flatten()
        {
            self.keep_to_the_end(match release.what {
                Resource::Other(resource) => resource,
                // SAFETY: its owner has dropped it, and the handle is going.
                _ => Box::new(unsafe { self.disown_memory(*release.words.start()) }),
            });
        }
    }
}
