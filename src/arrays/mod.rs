//! The vocabulary of arrays in general, made of the algorithms.

mod display;
mod ragged;

pub use display::Printed;
pub use ragged::{RowSplits, dense_to_ragged, ragged_to_dense};
