//! Stages: nodes whose values are better computed together than each from scratch.
//!
//! A [`Stage`] says what it means, and [`Staged`] makes it an operand. A run binds its tree, and then
//! has a [`Planner`] compute each stage and tell the node where the results are, unless binding has
//! fused the stage with what reads it.

mod axes;
mod cached;
mod flood;
mod loops;
mod pair;
mod planner;
mod ragged;
mod reduction;
mod rows;
mod scan;
mod siblings;
mod staged;

pub(crate) use axes::Axes;
pub use cached::Cached;
pub use flood::{Flooded, Forest};
pub(crate) use pair::halves;
pub use pair::{First, Half, Halves, Pair, Second};
#[cfg(feature = "std")]
pub use planner::SCOPE;
pub(crate) use planner::prepare_operands;
pub use planner::{
    Algorithms, Place, Planner, RowAlgorithms, Table, TransformAlgorithms, WindowAlgorithms,
};
pub use ragged::{RowLengths, reduce_rows};
pub use reduction::{Reduced, Reduction};
pub use scan::{Scan, Scanned};
pub use siblings::{Sibling, Siblings, siblings_of};
pub(crate) use staged::input_is;
pub use staged::{Stage, Staged, results_of};
