//! Expressions that read no memory. They run on the device of whatever they are used with.

mod full;
mod random;
mod ranges;
mod tabled;
mod windows;

pub use full::{Full, eye, from_fn, full, ones, zeros};
pub use random::{Random, normal, uniform};
pub use ranges::{Steps, arange, linspace, logspace};
pub use windows::{bartlett, blackman, hamming, hann};
#[doc(hidden)]
pub use {crate::mixing::Reals, tabled::tabled};
