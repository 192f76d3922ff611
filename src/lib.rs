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

// For `derive(Element)`.
#[cfg(feature = "fft")]
extern crate self as matx;

// Each of these floors uses only those before it.
mod error;

mod device;

mod tensor;

mod plan;

mod algorithms;

mod arrays;
#[cfg(feature = "fft")]
pub mod fft;
pub mod imaging;
#[cfg(feature = "fft")]
pub mod signal;

pub mod interop;
#[cfg(feature = "npy")]
pub mod npy;

pub use algorithms::assign::{Assign, Destination, Evaluate, ItemOf, Printed, Together};
pub use algorithms::bins::{Scatter, Scattering};
#[doc(hidden)]
pub use algorithms::compact::mismatch;
pub use algorithms::compact::{Compact, Compare};
pub use arrays::{Csr, Formulas, Reduce, RowSplits, Sorting, dense_to_ragged, ragged_to_dense};
pub use device::{Device, Event, Graph};
pub use error::{Error, Result};
pub use matx_core::bins::{Histogram, Summand, bincount, histogram, histogram_with_edges};
pub use matx_core::order::{
    ArgSort, Ordered, Quantile, Side, Sort, interp, searchsorted, sort_by_key,
    sort_by_key_descending,
};
pub use matx_core::{
    Complex, Element, Elementwise, Expr, Float, IntoOp, Op, OpOf, Operand, Pad, Position, Rank,
    RankOf, ShapeError, SharedViews, Tolerance, View, ViewOf, Views, Visitor, bf16, f16,
};
#[doc(hidden)]
pub use matx_core::{Full, Random, Steps, functions, generators, mappings, operators};
pub use matx_core::{Reduction, Scan};
pub use matx_core::{
    apply, apply_idx, arange, bartlett, blackman, concat, downsample, eye, fftshift, from_fn, full,
    hamming, hann, ifftshift, index, index_of, kron, linspace, logspace, meshgrid, normal, ones,
    outer, pad, repeat, roll, s, stack, take, take_along_axis, tile, uniform, upsample, where_,
    zeros,
};
pub use matx_core::{math, nodes, rank, reducers, shape, views};
pub use matx_macros::Element;
#[cfg(feature = "npy")]
#[doc(inline)]
pub use npy::write_file;
pub use tensor::{Pinned, Tensor, TensorOf, ViewMut, ViewMutOf};

/// Everything that writing and running an expression needs.
pub mod prelude {
    pub use crate::imaging::Sample;
    pub use crate::{
        Compact, Compare, Destination, Elementwise, Evaluate, Formulas, Op, Reduce, Scatter,
        SharedViews, Sorting, Together, Views,
    };
    pub use crate::{Device, Element, Expr, Tensor, View, ViewMut};
    pub use crate::{apply, apply_idx, index, index_of, s, where_};
}

/// The programs in the manual are tested too.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/expressions.md")]
#[doc = include_str!("../docs/reductions.md")]
#[doc = include_str!("../docs/order.md")]
#[doc = include_str!("../docs/imaging.md")]
#[doc = include_str!("../docs/windows.md")]
#[doc = include_str!("../docs/signals.md")]
#[doc = include_str!("../docs/errors.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
