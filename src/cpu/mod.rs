//! The CPU executor.

mod elementwise;
mod panic;
mod threads;
mod vectors;

pub(crate) use elementwise::{assign, describe};
