//! Waiting for a handle, and learning what has failed.

use std::sync::{Arc, OnceLock};

use smallvec::smallvec;

use super::Gpu;
use super::driver::{Current, call, log_failure, outside_capture};
use super::journal::{Entry, Journal, Outcome, Probe, Risk, Step};
use crate::device::failure::{Failure, Parts};
use crate::device::lock;
use crate::error::Result;

impl Outcome {
    /// The failure, if there is one. The device has passed the point that this is of.
    pub fn reached(&self) -> Result<Option<&Failure>> {
        match self {
            Outcome::Known(failure) => Ok(failure.as_ref()),
            Outcome::Pending(probe) => probe.resolve(),
        }
    }
}

impl Probe {
    fn resolve(&self) -> Result<Option<&Failure>> {
        if self.answer.get().is_none()
            && let Some(gpu) = self.gpu.upgrade()
        {
            gpu.settle(&gpu.enter()?, self.position, |_| ());
        }
        // A handle that is being dropped answers as it goes.
        Ok(self.answer.wait().as_ref())
    }
}

impl Gpu {
    /// Settles the journal up to a position that the device has passed, and then calls `look`.
    pub(super) fn settle<T>(
        &self,
        current: &Current,
        position: u64,
        look: impl FnOnce(&mut Journal) -> T,
    ) -> T {
        loop {
            let mut guard = self.lock(current);
            let queue = &mut *guard;
            queue.journal.ledger.forget_reported();
            queue.captures.notice_launches(&self.faults, &mut queue.journal);
            let mut blocked = Ok(());
            while blocked.is_ok() && queue.journal.settled < position {
                blocked = queue.journal.settle_one(|slot| self.faults.error(slot));
                queue.captures.spread_failures(&mut queue.journal);
            }
            queue.milestones.retain(|&(position, _)| position > queue.journal.settled);
            let Err(probe) = blocked else {
                let answer = look(&mut queue.journal);
                let discarded = queue.journal.ledger.take_discarded();
                drop(guard);
                drop(discarded);
                return answer;
            };
            // That point is earlier than this one, so two handles never wait for each other.
            drop(guard);
            if let Err(error) = probe.resolve() {
                _ = probe.answer.set(Some(Failure::new(error)));
            }
        }
    }

    fn wait_and<T>(&self, look: impl FnOnce(&mut Journal) -> T) -> Result<T> {
        let current = self.enter()?;
        self.check_not_captured("wait for the device")?;
        self.tidy(&current, true);
        let position = self.flushed(&current)?.journal.end();
        // SAFETY: the stream is live.
        outside_capture(|| unsafe { call!(cuStreamSynchronize(self.stream)) })?;
        let answer = self.settle(&current, position, look);
        self.reap();
        self.trim_memory(false).map(|()| answer)
    }

    /// Waits for the stream.
    pub fn wait(&self) -> Result<()> {
        self.wait_and(|_| ())
    }

    /// Waits for the stream, and reports a run that has failed, if nobody has heard of it.
    pub fn synchronize(&self) -> Result<()> {
        self.wait_and(Journal::report)?
    }

    /// The position in the journal of what is queued next.
    pub fn position(&self) -> Result<u64> {
        Ok(self.flushed(&self.enter()?)?.journal.end())
    }

    /// [`synchronize`](Self::synchronize), up to a position that the device has passed.
    pub fn report_up_to(&self, position: u64) -> Result<()> {
        self.settle(&self.enter()?, position, Journal::report)
    }

    /// The error of the tensor with this key, if it has failed. It waits only if it may have.
    pub fn check(&self, key: usize) -> Result<()> {
        let may_fail = {
            let current = self.enter()?;
            let queue = self.flushed(&current)?;
            queue.journal.may_fail(key) || !queue.captures.is_empty()
        };
        if may_fail { self.wait_for_key(key) } else { Ok(()) }
    }

    /// Waits for the stream, and returns the error of the tensor with this key, if it has failed.
    pub fn wait_for_key(&self, key: usize) -> Result<()> {
        self.wait_and(|journal| journal.ledger.failure(key).map(Failure::hear))?.map_or(Ok(()), Err)
    }

    /// Whether the tensor with this key will have failed once what is queued has run.
    pub fn outcome(&self, key: usize) -> Result<Outcome> {
        let current = self.enter()?;
        let mut queue = self.flushed(&current)?;
        if queue.is_clear() {
            return Ok(Outcome::Known(None));
        }
        let position = queue.journal.end() + 1;
        let probe = Arc::new(Probe { gpu: self.this.clone(), position, answer: OnceLock::new() });
        queue.journal.push(Entry::Probe(key, probe.clone()));
        self.catch_up(queue, &current).map(|()| Outcome::Pending(probe))
    }

    /// Takes note of a copy into `parts`, from data elsewhere with this outcome.
    pub fn note_arrival(&self, parts: Parts, outcome: Outcome) -> Result<()> {
        let risk =
            if let Outcome::Known(None) = outcome { Risk::None } else { Risk::Copies(outcome) };
        self.note(Step::new(parts, risk))
    }

    /// Takes note of a copy into `parts`, from this handle's memory with a key.
    pub fn note_copy(&self, parts: Parts, key: usize) -> Result<()> {
        self.note(Step { reads: smallvec![key], ..Step::new(parts, Risk::None) })
    }

    /// Takes note that the memory with this key is gone, once what is queued has run.
    pub fn forget(&self, key: usize) -> Result<()> {
        let current = self.enter()?;
        let mut queue = self.lock(&current);
        if queue.is_clear() {
            return Ok(());
        }
        let is_idle = queue.journal.len() == 0
            || self.faults.take_any() && !self.is_captured()? && self.is_idle()?;
        queue.journal.push(Entry::Forget(key));
        if !is_idle {
            return self.catch_up(queue, &current);
        }
        // So a panic that nobody waited for is announced as its tensor goes.
        let position = queue.journal.end();
        drop(queue);
        self.settle(&current, position, |_| ());
        Ok(())
    }

    /// Announces each failure that nobody has heard of, after waiting if one may still come.
    ///
    /// The program may be ending, so this calls no deleter, and leaves alone a stream that is not ours.
    pub(super) fn announce_failures(&self) {
        let is_settled = {
            let queue = lock(&self.queue);
            queue.journal.len() == 0 && queue.captures.is_empty()
        };
        let drain = |current| {
            let position = self.lock(&current).journal.end();
            // SAFETY: a stream of our own is live.
            outside_capture(|| unsafe {
                if self.owns_stream() {
                    call!(cuStreamSynchronize(self.stream))
                } else {
                    call!(cuCtxSynchronize())
                }
            })?;
            self.settle(&current, position, |_| ());
            Ok(())
        };
        if !is_settled {
            log_failure(self.enter().and_then(drain));
        }
        self.announce_settled();
    }

    /// Announces each failure that is known of, and that nobody has heard of.
    pub(super) fn announce_settled(&self) {
        let unreported = lock(&self.queue).journal.take_unreported();
        unreported.iter().for_each(|report| report.announce_if_unknown());
    }
}
