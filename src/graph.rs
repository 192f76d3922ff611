//! Recording runs once, to replay them with one launch.

use crate::cuda::Captured;
use crate::{Device, Result};

/// A recorded sequence of runs, and the tensors that it works on.
///
/// ```
/// use matx::prelude::*;
///
/// let device = Device::global()?;
/// let mut graph = device.record(Tensor::from_vec([2], vec![1, 2])?, |a| {
///     a.map_inplace(|x| x * 2).run()?;
///     a.map_inplace(|x| x + 1).run()
/// })?;
/// graph.replay()?;
/// graph.replay()?;
/// assert_eq!(graph.state().to_vec()?, [7, 11]);
/// # Ok::<(), matx::Error>(())
/// ```
pub struct Graph<'a, S> {
    captured: Option<Captured>,
    work: Box<dyn FnMut(&mut S) -> Result<()> + Send + 'a>,
    state: S,
    /// Keeps the context alive, so it is dropped last.
    device: Device,
}

impl Device {
    /// Records the runs that `work` makes on this handle, without running them. `state` holds the
    /// tensors that are to be read or written between replays.
    ///
    /// A GPU calls `work` once, now, and replays a CUDA graph: scalars and addresses are fixed, and
    /// memory that it uses is kept for as long as the graph, even if its tensor is dropped. The CPU
    /// calls `work` at each replay. They agree if `work` does nothing but queue runs.
    ///
    /// # Errors
    /// On a GPU, if `work` fails, waits for the device, or copies to or from another one.
    pub fn record<'a, S>(
        &self,
        mut state: S,
        mut work: impl FnMut(&mut S) -> Result<()> + Send + 'a,
    ) -> Result<Graph<'a, S>> {
        let captured = self.gpu().map(|gpu| gpu.capture(|| work(&mut state))).transpose()?;
        Ok(Graph { captured, work: Box::new(work), state, device: self.clone() })
    }
}

impl<S> Graph<'_, S> {
    /// Queues all the recorded runs.
    ///
    /// # Errors
    /// As for [`Assign::run`](crate::Assign::run).
    pub fn replay(&mut self) -> Result<()> {
        match self.device.gpu().zip(self.captured.as_mut()) {
            Some((gpu, captured)) => gpu.replay(captured),
            None => (self.work)(&mut self.state),
        }
    }

    /// The state, to read results from.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The state, to write new inputs into. Overwrite its tensors rather than replacing them: a GPU
    /// goes on using the memory that it recorded.
    pub fn state_mut(&mut self) -> &mut S {
        &mut self.state
    }

    /// Ends the graph, and gives the state back.
    pub fn into_state(self) -> S {
        self.state
    }
}
