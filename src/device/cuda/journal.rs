//! What queued work reads and writes, kept until it is known whether that work panicked.
//!
//! Nothing here calls the driver. Settling an entry passes failure on from what it read, or from its
//! own panic, to what it wrote.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;

use super::Gpu;
use crate::device::failure::{Failure, Known, Ledger, Parts, Report};
use crate::error::{Error, Result};

/// The most errors that are kept for `synchronize`, which returns only the first.
const MOST_UNREPORTED: usize = 1024;

/// The room that an empty journal keeps, which is what a program needs while its GPU keeps up.
const KEPT_ENTRIES: usize = 2 * super::queue::MILESTONE_ENTRIES as usize;

/// Whether some data had failed at one point in its device's queue.
#[derive(Clone)]
pub(crate) enum Outcome {
    Known(Option<Failure>),
    Pending(Arc<Probe>),
}

/// An answer that a handle gives once it has settled its journal up to `position`.
pub(crate) struct Probe {
    pub(super) gpu: Weak<Gpu>,
    pub(super) position: u64,
    pub(super) answer: OnceLock<Option<Failure>>,
}

/// How a step may fail, other than by what it reads.
#[derive(Clone)]
pub(super) enum Risk {
    None,
    /// It is a kernel that can panic into this slot.
    Slot(usize),
    /// It copies data from elsewhere.
    Copies(Outcome),
}

/// A launch or a copy.
#[derive(Clone)]
pub(super) struct Step {
    pub reads: SmallVec<[usize; 5]>,
    pub writes: Parts,
    pub risk: Risk,
    /// Whether it starts a run, and so ends the earlier failures of what it writes.
    pub is_first: bool,
    pub thread: usize,
}

impl Step {
    /// One that reads nothing of its handle's.
    #[inline]
    pub fn new(writes: Parts, risk: Risk) -> Step {
        Step { reads: SmallVec::new(), writes, risk, is_first: true, thread: this_thread() }
    }
}

/// A number that no other live thread has.
pub(super) fn this_thread() -> usize {
    thread_local!(static HERE: u8 = const { 0 });
    HERE.with(|here| std::ptr::from_ref(here).addr())
}

pub(super) enum Entry {
    Step(Step),
    /// Answers whether this key has failed.
    Probe(usize, Arc<Probe>),
    /// The memory with this key is gone.
    Forget(usize),
}

pub(super) struct Journal {
    entries: VecDeque<Entry>,
    /// How many entries have been settled.
    pub settled: u64,
    pub ledger: Ledger,
    /// The errors of runs that have failed, each with the thread that queued the run.
    unreported: Vec<(usize, Arc<Report>)>,
}

