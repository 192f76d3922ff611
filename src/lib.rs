//! Lazy tensor expressions. An expression, with any ordinary closures in it, runs as one fused GPU
//! kernel, or gives the same answer on the CPU where there is no GPU.
//!
//! ```
//! use matx::prelude::*;
//!
//! let b = Tensor::from_vec([2, 3], vec![1.0f32, 2., 3., 4., 5., 6.])?; // on the default device
//! let mut a = Tensor::<f32, 2>::zeros([2, 3])?;
//!
//! a.assign(apply!(|x, i, j| x + (i + j) as f32, &b, index(0), index(1))).run()?;
//! assert_eq!(a.to_vec()?, [1., 3., 5., 5., 7., 9.]);
//! # Ok::<(), matx::Error>(())
//! ```
//!
//! Build with `cargo matx` to include GPU code. A plain `cargo build` gives a CPU program.

mod aggregate;
mod assign;
mod buffer;
mod compact;
mod compare;
mod copy;
mod cpu;
mod cuda;
mod destination;
mod device;
mod display;
mod error;
mod evaluate;
mod event;
mod failure;
#[cfg(feature = "npy")]
mod file;
mod foreign;
mod fork;
mod graph;
pub mod imaging;
pub mod interop;
#[cfg(feature = "npy")]
pub mod npy;
mod pinned;
mod ragged;
mod run;
mod tensor;
mod view_mut;

pub use aggregate::{Aggregate, Reduce, Reduction, Scan, Whole};
pub use assign::Assign;
pub use compact::Compact;
pub use compare::Compare;
#[doc(hidden)]
pub use compare::mismatch;
pub use destination::{Destination, ItemOf, Root};
pub use device::Device;
pub use display::Printed;
pub use error::{Error, Result};
pub use evaluate::Evaluate;
pub use event::Event;
#[cfg(feature = "npy")]
pub use file::write_file;
pub use graph::Graph;
pub use matx_core::*;
pub use matx_macros::Element;
pub use pinned::Pinned;
pub use ragged::{RowSplits, dense_to_ragged, ragged_to_dense};
pub use tensor::{Tensor, TensorOf};
pub use view_mut::{ViewMut, ViewMutOf};

/// Takes a lock whose data is whole at every point that can panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Everything that writing and running an expression needs.
pub mod prelude {
    pub use crate::imaging::Sample;
    pub use crate::{
        Aggregate, Compact, Compare, Destination, Elementwise, Evaluate, Op, Reduce, SharedViews,
        Views,
    };
    pub use crate::{Device, Element, Expr, Tensor, View, ViewMut};
    pub use crate::{apply, apply_idx, index, index_of, s, where_};
}

/// The programs in the manual are tested too.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/expressions.md")]
#[doc = include_str!("../docs/reductions.md")]
#[doc = include_str!("../docs/imaging.md")]
#[doc = include_str!("../docs/errors.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
