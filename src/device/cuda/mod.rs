//! The CUDA executor. It needs only the driver, which it loads at run time.

mod allocator;
pub(crate) mod api;
mod batch;
mod capture;
#[cfg_attr(not(feature = "fft"), allow(dead_code, reason = "only transforms use it"))]
mod constants;
pub(crate) mod driver;
mod event;
mod fault;
mod generation;
mod gpu;
mod graph;
pub(crate) mod handles;
mod journal;
mod launch;
mod mailbox;
mod memory;
mod pointer;
mod profiler;
mod queue;
mod release;
mod retire;
mod scratch;
mod settle;
mod table;
mod tailor;
pub(crate) mod texture;
mod unroll;

pub(crate) use batch::Recording;
pub(crate) use constants::Constant;
pub(crate) use gpu::{Gpu, first_usable};
pub(crate) use journal::Outcome;
pub(crate) use launch::Launch;
pub(crate) use mailbox::Mailbox;
pub(crate) use release::{Release, Resource};
pub(crate) use scratch::Kept;
