//! The CUDA executor. It needs only the driver, which it loads at run time.

mod driver;
mod event;
mod fault;
mod gpu;
mod launch;
mod memory;
mod table;

pub use event::Event;
pub(crate) use gpu::{Gpu, first_usable};
pub(crate) use launch::Launch;
