//! matx inside somebody else's program: their memory, streams, threads and machines.
//!
//! Tests run on the default device. Those that play the host program on a GPU do so through `cudarc`.

mod devices;
mod dlpack;
mod graphs;
mod memory;
mod pools;
mod streams;
#[allow(dead_code)]
#[path = "../suite/support.rs"]
mod support;
mod threads;

/// Freeing a DLPack export spoils any capture of the host program's, and `cudarc`'s first stream waits
/// for the whole context, which spoils every capture. So those tests take turns.
static CONTEXT: std::sync::Mutex<()> = std::sync::Mutex::new(());
