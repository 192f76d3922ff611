//! Steps that a warp takes together.
//!
//! Every thread of the warp calls each of these. One that has panicked has exited, and the others
//! go on without its value, so that they neither hang nor see bits that are no valid `T`.

use core::mem::MaybeUninit;

use matx_core::Element;
use matx_core::engine::frozen;

use crate::intrinsics::{Thread, WARP_THREADS};

/// `value` as lane `source` holds it, or `absent` if that lane has exited.
#[inline(always)]
pub fn shuffle<T: Element>(thread: impl Thread, value: T, source: usize, absent: T) -> T {
    /// A `T`, with room for a whole number of words.
    #[repr(C)]
    union Words<T: Copy> {
        value: T,
        word: u32,
    }
    let (present, mut words) = (thread.warp_vote_ballot(true), Words { value });
    for k in 0..const { size_of::<T>().div_ceil(4) } {
        let word = (&raw mut words).cast::<MaybeUninit<u32>>().wrapping_add(k);
        // SAFETY: the word lies within the union, and kernels are built on x86-64 or Arm.
        unsafe { *word = MaybeUninit::new(thread.warp_shuffle_idx(frozen(*word), source)) };
    }
    // SAFETY: the words are those of another lane's `T`.
    if present.wrapping_shr(source as u32) & 1 == 1 { unsafe { words.value } } else { absent }
}

/// Combines the values of the lanes whose numbers differ only in the bits from `first` up to
/// `end`, which are powers of two. The first of them holds the result.
#[inline(always)]
pub fn reduce<T: Element>(
    thread: impl Thread,
    mut value: T,
    (first, end): (usize, usize),
    (identity, combine): (T, impl Fn(T, T) -> T),
) -> T {
    let mut bit = first;
    while bit < end.min(WARP_THREADS) {
        value = combine(value, shuffle(thread, value, thread.lane_id() ^ bit, identity));
        bit <<= 1;
    }
    value
}

/// Combines, in order, this lane's value with those before it in its run of `len` lanes. `len` is
/// a power of two.
#[inline(always)]
pub fn scan<T: Element>(
    thread: impl Thread,
    mut value: T,
    len: usize,
    (identity, combine): (T, impl Fn(T, T) -> T),
) -> T {
    let (lane, mut distance) = (thread.lane_id(), 1);
    while distance < len {
        let before = shuffle(thread, value, lane.wrapping_sub(distance) % WARP_THREADS, identity);
        if lane & len.wrapping_sub(1) >= distance {
            value = combine(before, value);
        }
        distance <<= 1;
    }
    value
}
