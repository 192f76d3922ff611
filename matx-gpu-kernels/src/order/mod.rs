//! Sorting and selection.

pub mod network;
pub mod radix;
mod ranks;
pub mod select;
pub mod top;
