//! The panics of checked access.
//!
//! The device compiler knows these functions by name, and reports the same words from a GPU.

use core::panic::Location;

/// Where in the user's program an operation was written, unless a kernel made it for itself.
pub type Caller = Option<&'static Location<'static>>;

/// That of the calling function.
#[inline(always)]
#[track_caller]
pub fn caller() -> Caller {
    if super::on_gpu() { None } else { Some(Location::caller()) }
}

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
pub unsafe fn bad_take(index: i64, len: usize, caller: Caller) -> ! {
    let caller = caller.unwrap_or(Location::caller());
    panic!("index {index} is out of bounds for an axis of length {len}, in the `take` at {caller}")
}

/// Panics because an index of the scatter that was written at `caller` is out of bounds.
///
/// # Safety
/// As for [`bad_take`].
#[cold]
#[inline(never)]
#[track_caller]
pub unsafe fn bad_scatter(index: i64, len: usize, caller: Caller) -> ! {
    let caller = caller.unwrap_or(Location::caller());
    panic!("index {index} is out of bounds for a length of {len}, in the scatter at {caller}")
}

/// Panics because the `bincount` that was written at `caller` has no bin for a value.
///
/// # Safety
/// As for [`bad_take`].
#[cold]
#[inline(never)]
#[track_caller]
pub unsafe fn bad_bin(value: i64, bins: usize, caller: Caller) -> ! {
    let caller = caller.unwrap_or(Location::caller());
    panic!("{value} is not one of the {bins} bins of the `bincount` at {caller}")
}

/// Panics because the edges that were given at `caller` are out of order. `bits` are those of an `f64`.
///
/// # Safety
/// As for [`bad_take`].
#[cold]
#[inline(never)]
#[track_caller]
pub unsafe fn bad_edge(number: usize, bits: u64, caller: Caller) -> ! {
    let (caller, value) = (caller.unwrap_or(Location::caller()), shortest(bits));
    panic!(
        "the edges or points given at {caller} must not decrease or be NaN, but number {number} is {value}"
    )
}

/// The `f64` with these bits, in the digits of an `f32` if it is one.
pub fn shortest(bits: u64) -> impl core::fmt::Display {
    let value = f64::from_bits(bits);
    core::fmt::from_fn(move |f| match f64::from(value as f32) == value {
        true => write!(f, "{}", value as f32),
        false => write!(f, "{value}"),
    })
}
