//! Where tensors live and work runs: handles, memory, threads, streams, events and graphs.

pub(crate) mod buffer;
pub(crate) mod copy;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod event;
pub(crate) mod failure;
mod fork;
mod graph;
mod grid;
mod handle;
mod lock;
#[cfg_attr(not(feature = "fft"), allow(dead_code, reason = "only transforms use it"))]
pub(crate) mod recent;
mod run;

pub use event::Event;
pub use graph::Graph;
pub(crate) use grid::{OnGpu, Scratch};
pub(crate) use handle::CPU;
pub use handle::Device;
pub(crate) use lock::lock;
