//! The vocabulary of arrays in general, made of the algorithms.

mod formulas;
mod ragged;
mod reduce;

pub use formulas::Formulas;
pub use ragged::{RowSplits, dense_to_ragged, ragged_to_dense};
pub use reduce::Reduce;
