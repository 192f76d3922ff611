//! The order of a handle's work. One lock keeps its stream and its journal in step.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, MutexGuard};

use matx_abi::RING_SLOTS;

use super::batch::Batch;
use super::capture::Captures;
use super::driver::{Current, Owned, call};
use super::journal::{Entry, Journal, Risk, Step};
use super::release::Unreleased;
use super::{Gpu, api, profiler};
use crate::device::lock;
use crate::error::Result;

/// The journal's entries from one milestone to the next.
pub(super) const MILESTONE_ENTRIES: u64 = 256;

pub(super) struct Queue {
    pub journal: Journal,
    /// Events in the stream, each with the position in the journal that it follows. They let a
    /// program that never waits settle its journal.
    pub milestones: VecDeque<(u64, Arc<Owned>)>,
    last_milestone: u64,
    /// The slot for the next launch that can panic.
    pub next_slot: usize,
    /// The slot of ticket 0, once all that is queued has run.
    pub first_slot: usize,
    pub batch: Option<Batch>,
    pub captures: Captures,
    pub unreleased: Unreleased,
}

impl Queue {
    pub fn new() -> Queue {
        Queue {
            journal: Journal::new(),
            milestones: VecDeque::new(),
            last_milestone: 0,
            next_slot: 0,
            first_slot: 0,
            batch: None,
            captures: Captures::default(),
            unreleased: Unreleased::default(),
        }
    }

    /// Whether nothing has failed or may yet, so that work that cannot fail needs no entry.
    pub fn is_clear(&self) -> bool {
        self.journal.is_clear() && self.captures.is_empty()
    }

    /// Whether one more launch might take a slot that is still in use.
    pub fn is_full(&self) -> bool {
        self.journal.len() + self.batch.as_ref().map_or(0, Batch::len) >= RING_SLOTS
    }

    /// Whether it is time for [`Gpu::catch_up`].
    pub fn is_behind(&self) -> bool {
        self.journal.end() >= self.last_milestone.max(self.journal.settled) + MILESTONE_ENTRIES
    }

    /// Takes note of a step that has been queued.
    pub fn note(&mut self, step: Step) {
        if !matches!(step.risk, Risk::None) || !self.is_clear() {
            self.journal.push(Entry::Step(step));
        }
    }
}

/// A kernel that is loaded, and its grid.
#[derive(Clone)]
pub(super) struct Start {
    pub name: &'static str,
    pub function: usize,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    pub can_panic: bool,
    /// The bytes to zero if it does.
    pub fills: Range<usize>,
    /// Whether the GPU may start it while it finishes the kernel before, which it then waits for.
    pub may_start_early: bool,
}

