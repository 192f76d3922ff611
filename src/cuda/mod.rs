//! The CUDA executor. It needs only the driver, which it loads at run time.

mod allocator;
pub(crate) mod api;
pub(crate) mod capture;
pub(crate) mod driver;
mod event;
mod fault;
mod gpu;
mod grid;
mod launch;
mod mailbox;
mod memory;
mod pointer;
mod profiler;
mod retire;
mod scratch;
mod table;
pub(crate) mod texture;

pub(crate) use capture::Captured;
pub(crate) use gpu::{Gpu, first_usable};
pub(crate) use grid::OnGpu;
pub(crate) use launch::Launch;
pub(crate) use mailbox::Mailbox;
