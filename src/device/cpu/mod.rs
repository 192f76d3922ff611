//! What the CPU's loops share: threads, vector instructions, and reading an expression in pieces.

pub(crate) mod panic;
pub(crate) mod reader;
pub(crate) mod rows;
pub(crate) mod scope;
pub(crate) mod threads;
pub(crate) mod vectors;
