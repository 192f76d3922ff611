//! Sorting and selection.

pub mod network;
pub mod radix;
pub mod select;
pub mod top;
