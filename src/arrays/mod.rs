//! The vocabulary of arrays in general, made of the algorithms.

mod formulas;
mod ragged;
mod reduce;
mod sorting;
mod sparse;

pub use formulas::Formulas;
pub use ragged::{RowSplits, dense_to_ragged, ragged_to_dense};
pub use reduce::Reduce;
pub use sorting::Sorting;
pub use sparse::Csr;
