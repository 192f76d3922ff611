//! Points in a device's queue of work.

use std::time::{Duration, Instant};

use matx_core::engine::Homes;

use crate::device::Device;
use crate::device::cuda::Gpu;
use crate::device::cuda::driver::{Owned, get};
use crate::error::Result;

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
    point: Option<Owned>,
    /// Where that is in the journal of a GPU.
    position: u64,
    made: Instant,
    /// Keeps the context alive, so it is dropped last.
    device: Device,
}

impl Device {
    /// Marks the end of the work queued so far.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn event(&self) -> Result<Event> {
        // SAFETY: the stream is the handle's own.
        let mark = |gpu: &Gpu| unsafe { gpu.mark(gpu.stream, true) };
        Ok(Event {
            position: self.gpu().map_or(Ok(0), Gpu::position)?,
            point: self.gpu().map(mark).transpose()?,
            made: Instant::now(),
            device: self.clone(),
        })
    }

    /// Makes all later work on this device wait for `event`. On a GPU the host does not wait.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        match (self.gpu(), &event.point) {
            // SAFETY: the stream is the handle's own.
            (Some(gpu), Some(point)) => unsafe { gpu.hold_back(gpu.stream, point) },
            _ => event.reach(),
        }
    }
}

impl Event {
    fn on_gpu(&self) -> Option<(&Gpu, &Owned)> {
        self.device.gpu().zip(self.point.as_ref())
    }

    /// Whether the device has reached this point. It does not wait.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn is_reached(&self) -> Result<bool> {
        self.on_gpu().map_or(Ok(true), |(gpu, point)| gpu.has_reached(point))
    }

    /// Waits, leaving any failure to be reported later.
    pub(crate) fn reach(&self) -> Result<()> {
        self.on_gpu().map_or(Ok(()), |(gpu, point)| gpu.reach(point))
    }

    /// Waits until the device reaches this point.
    ///
    /// # Errors
    /// As for [`Device::synchronize`], of the runs before this point.
    pub fn synchronize(&self) -> Result<()> {
        self.reach()?;
        self.device.gpu().map_or(Ok(()), |gpu| gpu.report_up_to(self.position))
    }

    /// The time from `start` to this event, by the device's own clock. It waits for both.
    ///
    /// # Errors
    /// If the events are of different devices, or as for [`synchronize`](Event::synchronize).
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.device.check_holds(Homes::One(start.device.home()))?;
        start.reach()?;
        self.synchronize()?;
        let Some(((gpu, end), start)) = self.on_gpu().zip(start.point.as_ref()) else {
            return Ok(self.made.saturating_duration_since(start.made));
        };
        let _current = gpu.enter()?;
        // SAFETY: both events are live and have been reached.
        let milliseconds: f32 = unsafe { get!(cuEventElapsedTime(start.handle, end.handle))? };
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }
}