impl Journal {
    pub fn new() -> Journal {
        let entries = VecDeque::with_capacity(16);
        Journal { entries, settled: 0, ledger: Ledger::new(), unreported: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The position after the last entry.
    pub fn end(&self) -> u64 {
        self.settled + self.len() as u64
    }

    /// Whether nothing has failed or may yet.
    pub fn is_clear(&self) -> bool {
        self.entries.is_empty() && self.ledger.is_empty()
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.entries.push_back(entry);
    }

    /// Whether the tensor with this key has failed, or depends on work that may.
    pub fn may_fail(&self, key: usize) -> bool {
        if self.is_clear() {
            return false;
        }
        let mut sources = BTreeSet::from([key]);
        for entry in self.entries.iter().rev() {
            if let Entry::Step(step) = entry
                && step.writes.iter().any(|part| sources.contains(&part.key))
            {
                if !matches!(step.risk, Risk::None | Risk::Copies(Outcome::Known(None))) {
                    return true;
                }
                sources.extend(&step.reads);
            }
        }
        sources.into_iter().any(|key| self.ledger.failure(key).is_some())
    }

    /// Settles the oldest entry, whose work is done. `panic` gives the error in a slot.
    ///
    /// # Errors
    /// If another handle must answer this probe first.
    pub fn settle_one(&mut self, panic: impl Fn(usize) -> Option<Error>) -> Result<(), Arc<Probe>> {
        if let Some(Entry::Step(Step { risk: Risk::Copies(Outcome::Pending(probe)), .. })) =
            self.entries.front()
            && probe.answer.get().is_none()
        {
            return Err(probe.clone());
        }
        match self.entries.pop_front().expect("it is before the end") {
            Entry::Step(step) => {
                self.apply(&step, step.is_first, |slot| panic(slot).map(Failure::new))
            }
            Entry::Probe(key, probe) => _ = probe.answer.set(self.ledger.failure(key).cloned()),
            Entry::Forget(key) => self.ledger.forget(key),
        }
        self.settled += 1;
        if self.entries.is_empty() {
            self.entries.shrink_to(KEPT_ENTRIES);
        }
        Ok(())
    }

    /// Passes failure on through a step. Unless it `mends`, it can only add to what has failed.
    pub fn apply(
        &mut self,
        step: &Step,
        mends: bool,
        panic: impl FnOnce(usize) -> Option<Failure>,
    ) {
        if !mends && step.writes.iter().all(|part| self.ledger.has(part)) {
            return;
        }
        // A panic on what a failed run has left behind is not news.
        let inherited = step.reads.iter().find_map(|&key| self.ledger.failure(key).cloned());
        let failure = inherited.or_else(|| match &step.risk {
            Risk::None => None,
            Risk::Slot(slot) => panic(*slot),
            Risk::Copies(Outcome::Known(failure)) => failure.clone(),
            Risk::Copies(Outcome::Pending(probe)) => probe.answer.get().cloned().flatten(),
        });
        if let Some(report) = failure.as_ref().map(Failure::report) {
            self.unreported.retain(|(_, old)| !old.is(Known::Heard));
            // What a call has just returned, and left a destination failed with, needs no more telling.
            if !matches!(step.risk, Risk::Copies(Outcome::Known(_))) || !report.is(Known::Heard) {
                report.renew();
                let is_listed = self.unreported.iter().any(|(_, old)| Arc::ptr_eq(old, report));
                if !is_listed && self.unreported.len() < MOST_UNREPORTED {
                    self.unreported.push((step.thread, report.clone()));
                }
            }
        }
        if mends || failure.is_some() {
            step.writes.iter().for_each(|part| self.ledger.write(part, failure.as_ref()));
        }
    }

    /// What `synchronize` returns: the first error of this thread's that it has not had, or else the
    /// first that no thread has. The rest then count as reported too.
    pub fn report(&mut self) -> Result<()> {
        let (here, mut own, mut other) = (this_thread(), None, None);
        self.unreported.retain(|(thread, report)| {
            if report.is(Known::Heard) {
                return false;
            }
            if *thread == here {
                own.get_or_insert_with(|| report.error.clone());
            } else if !report.is(Known::Overheard) {
                other.get_or_insert_with(|| report.error.clone());
            }
            report.set(if *thread == here { Known::Heard } else { Known::Overheard });
            *thread != here
        });
        // Threads that never wait must not crowd out new errors.
        self.unreported.drain(..self.unreported.len().saturating_sub(MOST_UNREPORTED / 2));
        own.or(other).map_or(Ok(()), Err)
    }

    /// The errors that `report` has not returned.
    pub fn take_unreported(&mut self) -> Vec<Arc<Report>> {
        self.unreported.drain(..).map(|(_, report)| report).collect()
    }

    /// Answers every probe with `error`, since the device will never get to them.
    pub fn abandon(&mut self, error: &Error) {
        for entry in self.entries.drain(..) {
            if let Entry::Probe(_, probe) = entry {
                _ = probe.answer.set(Some(Failure::heard(error)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_room_that_a_backlog_took_is_given_back() {
        let mut journal = Journal::new();
        (0..5000).for_each(|key| journal.push(Entry::Forget(key)));
        (0..5000).for_each(|_| assert!(journal.settle_one(|_| None).is_ok()));
        assert_eq!(journal.entries.capacity(), KEPT_ENTRIES);
    }
}
