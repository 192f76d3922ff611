//! Ordering streams by events.

use super::Gpu;
use super::api;
use super::driver::{Owned, call, check, functions, outside_capture, own};
use crate::error::Result;

fn is_ready(call: &'static str, ask: impl FnOnce() -> api::Code) -> Result<bool> {
    outside_capture(|| match ask() {
        api::NOT_READY => Ok(false),
        code => check(call, code).map(|()| true),
    })
}

impl Gpu {
    /// An event after all that has been queued on a stream of this context. It must not outlive `self`.
    ///
    /// # Safety
    /// The stream is live.
    pub unsafe fn mark(&self, stream: usize, timed: bool) -> Result<Owned> {
        // SAFETY: promised by the caller.
        self.submit().and_then(|()| unsafe { self.record_event(stream, timed) })
    }

    /// [`mark`](Self::mark), which leaves out what a batch is holding back.
    ///
    /// # Safety
    /// The stream is live.
    pub(super) unsafe fn record_event(&self, stream: usize, timed: bool) -> Result<Owned> {
        let event = self.new_event(timed)?;
        let _current = self.enter()?;
        // SAFETY: both are live.
        unsafe { call!(cuEventRecord(event.handle, stream)) }.map(|()| event)
    }

    fn new_event(&self, timed: bool) -> Result<Owned> {
        let (_current, flags) = (self.enter()?, if timed { 0 } else { api::EVENT_DISABLE_TIMING });
        // SAFETY: callers keep the handle, and so the context, for as long as the event.
        unsafe { own!(self.context, cuEventCreate(flags), cuEventDestroy_v2) }
    }

    /// Makes later work on a stream of this context wait for `event`.
    ///
    /// # Safety
    /// The stream is live.
    pub unsafe fn hold_back(&self, stream: usize, event: &Owned) -> Result<()> {
        self.submit()?;
        let _current = self.enter()?;
        // SAFETY: both are live.
        unsafe { call!(cuStreamWaitEvent(stream, event.handle, 0)) }
    }

    /// Makes later work on this handle wait for what `other` has queued.
    pub fn follow(&self, other: &Gpu) -> Result<()> {
        // SAFETY: each stream is its own handle's.
        unsafe { self.hold_back(self.stream, &other.mark(other.stream, false)?) }
    }

    /// Makes later work on this handle wait for what every stream of its context has queued.
    pub(super) fn follow_context(&self) -> Result<()> {
        let (event, _current) = (self.new_event(false)?, self.enter()?);
        // SAFETY: the context, the stream and the event are live.
        unsafe {
            let Some(record) = functions().cuCtxRecordEvent else {
                return call!(cuCtxSynchronize());
            };
            check("cuCtxRecordEvent", record(self.context, event.handle))?;
            call!(cuStreamWaitEvent(self.stream, event.handle, 0))
        }
    }

    /// Whether an event of this context has been reached.
    pub fn has_reached(&self, event: &Owned) -> Result<bool> {
        let _current = self.enter()?;
        // SAFETY: the event is live.
        is_ready("cuEventQuery", || unsafe { (functions().cuEventQuery)(event.handle) })
    }

    /// Whether all that is on the stream is done. The context is current, and the stream is not being captured.
    pub(super) fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is live.
        is_ready("cuStreamQuery", || unsafe { (functions().cuStreamQuery)(self.stream) })
    }

    /// Waits for an event of this context.
    pub fn reach(&self, event: &Owned) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the event is live.
        outside_capture(|| unsafe { call!(cuEventSynchronize(event.handle)) })
    }
}
