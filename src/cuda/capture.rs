//! Capturing work as a CUDA graph, and keeping alive what the graph uses.
//!
//! Work is captured on a private stream, so other threads go on using the handle, and allocations
//! stay out of the graph. A closure's captures are opaque, so every word of every parameter is
//! noted, and memory that one of them points into is not released while the graph lives.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use matx_core::engine::Home;
use matx_core::ensure;

use super::driver::{Owned, call, functions, own};
use super::{Gpu, api};
use crate::Result;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What one graph may use.
#[derive(Default)]
struct Hold {
    words: Mutex<BTreeSet<usize>>,
    /// What their owners have let go of. Each is released when no graph has it.
    kept: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

/// The holds of a handle's graphs.
#[derive(Default)]
pub(super) struct Holds(Mutex<Vec<Weak<Hold>>>);

thread_local! {
    /// The handle that this thread is recording, the stream that captures, and the graph's hold.
    static RECORDING: RefCell<Option<(Home, usize, Arc<Hold>)>> = const { RefCell::new(None) };
}

/// The recordings in progress on any thread, and what waits for there to be none.
static IN_PROGRESS: Mutex<(usize, Vec<Box<dyn FnMut() + Send>>)> = Mutex::new((0, Vec::new()));

/// Calls `action` as soon as no thread is recording, since a call on a whole context spoils every
/// capture in it. `action` is dropped afterwards, with no lock held.
#[cfg_attr(not(feature = "dlpack"), allow(dead_code))]
pub(crate) fn between_recordings(action: impl FnMut() + Send + 'static) {
    lock(&IN_PROGRESS).1.push(Box::new(action));
    count_recordings(0);
}

fn count_recordings(change: isize) {
    let mut state = lock(&IN_PROGRESS);
    state.0 = state.0.wrapping_add_signed(change);
    let mut due = if state.0 == 0 { std::mem::take(&mut state.1) } else { Vec::new() };
    due.iter_mut().for_each(|action| action());
    drop(state);
}

/// A graph that is ready to launch. It must not outlive its handle.
pub(crate) struct Captured {
    executable: Owned,
    _hold: Arc<Hold>,
}

/// Whether the host program is capturing this stream.
///
/// # Safety
/// The stream is live, and its context is current.
pub(super) unsafe fn is_capturing(stream: usize) -> Result<bool> {
    let mut status = 0;
    // SAFETY: promised by the caller.
    unsafe { call!(cuStreamIsCapturing(stream, &mut status)) }.map(|()| status != 0)
}

impl Gpu {
    fn recording(&self) -> Option<(usize, Arc<Hold>)> {
        let ours =
            |recording: &RefCell<Option<(Home, usize, Arc<Hold>)>>| match &*recording.borrow() {
                Some((home, stream, hold)) if *home == self.home() => Some((*stream, hold.clone())),
                _ => None,
            };
        RECORDING.try_with(ours).ok().flatten()
    }

    pub(super) fn is_recording(&self) -> bool {
        self.recording().is_some()
    }

    pub fn check_not_recording(&self, action: &str) -> Result<()> {
        ensure!(!self.is_recording(), "cannot {action} while a graph is being recorded");
        Ok(())
    }

    /// The stream for work that a graph can hold. `words` lists every address that it may use.
    pub(super) fn queue<I: IntoIterator<Item = usize>>(&self, words: impl FnOnce() -> I) -> usize {
        let Some((stream, hold)) = self.recording() else { return self.stream };
        lock(&hold.words).extend(words());
        stream
    }

    /// Captures what `work` queues on this handle from this thread.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Captured> {
        struct Counted;
        impl Drop for Counted {
            fn drop(&mut self) {
                count_recordings(-1);
            }
        }

        ensure!(RECORDING.with_borrow(Option::is_none), "this thread is already recording a graph");
        count_recordings(1);
        let _counted = Counted;
        let hold = Arc::new(Hold::default());
        let mut holds = lock(&self.holds.0);
        holds.retain(|hold| hold.strong_count() > 0);
        holds.push(Arc::downgrade(&hold));
        drop(holds);

        // SAFETY: the caller keeps the handle, and so the context, for as long as the result.
        unsafe {
            let stream = self.enter().and_then(|_current| {
                let stream = own!(
                    self.context,
                    cuStreamCreate(api::STREAM_NON_BLOCKING),
                    cuStreamDestroy_v2
                )?;
                call!(cuStreamBeginCapture_v2(stream.handle, api::CAPTURE_RELAXED)).map(|()| stream)
            })?;
            RECORDING.set(Some((self.home(), stream.handle, hold.clone())));
            let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            RECORDING.set(None);

            let (_current, mut graph) = (self.enter()?, 0);
            let graph = call!(cuStreamEndCapture(stream.handle, &mut graph)).map(|()| {
                Owned::new(self.context, graph, ("cuGraphDestroy", functions().cuGraphDestroy))
            });
            worked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let graph = graph?;
            let executable = own!(
                self.context,
                cuGraphInstantiateWithFlags(graph.handle, 0),
                cuGraphExecDestroy
            )?;
            Ok(Captured { executable, _hold: hold })
        }
    }

    /// Queues a graph of this handle.
    pub fn replay(&self, graph: &mut Captured) -> Result<()> {
        self.check_not_recording("replay a graph")?;
        let _current = self.enter()?;
        // SAFETY: the hold has kept all that the graph uses, and the stream orders it with other uses.
        unsafe { call!(cuGraphLaunch(graph.executable.handle, self.stream)) }
    }

    /// Calls `release` as soon as no graph uses any of these words.
    pub fn when_unused(
        self: &Arc<Gpu>,
        words: RangeInclusive<usize>,
        release: impl FnOnce(&Gpu) + Send + Sync + 'static,
    ) {
        struct Deferred<F: FnOnce(&Gpu)>(Arc<Gpu>, Option<F>);
        impl<F: FnOnce(&Gpu)> Drop for Deferred<F> {
            fn drop(&mut self) {
                self.1.take().into_iter().for_each(|release| release(&self.0));
            }
        }

        let mut holds: Vec<_> = lock(&self.holds.0).iter().filter_map(Weak::upgrade).collect();
        holds.retain(|hold| lock(&hold.words).range(words.clone()).next().is_some());
        if holds.is_empty() {
            return release(self);
        }
        let deferred = Arc::new(Deferred(self.clone(), Some(release)));
        holds.iter().for_each(|hold| lock(&hold.kept).push(deferred.clone()));
    }
}
