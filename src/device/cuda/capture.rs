//! Graphs that the host program captures from a handle's stream, and launches when it likes.
//!
//! The driver says when such a graph is destroyed. Until then, what it uses is kept. A closure's
//! captures are opaque, so that is whatever any word of any parameter points into.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use matx_abi::{FIXED_SLOTS, RING_SLOTS};
use matx_core::{ShapeError, ensure};

use super::driver::{call, get};
use super::fault::Faults;
use super::journal::{Journal, Step};
use super::{Gpu, api, handles};
use crate::device::failure::Failure;
use crate::error::Result;

/// What one graph uses and does.
pub(super) struct Hold {
    /// The driver's number for the capture.
    id: u64,
    is_destroyed: Arc<AtomicBool>,
    words: BTreeSet<usize>,
    /// Where it says that it has been launched, and leaves a panic, once it has a step.
    slot: Option<usize>,
    steps: Vec<Step>,
    /// The panic of its last launch.
    failure: Option<Failure>,
    /// That launch came somewhere before this position in the journal.
    launched_before: u64,
}

impl Hold {
    pub fn keep(&mut self, words: impl IntoIterator<Item = usize>) {
        self.words.extend(words);
    }

    /// The slot cannot tell which kernels panicked after the first, so all that can are taken to have.
    fn apply(&self, journal: &mut Journal, mends: bool) {
        for step in &self.steps {
            journal.apply(step, mends && step.is_first, |_| self.failure.clone());
        }
    }
}

#[derive(Default)]
pub(super) struct Captures(Vec<Hold>);

impl Captures {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some graph may use one of these addresses or handles.
    pub fn uses(&self, words: &RangeInclusive<usize>) -> bool {
        self.0.iter().any(|hold| hold.words.range(words.clone()).next().is_some())
    }

    /// Settles the graphs that have been launched, as if that came before all that is unsettled.
    pub fn notice_launches(&mut self, faults: &Faults, journal: &mut Journal) {
        for hold in &mut self.0 {
            if let Some(panic) = hold.slot.and_then(|slot| faults.take_launch(slot)) {
                journal
                    .ledger
                    .discard(std::mem::replace(&mut hold.failure, panic.map(Failure::new)));
                hold.launched_before = journal.end();
                hold.apply(journal, true);
            }
        }
    }

    /// A launch may as well have come after the entry just settled, so that is allowed for too.
    pub fn spread_failures(&self, journal: &mut Journal) {
        for hold in self.0.iter().filter(|hold| hold.slot.is_some()) {
            if journal.settled <= hold.launched_before {
                hold.apply(journal, false);
            }
        }
    }

    /// Lets go of the graphs that have been destroyed. Returns whether there were any.
    pub fn sweep(&mut self, faults: &Faults, journal: &mut Journal) -> bool {
        let ids = self.0.iter().filter(|hold| hold.is_destroyed.load(Ordering::Acquire));
        let destroyed: Vec<_> = ids.map(|hold| hold.id).collect();
        if !destroyed.is_empty() {
            self.notice_launches(faults, journal);
        }
        self.0.retain_mut(|hold| {
            if !destroyed.contains(&hold.id) {
                return true;
            }
            hold.words.clear();
            let is_unsettled = hold.launched_before > journal.settled;
            journal.ledger.discard(hold.failure.take_if(|_| !is_unsettled));
            is_unsettled
        });
        !destroyed.is_empty()
    }
}

/// What a graph owns: the flag of its hold, and the handle, unless that only borrows its stream.
type Token = (Arc<AtomicBool>, Option<Arc<Gpu>>);

unsafe extern "C" fn on_destruction(token: *mut c_void) {
    // SAFETY: `hold` made this box, and the driver calls this once.
    let (is_destroyed, gpu) = *unsafe { Box::from_raw(token.cast::<Token>()) };
    is_destroyed.store(true, Ordering::Release);
    // This thread is the driver's, and may not call it.
    gpu.into_iter().for_each(handles::tidy_elsewhere);
}

/// Whether the host program is capturing this stream.
///
/// # Safety
/// The stream is live, and its context is current.
#[inline]
pub(super) unsafe fn is_capturing(stream: usize) -> Result<bool> {
    let mut status = 0;
    // SAFETY: promised by the caller.
    unsafe { call!(cuStreamIsCapturing(stream, &mut status)) }.map(|()| status != 0)
}

impl Gpu {
    /// Whether the host program is capturing the stream. The context is current.
    #[inline]
    pub(super) fn is_captured(&self) -> Result<bool> {
        // SAFETY: the stream is live.
        unsafe { is_capturing(self.stream) }
    }

    pub fn check_not_captured(&self, action: &str) -> Result<()> {
        let _current = self.enter()?;
        ensure!(!self.is_captured()?, "cannot {action} while its stream is being captured");
        Ok(())
    }

    /// The hold of the graph that the stream is being captured into, if it is. The context is current.
    pub(super) fn hold<'a>(&self, captures: &'a mut Captures) -> Result<Option<&'a mut Hold>> {
        let (mut status, mut id, mut graph) = (0, 0, 0);
        // SAFETY: the stream is live, and the graph is while it is being captured. It takes the one
        // reference to the object, which owns the token.
        unsafe {
            let (nodes, count) = (ptr::null_mut(), ptr::null_mut());
            call!(cuStreamGetCaptureInfo_v2(
                self.stream,
                &mut status,
                &mut id,
                &mut graph,
                nodes,
                count
            ))?;
            if status != api::CAPTURE_ACTIVE {
                return Ok(None);
            }
            if captures.0.iter().all(|hold| hold.id != id) {
                let is_destroyed = Arc::new(AtomicBool::new(false));
                let handle = self.this.upgrade().filter(|_| self.owns_stream());
                let token = Box::into_raw(Box::<Token>::new((is_destroyed.clone(), handle)));
                let object = get!(cuUserObjectCreate(
                    token.cast(),
                    on_destruction,
                    1,
                    api::NO_DESTRUCTOR_SYNC
                ))?;
                call!(cuGraphRetainUserObject(graph, object, 1, api::USER_OBJECT_MOVE))?;
                let (words, steps) = (BTreeSet::new(), Vec::new());
                let hold = Hold {
                    id,
                    is_destroyed,
                    words,
                    slot: None,
                    steps,
                    failure: None,
                    launched_before: 0,
                };
                captures.0.push(hold);
            }
        }
        Ok(captures.0.iter_mut().find(|hold| hold.id == id))
    }

    /// Adds a step to the graph that is being captured, and returns that graph's slot.
    pub(super) fn capture_step(&self, captures: &mut Captures, step: Step) -> Result<usize> {
        let mut spare = None;
        if self.hold(captures)?.is_some_and(|hold| hold.slot.is_none()) {
            let taken: BTreeSet<_> = captures.0.iter().filter_map(|hold| hold.slot).collect();
            spare = (RING_SLOTS..RING_SLOTS + FIXED_SLOTS).find(|slot| !taken.contains(slot));
            ensure!(
                spare.is_some(),
                "a handle's runs can be in at most {FIXED_SLOTS} captured graphs at once"
            );
        }
        let spoilt =
            || ShapeError::new(format_args!("the capture of the stream has been invalidated"));
        let hold = self.hold(captures)?.ok_or_else(spoilt)?;
        if let Some(slot) = spare {
            self.faults.begin_graph(slot, self.stream)?;
            hold.slot = spare;
        }
        hold.steps.push(step);
        Ok(hold.slot.ok_or_else(spoilt)?)
    }
}
