//! What a matx expression means: shapes, the [`Op`] trait, views, nodes and scalar maths.
//!
//! Programs use these through the `matx` crate, which adds tensors and devices.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[doc(hidden)]
pub mod bins;
mod element;
#[doc(hidden)]
pub mod engine;
mod error;
mod expr;
#[doc(hidden)]
pub mod fft;
pub mod functions;
pub mod generators;
pub mod imaging;
pub mod mappings;
pub mod math;
mod mixing;
pub mod nodes;
mod op;
pub mod operators;
#[doc(hidden)]
pub mod order;
pub mod rank;
pub mod reducers;
pub mod shape;
#[doc(hidden)]
pub mod stages;
pub mod views;
pub mod windows;

mod sealed {
    /// Keeps other crates from implementing a trait whose answers unsafe code believes.
    pub trait Sealed {}
}

pub use element::Element;
pub use error::ShapeError;
pub use expr::Expr;
pub use functions::{Elementwise, where_};
pub use generators::{
    Full, Random, Steps, arange, bartlett, blackman, eye, from_fn, full, hamming, hann, linspace,
    logspace, normal, ones, uniform, zeros,
};
pub use half::{bf16, f16};
pub use mappings::{
    Pad, Position, concat, downsample, fftshift, ifftshift, kron, meshgrid, outer, pad, repeat,
    roll, stack, take, take_along_axis, tile, upsample,
};
pub use math::{Float, Tolerance};
pub use nodes::{apply, apply_idx, index, index_of};
pub use num_complex::Complex;
#[doc(hidden)]
pub use op::Term;
pub use op::{IntoOp, Op, OpOf, Operand, RankOf, Visitor};
pub use rank::Rank;
pub use stages::{Reduction, Scan};
pub use views::{SharedViews, View, ViewOf, Views};
