//! Fourier transforms.
//!
//! A team of threads holds a line in its registers, 16 points each, so a line that fits a block is read once and
//! written once. A longer one takes two or three launches of the same kernel, through one temporary. A length
//! with a prime factor above 13 becomes a convolution of a longer one, by Bluestein's method, unless it is short.

mod butterflies;
mod ends;
mod kernel;
mod launches;
mod pass;
mod program;
mod real;
mod route;
mod seats;
mod state;

use matx_core::Complex;
use matx_core::fft::Precision;
use matx_core::stages::Table;

pub use ends::Between;
pub use launches::{fits_block, transform};
pub use route::{Need, Route};

/// What a transform needs from the run that it is part of.
///
/// # Safety
/// The memory that it gives is at home on the grid, is aligned to 16 bytes, and lasts for the run.
pub unsafe trait Supplies {
    /// Why something failed.
    type Error;

    /// [`Need::route`], which it may remember.
    fn route(&mut self, need: Need) -> Route;

    /// The address of some constants, which it may remember by their name. There is at least one.
    ///
    /// # Errors
    /// If memory runs out.
    fn table<T: Precision>(&mut self, name: Table, fill: Fill<'_, T>)
    -> Result<usize, Self::Error>;

    /// That of so many bytes, for nothing else.
    ///
    /// # Errors
    /// If memory runs out.
    fn temporary(&mut self, bytes: usize, purpose: &'static str) -> Result<usize, Self::Error>;
}

/// What makes a table.
pub enum Fill<'a, T> {
    /// These entries.
    Entries(&'a mut dyn Iterator<Item = Complex<T>>),
    /// The forward transform of these points, worked out in their precision.
    Spectrum(&'a mut dyn Iterator<Item = Complex<f64>>),
}
