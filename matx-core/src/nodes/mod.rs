//! The nodes that expressions are made of. Their names matter only in type signatures.

mod applied;
mod apply;
mod apply_idx;
mod broadcast;
mod captured;
mod gather;
mod index;
mod lookup;
mod remap;
mod reshape;
mod scalar;
mod zip;

pub use apply::{Apply, Spread, apply};
pub use apply_idx::{ApplyIdx, apply_idx};
pub use broadcast::Broadcast;
pub(crate) use captured::Captured;
#[doc(hidden)]
pub use gather::Inputs;
pub use gather::{Gather, gather, sized};
pub use index::{Index, IndexOf, index, index_of};
pub use remap::Remap;
pub use reshape::{Reshape, ReshapedView};
pub use scalar::Scalar;
pub use zip::Call;
#[doc(hidden)]
pub use {applied::Function, apply::Operands, lookup::lookup};
