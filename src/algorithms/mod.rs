//! The ways to compute an expression. Each folder has an algorithm's API, its CPU loop and its launch.

pub(crate) mod aggregate;
pub(crate) mod assign;
pub(crate) mod compact;
pub(crate) mod reduce;
pub(crate) mod scan;