impl Gpu {
    /// The queue. Asking for the context shows that this is no forked child, where the lock may be stuck.
    pub(super) fn lock(&self, _: &Current) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }

    /// The queue, with nothing held back from the stream.
    pub(super) fn flushed(&self, current: &Current) -> Result<MutexGuard<'_, Queue>> {
        let mut queue = self.lock(current);
        self.flush(&mut queue).map(|()| queue)
    }

    /// Puts on the stream all that has been queued, so that somebody else's work can follow it.
    pub fn submit(&self) -> Result<()> {
        self.flushed(&self.enter()?).map(drop)
    }

    /// The stream, for work that a graph of the host program's can hold. `words` has every address
    /// and handle that the work uses.
    pub(super) fn stream_for(&self, current: &Current, words: [usize; 2]) -> Result<usize> {
        if let Some(hold) = self.hold(&mut self.flushed(current)?.captures)? {
            hold.keep(words);
        }
        Ok(self.stream)
    }

    /// Takes note of a step other than a launch, which has been put on the stream.
    pub(super) fn note(&self, step: Step) -> Result<()> {
        let current = self.enter()?;
        let mut queue = self.flushed(&current)?;
        if self.is_captured()? {
            return self.capture_step(&mut queue.captures, step).map(drop);
        }
        queue.note(step);
        self.catch_up(queue, &current)
    }

    /// Puts a kernel on the stream. The context is current, the queue is not full, and `step` says
    /// what the kernel reads and writes.
    ///
    /// # Safety
    /// As for [`Gpu::launch`]. `parameter` is the kernel's first, and has no padding.
    pub(super) unsafe fn start(
        &self,
        queue: &mut Queue,
        kernel: &Start,
        parameter: &[u8],
        step: impl FnOnce(Risk) -> Step,
    ) -> Result<()> {
        let launch = |ticket: usize, starts_early: bool| {
            let home = self.home().0;
            let parameters =
                [parameter.as_ptr(), (&raw const home).cast(), (&raw const ticket).cast()];
            let config = api::LaunchConfig {
                grid: [kernel.blocks, 1, 1],
                block: [kernel.threads, 1, 1],
                shared_bytes: kernel.shared_bytes,
                stream: self.stream,
                attributes: &raw const api::STARTS_EARLY,
                attribute_count: starts_early.into(),
            };
            // SAFETY: these are the parameters that the device compiler gave the kernel, and the driver
            // copies them before it returns. One that may start early waits. The caller promises the rest.
            profiler::range(kernel.name, || unsafe {
                call!(cuLaunchKernelEx(
                    &raw const config,
                    kernel.function,
                    parameters.as_ptr(),
                    ptr::null()
                ))
            })
        };
        let with_risk = |slot| step(if kernel.can_panic { Risk::Slot(slot) } else { Risk::None });
        if self.is_captured()? {
            let words = parameter.array_windows().map(|&word| usize::from_ne_bytes(word));
            self.hold(&mut queue.captures)?.into_iter().for_each(|hold| hold.keep(words.clone()));
            return launch(self.capture_step(&mut queue.captures, with_risk(0))?, false);
        }
        let slot = queue.next_slot;
        if kernel.can_panic {
            // SAFETY: fewer launches are unsettled than the ring has slots.
            unsafe { self.faults.prepare(slot, &kernel.fills, self.stream)? };
        }
        launch((slot + RING_SLOTS - queue.first_slot) % RING_SLOTS, kernel.may_start_early)?;
        queue.next_slot = (slot + usize::from(kernel.can_panic)) % RING_SLOTS;
        if kernel.can_panic || !queue.is_clear() {
            queue.journal.push(Entry::Step(with_risk(slot)));
        }
        Ok(())
    }

    /// Lets go of the queue. Now and then it sets a milestone, and settles up to those that are reached.
    #[inline]
    pub(super) fn catch_up(&self, queue: MutexGuard<'_, Queue>, current: &Current) -> Result<()> {
        if queue.is_behind() { self.set_milestone(queue, current) } else { Ok(()) }
    }

    #[cold]
    fn set_milestone(&self, mut queue: MutexGuard<'_, Queue>, current: &Current) -> Result<()> {
        if self.is_captured()? {
            return Ok(());
        }
        // SAFETY: the stream is the handle's own.
        let (position, event) =
            (queue.journal.end(), unsafe { self.record_event(self.stream, false)? });
        let mut reached = 0;
        for (position, event) in &queue.milestones {
            if !self.has_reached(event)? {
                break;
            }
            reached = *position;
        }
        queue.last_milestone = position;
        queue.milestones.push_back((position, Arc::new(event)));
        drop(queue);
        self.settle(current, reached, |_| ());
        Ok(())
    }

    /// The queue, once it has room for a launch. The driver holds back a program that is so far
    /// ahead too, so only graphs of many kernels ever wait here.
    pub(super) fn with_room(&self, current: &Current) -> Result<MutexGuard<'_, Queue>> {
        loop {
            let queue = self.lock(current);
            // A captured launch takes no slot of the ring.
            if !queue.is_full() || self.is_captured()? {
                return Ok(queue);
            }
            let oldest = queue.milestones.front().cloned();
            drop(queue);
            match oldest {
                Some((position, event)) => {
                    self.reach(&event).map(|()| self.settle(current, position, |_| ()))?
                }
                None => self.wait()?,
            }
        }
    }
}
