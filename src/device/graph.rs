//! Making a sequence of runs again and again, with one launch.

use crate::device::Device;
use crate::device::cuda::Recording;
use crate::error::Result;

/// A sequence of runs that is repeated, and the state that it works on.
///
/// ```
/// use matx::prelude::*;
///
/// let state = (Tensor::from_vec([2], vec![1, 2])?, Tensor::zeros([2])?);
/// let mut graph = Device::global()?.record(state, |(now, next)| {
///     next.assign(&*now * 2).run()?;
///     next.map_inplace(|x| x + 1).run()?;
///     std::mem::swap(now, next);
///     Ok(())
/// })?;
/// graph.replay()?;
/// graph.replay()?;
/// assert_eq!(graph.state().0.to_vec()?, [7, 11]);
/// # Ok::<(), matx::Error>(())
/// ```
pub struct Graph<'a, S> {
    work: Box<dyn FnMut(&mut S) -> Result<()> + Send + 'a>,
    state: S,
    recorded: Recorded,
}

/// What a GPU keeps from one replay to the next.
struct Recorded(Recording, Device);

impl Drop for Recorded {
    fn drop(&mut self) {
        if let Some(gpu) = self.1.gpu() {
            gpu.end_recording(std::mem::take(&mut self.0));
        }
    }
}

impl Device {
    /// Prepares to repeat `work`, without calling it. `state` holds what is to be read or changed
    /// between replays.
    ///
    /// Each replay calls `work` once, on any device. So it may swap or replace tensors, count steps,
    /// branch and wait, and gives what calling it directly would. A GPU holds back the runs that it
    /// makes on this handle, and launches them as one CUDA graph, which is kept for the next replay
    /// that makes the same runs.
    ///
    /// # Errors
    /// None today: those of `work` come from [`Graph::replay`].
    pub fn record<'a, S>(
        &self,
        state: S,
        work: impl FnMut(&mut S) -> Result<()> + Send + 'a,
    ) -> Result<Graph<'a, S>> {
        Ok(Graph {
            work: Box::new(work),
            state,
            recorded: Recorded(Recording::default(), self.clone()),
        })
    }
}

impl<S> Graph<'_, S> {
    /// Calls the work, and queues its runs.
    ///
    /// # Errors
    /// If the work fails. The runs that it made before that are queued all the same.
    pub fn replay(&mut self) -> Result<()> {
        let Graph { work, state, recorded: Recorded(recording, device) } = self;
        match device.gpu() {
            Some(gpu) => gpu.replay(recording, || work(state)),
            None => work(state),
        }
    }

    /// The state, to read results from.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The state, to change for the next replay.
    pub fn state_mut(&mut self) -> &mut S {
        &mut self.state
    }

    /// Ends the graph, and gives the state back.
    pub fn into_state(self) -> S {
        self.state
    }
}
