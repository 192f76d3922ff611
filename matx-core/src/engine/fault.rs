//! The panics of checked access.
//!
//! The device compiler knows these functions by name, and reports the same words from a GPU.

/// Panics because an index is too large.
#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index {index} is out of bounds for an axis of length {len}")
}

/// Panics because a view was read away from its device.
#[cold]
#[inline(never)]
#[track_caller]
pub fn wrong_side() -> ! {
    panic!("a view was read on another device than the one that holds its tensor")
}

/// Panics because an index of the `take` that was written at `caller` is out of bounds.
#[cold]
#[inline(never)]
#[track_caller]
pub fn bad_take(index: i64, len: usize, caller: &'static core::panic::Location<'static>) -> ! {
    panic!("index {index} is out of bounds for an axis of length {len}, in the `take` at {caller}")
}
