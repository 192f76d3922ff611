//! matx inside somebody else's program: their memory, streams, threads and machines.
//!
//! Tests run on the default device. Those that play the host program on a GPU do so through `cudarc`.

mod capture;
mod devices;
mod dlpack;
mod limits;
mod memory;
mod pools;
mod process;
mod reports;
mod streams;
#[allow(dead_code)]
#[path = "../suite/support.rs"]
mod support;
mod threads;
