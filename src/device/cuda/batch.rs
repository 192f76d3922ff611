//! Holding back the launches of a replay, to make them as one.
//!
//! A batch only delays: whatever else needs the stream first flushes it, so the order of work is
//! the order in which it was queued, on any thread.

use std::ops::Range;

use matx_abi::RING_SLOTS;

use super::Gpu;
use super::driver::Current;
use super::graph::Instances;
use super::journal::{Outcome, Risk, Step, this_thread};
use super::queue::{Queue, Start};
use super::release::{MOST_PUT_OFF, Release, Releases, Resource};
use crate::device::failure::Failure;
use crate::error::Result;

/// The most launches in one CUDA graph.
const MOST_LAUNCHES: usize = 1024;

/// What one replay leaves for the next.
#[derive(Default)]
pub(crate) struct Recording {
    /// The graphs for each stretch of launches that nothing else interrupts, in order.
    stretches: Vec<Instances>,
    /// Memory that it freed, by address. The next takes it again, so that parameters repeat.
    spare: Vec<Release>,
}

pub(super) struct Batch {
    thread: usize,
    /// Each with the place of its parameter.
    launches: Vec<(Start, Range<usize>)>,
    steps: Vec<Step>,
    parameters: Vec<u8>,
    /// What has been dropped, and which those launches may use.
    pub released: Releases,
    recording: Recording,
    /// The stretch that is being filled, or `None` once another thread has cut one short.
    stretch: Option<usize>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.launches.len()
    }

    /// Whether it takes this thread's next launch.
    pub fn is_open(&self) -> bool {
        self.thread == this_thread() && self.stretch.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= MOST_LAUNCHES
    }

    pub fn push(&mut self, kernel: Start, (parameter, loaded): (&[u8], &[u64]), step: Step) {
        let start = self.parameters.len();
        self.parameters.extend_from_slice(parameter);
        // Padding, and what only the host uses, would make the same launch differ from replay to replay.
        for (word, mask) in self.parameters[start..].as_chunks_mut().0.iter_mut().zip(loaded) {
            *word = (u64::from_le_bytes(*word) & mask).to_le_bytes();
        }
        self.launches.push((kernel, start..self.parameters.len()));
        self.steps.push(step);
    }

    /// Spare memory of this size.
    pub fn take_spare(&mut self, bytes: usize) -> Option<usize> {
        let spare = &mut self.recording.spare;
        let at = spare
            .iter()
            .position(|memory| memory.bytes() == bytes && self.thread == this_thread())?;
        Some(*spare.remove(at).words.start())
    }
}

impl Gpu {
    /// Calls `work`, and makes the launches that it queues on this thread as CUDA graphs.
    pub fn replay(
        &self,
        recording: &mut Recording,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if !self.open_batch(recording)? {
            return work();
        }
        let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let closed = self.enter().and_then(|current| self.close_batch(&current, recording));
        worked.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(closed)
    }

    /// Returns false if a replay is in progress already, on this thread or another.
    fn open_batch(&self, recording: &mut Recording) -> Result<bool> {
        let mut queue = self.lock(&self.enter()?);
        let is_free = queue.batch.is_none();
        queue.batch.get_or_insert_with(|| Batch {
            thread: this_thread(),
            launches: Vec::new(),
            steps: Vec::new(),
            parameters: Vec::new(),
            released: Releases::default(),
            recording: std::mem::take(recording),
            stretch: Some(0),
        });
        Ok(is_free)
    }

    fn close_batch(&self, current: &Current, recording: &mut Recording) -> Result<()> {
        let mut queue = self.lock(current);
        let flushed = self.flush(&mut queue);
        let mut batch = queue.batch.take().expect("only the thread that opened it closes it");
        let (mut room, is_captured) = (MOST_PUT_OFF.0, self.is_captured() != Ok(false));
        let (mut spare, released): (Vec<_>, Vec<_>) =
            batch.released.take().into_iter().partition(|release| {
                let is_spare = matches!(release.what, Resource::Memory)
                    && !is_captured
                    && !queue.captures.uses(&release.words)
                    && release.bytes() <= room;
                room -= if is_spare { release.bytes() } else { 0 };
                is_spare
            });
        let caught_up = self.catch_up(queue, current);
        let forgotten = spare.iter().try_for_each(|memory| self.forget(memory.key));
        spare.sort_unstable_by_key(|memory| *memory.words.start());
        let unused = std::mem::replace(&mut batch.recording.spare, spare);
        released.into_iter().chain(unused).for_each(|release| self.release(release));
        *recording = batch.recording;
        flushed.and(caught_up).and(forgotten)
    }

