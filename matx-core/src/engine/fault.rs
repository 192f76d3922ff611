//! The panics of checked access.
//!
//! The device compiler knows these functions by name, and reports the same words from a GPU.

use core::panic::Location;

/// Panics because an index is too large.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index {index} is out of bounds for an axis of length {len}")
}

#[cfg(feature = "std")]
std::thread_local! {
    /// The key of the failed tensor that this thread has just panicked on.
    pub static FAILED_READ: core::cell::Cell<Option<usize>> = const { core::cell::Cell::new(None) };
}

/// Panics because a view was read away from its home.
#[cold]
#[inline(never)]
#[track_caller]
pub fn wrong_side(home: super::Home) -> ! {
    if let Some(_key) = home.failed_key() {
        #[cfg(feature = "std")]
        FAILED_READ.set(Some(_key));
        panic!("a view of a failed tensor was read: the tensor's `to_vec` gives the cause")
    }
    panic!("a view was read on another device than the one that holds its tensor")
}

/// Panics because an index of the `take` that was written at `caller` is out of bounds.
///
/// # Safety
/// Any `caller` was made on the host, which follows the pointer that a GPU hands back.
#[cold]
#[inline(never)]
#[track_caller]
pub unsafe fn bad_take(index: i64, len: usize, caller: Option<&'static Location<'static>>) -> ! {
    let caller = caller.unwrap_or(Location::caller());
    panic!("index {index} is out of bounds for an axis of length {len}, in the `take` at {caller}")
}
