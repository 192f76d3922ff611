//! Stages: nodes whose values are better computed together than each from scratch.
//!
//! A [`Stage`] says what it means, and [`Staged`] makes it an operand. A run binds its tree, and then
//! has a [`Planner`] compute each stage and tell the node where the results are, unless binding has
//! fused the stage with what reads it.

mod cached;
mod flood;
mod loops;
mod planner;
mod reduction;
mod rows;
mod scan;
mod siblings;
mod staged;

pub use cached::Cached;
pub use flood::{Flooded, Forest};
#[cfg(feature = "std")]
pub use planner::SCOPE;
pub(crate) use planner::prepare_operands;
pub use planner::{Algorithms, Place, Planner, RowAlgorithms, WindowAlgorithms};
pub use reduction::{Reduced, Reduction};
pub use scan::{Scan, Scanned};
pub use siblings::{Sibling, Siblings, siblings_of};
pub use staged::{Stage, Staged, results_of};