    /// Releases what a recording of this handle's has kept.
    pub fn end_recording(&self, recording: Recording) {
        recording.spare.into_iter().for_each(|memory| self.release(memory));
    }

    /// Puts the launches that a batch has held back on the stream. The context is current.
    #[inline]
    pub(super) fn flush(&self, queue: &mut Queue) -> Result<()> {
        if queue.batch.as_ref().is_some_and(|batch| batch.len() > 0) {
            self.flush_batch(queue)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn flush_batch(&self, queue: &mut Queue) -> Result<()> {
        let mut batch = queue.batch.take().expect("it has launches");
        let flushed = self.flush_launches(queue, &mut batch);
        // Their runs have returned already, so it is their destinations that must say so.
        if let Err(error) = &flushed {
            let risk = Risk::Copies(Outcome::Known(Some(Failure::new(error.clone()))));
            batch.steps.drain(..).for_each(|step| queue.note(Step { risk: risk.clone(), ..step }));
        }
        batch.launches.clear();
        batch.parameters.clear();
        queue.batch = Some(batch);
        flushed
    }

    /// Takes the step of each launch that it makes.
    fn flush_launches(&self, queue: &mut Queue, batch: &mut Batch) -> Result<()> {
        let stretch = batch.stretch.filter(|_| batch.thread == this_thread());
        batch.stretch = stretch.map(|stretch| stretch + 1);
        if let Some(stretch) = stretch.filter(|_| batch.len() > 1)
            && !self.is_captured()?
        {
            let stretches = &mut batch.recording.stretches;
            stretches.resize_with(stretches.len().max(stretch + 1), Instances::default);
            if let Some(graph) =
                stretches[stretch].find(self, &batch.launches, &batch.parameters)?
            {
                return self.start_graph(queue, graph, &batch.launches, &mut batch.steps);
            }
        }
        let mut started = 0;
        let result =
            batch.launches.iter().zip(&batch.steps).try_for_each(|((kernel, at), step)| {
                // SAFETY: it was promised when the launch was held back, and nothing has been released since.
                unsafe {
                    self.start(queue, kernel, &batch.parameters[at.clone()], |risk| Step {
                        risk,
                        ..step.clone()
                    })?
                };
                started += 1;
                Ok(())
            });
        batch.steps.drain(..started);
        result
    }

    fn start_graph(
        &self,
        queue: &mut Queue,
        graph: usize,
        launches: &[(Start, Range<usize>)],
        steps: &mut Vec<Step>,
    ) -> Result<()> {
        let (first, mut slots) = (queue.next_slot, 0);
        for (kernel, _) in launches.iter().filter(|(kernel, _)| kernel.can_panic) {
            // SAFETY: fewer launches are unsettled or held back than the ring has slots.
            unsafe {
                self.faults.prepare((first + slots) % RING_SLOTS, &kernel.fills, self.stream)?
            };
            slots += 1;
        }
        if slots > 0 && queue.first_slot != first {
            self.faults.count_from(first, self.stream)?;
            queue.first_slot = first;
        }
        // SAFETY: the graph makes just these launches, with tickets from 0.
        unsafe { super::driver::call!(cuGraphLaunch(graph, self.stream))? };
        for ((kernel, _), step) in launches.iter().zip(steps.drain(..)) {
            let risk = if kernel.can_panic { Risk::Slot(queue.next_slot) } else { Risk::None };
            queue.next_slot = (queue.next_slot + usize::from(kernel.can_panic)) % RING_SLOTS;
            queue.note(Step { risk, ..step });
        }
        Ok(())
    }
}
