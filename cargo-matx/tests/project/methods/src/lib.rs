//! The methods of `core` that do not allocate give the same answers in a kernel as in a plain loop.
//!
//! They are in a library, because that is how code arrives that was optimised for the host.

#![allow(warnings)]

#[macro_use]
mod check;
mod iterators;
mod numbers;
mod slices;

pub fn check_all() {
    slices::check_all();
    iterators::check_all();
    numbers::check_all();
}
