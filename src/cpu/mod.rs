//! The CPU executor.

mod compact;
mod elementwise;
mod panic;
mod reader;
mod reduce;
mod rows;
mod scan;
mod threads;
mod vectors;

pub(crate) use compact::{Marks, first};
pub(crate) use elementwise::{assign, describe};
pub(crate) use reduce::reduce;
pub(crate) use scan::scan;
pub(crate) use vectors::fused;
