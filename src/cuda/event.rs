//! Points in a device's queue of work.

use std::ptr;
use std::time::{Duration, Instant};

use super::driver::{Owned, call, sys};
use crate::{Device, Error, Result};

/// A point in a device's queue, to wait for or to time. On the CPU it has always been reached.
///
/// ```
/// use matx::prelude::*;
///
/// let mut a = Tensor::<f32, 1>::zeros([1 << 16])?;
/// let start = a.device().event()?;
/// a.assign(1.0).run()?;
/// println!("filled in {:?}", a.device().event()?.elapsed_since(&start)?);
/// # Ok::<(), matx::Error>(())
/// ```
pub struct Event {
    point: Point,
    /// Keeps the context alive, so it is dropped last.
    device: Device,
}

enum Point {
    Host(Instant),
    Gpu(Owned<sys::CUevent>),
}

impl Device {
    /// Marks the end of the work queued so far.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn event(&self) -> Result<Event> {
        let Some(gpu) = self.gpu() else {
            return Ok(Event { point: Point::Host(Instant::now()), device: self.clone() });
        };
        let (_current, mut handle) = (gpu.enter()?, ptr::null_mut());
        // SAFETY: the pointer is to a local, and the `Event` keeps the context.
        let event = unsafe {
            call!(cuEventCreate(&mut handle, 0))?;
            let event = Owned::new(gpu.context(), handle, |event| call!(cuEventDestroy_v2(event)));
            call!(cuEventRecord(handle, gpu.stream())).map(|()| event)?
        };
        Ok(Event { point: Point::Gpu(event), device: self.clone() })
    }

    /// Makes all later work on this device wait for `event`. On a GPU the host does not wait.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let (Some(gpu), Point::Gpu(point)) = (self.gpu(), &event.point) else {
            return event.synchronize();
        };
        let _current = gpu.enter()?;
        // SAFETY: the stream and the event are live.
        unsafe { call!(cuStreamWaitEvent(gpu.stream(), point.handle, 0)) }
    }
}

impl Event {
    /// Whether the device has reached this point. It does not wait.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn is_reached(&self) -> Result<bool> {
        let (Some(gpu), Point::Gpu(point)) = (self.device.gpu(), &self.point) else {
            return Ok(true);
        };
        let _current = gpu.enter()?;
        // SAFETY: the event is live.
        match unsafe { call!(cuEventQuery(point.handle)) } {
            Err(Error::Driver { code, .. })
                if code == sys::CUresult::CUDA_ERROR_NOT_READY as u32 =>
            {
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }

    /// Waits until the device reaches this point.
    ///
    /// # Errors
    /// If an expression has panicked on the device since it last waited.
    pub fn synchronize(&self) -> Result<()> {
        let (Some(gpu), Point::Gpu(point)) = (self.device.gpu(), &self.point) else {
            return Ok(());
        };
        let _current = gpu.enter()?;
        // SAFETY: the event is live.
        unsafe { call!(cuEventSynchronize(point.handle))? };
        gpu.faults.take(gpu)
    }

    /// The time from `start` to this event, by the device's own clock. It waits for both.
    ///
    /// # Errors
    /// If the events are of different devices, or as for [`synchronize`](Event::synchronize).
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.device.check_holds(matx_core::engine::Homes::One(start.device.home()))?;
        start.synchronize()?;
        self.synchronize()?;
        match (&start.point, &self.point, self.device.gpu()) {
            (Point::Gpu(start), Point::Gpu(end), Some(gpu)) => {
                let (_current, mut milliseconds) = (gpu.enter()?, 0.0);
                // SAFETY: both events are live and have been reached.
                unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.handle, end.handle))? };
                Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
            }
            (Point::Host(start), Point::Host(end), _) => Ok(end.saturating_duration_since(*start)),
            _ => unreachable!("both are of one device"),
        }
    }
}
