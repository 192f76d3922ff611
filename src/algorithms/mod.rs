//! The ways to compute an expression. Each folder has an algorithm's API, its CPU loop and its launch.

mod area;
pub(crate) mod assign;
pub(crate) mod bins;
pub(crate) mod compact;
#[cfg(feature = "fft")]
mod fft;
mod flood;
mod integral;
mod order;
mod pass;
mod ragged;
mod reduce;
mod rows;
mod scan;
mod stages;
mod stencil;
