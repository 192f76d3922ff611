//! The CUDA executor. It needs only the driver, which it loads at run time.

mod driver;
mod fault;
mod gpu;
mod launch;
mod memory;
mod table;

pub(crate) use gpu::{Gpu, first_usable};
pub(crate) use launch::Launch;
