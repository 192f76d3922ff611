//! The names by which the stages know things: the library's functions, and our own in a kernel.

/// The generic function of which each instance is a kernel.
pub const ENTRY_PATH: &str = "matx_gpu_kernels::entry::kernel_entry";
/// The module of stand-ins for the C library.
pub const RUNTIME_PATH: &str = "matx_gpu_kernels::runtime::";

/// `void (ptr parameter, i64 home, i64 ticket)`: the kernel's code, into which everything is inlined.
pub const BODY: &str = "matx.body";
/// The library's `record_panic`.
pub const RECORD_PANIC: &str = "matx.record_panic";
/// `void (ptr message, ptr default_message, ptr location, i64, i64, i64)`
pub const PANIC: &str = "matx.panic";
/// `i64 (i64 key, i64 size, i64 align, i64 name)`
pub const ENTRY: &str = "matx.entry";
/// `i64 (i64)`
pub const HERE: &str = "matx.here";
/// `i64 (i64 address)`
pub const GLOBAL: &str = "matx.global";
/// `i64 (i64 value, i64 key)`
pub const READING: &str = "matx.reading";
/// `i64 (i64 size, i64 align)`
pub const SHARED: &str = "matx.shared";
/// `i64 (i64)`: a barrier, which gives the number of threads that have come to it.
pub const COUNT_THREADS: &str = "matx.count_threads";
/// `i64 (i64)`: a bit for each lane of the warp that has the same low byte.
pub const MATCH_BYTE: &str = "matx.match_byte";
/// `i64 (i64)`: its operand's low 32 bits, of which the optimiser then knows nothing.
pub const AFRESH: &str = "matx.afresh";
/// `i64 (i64 address)`: starts to bring that into the L2 cache.
pub const PREFETCH: &str = "matx.prefetch";
/// `i64 (i64 offset, i64 from)`: starts to copy 16 aligned bytes from global memory into [`LAUNCH_SHARED`].
pub const START_COPY: &str = "matx.start_copy";
/// `i64 (i64)`: waits for this thread's copies.
pub const FINISH_COPIES: &str = "matx.finish_copies";
/// The shared memory whose size a launch gives. It is the one variable that is left undefined.
pub const LAUNCH_SHARED: &str = "matx_launch_shared";
/// `i64 (i64 value, i64 mask, i64 bits)`
pub const SPECULATE: &str = "matx.speculate";
/// `i64 (i64 value, i64 class, i64 place)`
pub const TWIN: &str = matx_abi::twin::TWIN;
/// `i64 (i64, i64 class, i64 place)`
pub const HAS_TWIN: &str = matx_abi::twin::HAS_TWIN;
/// `i64 (i64)`
pub const FORGET: &str = matx_abi::twin::FORGET;
/// `i64 (i64)`
pub const ISSUE_LOADS: &str = "matx.issue_loads";
/// `i64 (i64 blocks)`
pub const ROOM: &str = "matx.room";
/// `i64 (i64 value)`
pub const FIXED: &str = matx_abi::twin::FIXED;
/// `i64 (i64)`
pub const UNROLL: &str = matx_abi::twin::UNROLL;
/// `i64 (i64)`: says that the launch chooses the size of a block.
pub const ANY_BLOCK: &str = "matx.any_block";
/// `i64 (i64, i64)`: the lesser of two `f32`, or NaN if either is. They travel as their bits.
pub const LESSER: &str = "matx.lesser";
/// The same for the greater.
pub const GREATER: &str = "matx.greater";
/// `i64 (i64)`
pub const FENCE: &str = "matx.fence";
/// `i64 (i64)`
pub const ON_GPU: &str = "matx.on_gpu";
/// `i32 (i32)`
pub const FROZEN: &str = "matx.frozen";
/// `i64 (i64 halves, i64 bytes, i64 sum)`: adds the products with the low two bytes.
pub const DOT_LOW: &str = "matx.dot_low";
/// The same with the high two bytes.
pub const DOT_HIGH: &str = "matx.dot_high";
/// `ptr (ptr)`: its operand, which no pass can see.
pub const HIDE: &str = "matx.hide";
/// Goes before the path of a thread-local, which is left undefined.
pub const THREAD_LOCAL: &str = "thread_local ";

/// A symbol as a Rust path, without hashes. Other symbols stay as they are.
pub fn path(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// Whether a path lies in one of these crates or modules, which end in `::`.
pub fn is_in(path: &str, modules: &[&str]) -> bool {
    modules.iter().any(|module| path.trim_start_matches('<').starts_with(module))
}

/// The crates of the standard library.
pub const STANDARD: &[&str] = &["core::", "alloc::", "std::", "__rustc::"];

/// The part of std that only the host can run. Outlining stops there.
pub const HOST_ONLY: &[&str] = &[
    "std::env::",
    "std::fs::",
    "std::io::",
    "std::net::",
    "std::panicking::",
    "std::process::",
    "std::sync::",
    "std::sys::",
    "std::time::",
];

/// Where allocation starts. Outlining stops there.
pub const ALLOCATOR: &[&str] = &["__rustc::", "alloc::fmt::"];

/// Whether a function formats text, which drags in much of `core`. Outlining stops there.
pub fn formats(path: &str) -> bool {
    path == "core::fmt::write" || (path.contains("core::fmt::") && path.ends_with("::fmt"))
}

/// Whether a function may stay a call. `libm` takes no views and is large.
pub fn may_stay_a_call(path: &str) -> bool {
    is_in(path, &["libm::"])
}
