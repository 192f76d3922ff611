//! Arrays in memory: tensors, mutable views, and pinned and foreign memory.

mod foreign;
mod owned;
mod pinned;
mod view_mut;

pub use owned::{Tensor, TensorOf};
pub use pinned::Pinned;
pub use view_mut::{ViewMut, ViewMutOf};
