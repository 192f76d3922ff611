//! Steps that a warp takes together.
//!
//! Every thread of the warp calls each of these. One that has panicked has exited, and the others
//! go on without its value, so that they neither hang nor see bits that are no valid `T`.

use core::mem::MaybeUninit;

use matx_core::Element;
use matx_core::engine::map_words;

use crate::intrinsics::{Thread, WARP_THREADS};

/// `value` as lane `source` holds it, or `absent` if that lane has exited.
#[inline(always)]
pub fn shuffle<T: Element>(thread: impl Thread, value: T, source: usize, absent: T) -> T {
    let is_present = thread.warp_vote_ballot(true).wrapping_shr(source as u32) & 1 == 1;
    let value = shuffle_words(thread, value, source);
    // SAFETY: the words are those of another lane's `T`.
    if is_present { unsafe { value.assume_init() } } else { absent }
}

/// The same, but any value may stand for that of a lane that has exited.
#[inline(always)]
pub fn shuffle_or_any<T: Element>(thread: impl Thread, value: T, source: usize, absent: T) -> T {
    if const { T::PLAIN } {
        // SAFETY: any bits are a `T`.
        unsafe { shuffle_words(thread, value, source).assume_init() }
    } else {
        shuffle(thread, value, source, absent)
    }
}

/// `value` as lane `source` holds it, or any bits if that lane has exited.
#[inline(always)]
pub(crate) fn shuffle_words<T: Copy>(
    thread: impl Thread,
    value: T,
    source: usize,
) -> MaybeUninit<T> {
    map_words(
        value,
        #[inline(always)]
        |word, _| thread.warp_shuffle_idx(word, source),
    )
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
    let lane = thread.lane_id();
    for distance in (0..WARP_THREADS.ilog2()).map(|step| 1 << step) {
        if distance >= len {
            continue;
        }
        let before =
            shuffle_or_any(thread, value, lane.wrapping_sub(distance) % WARP_THREADS, identity);
        if lane & len.wrapping_sub(1) >= distance {
            value = combine(before, value);
        }
    }
    value
}

/// Combines the values of each run of `len` lanes, a power of two, and gives all of them the same result.
#[inline(always)]
pub fn all_reduce<T: Element>(
    thread: impl Thread,
    mut value: T,
    len: usize,
    (identity, combine): (T, impl Fn(T, T) -> T),
) -> T {
    for bit in (0..WARP_THREADS.ilog2()).map(|step| 1 << step) {
        if bit < len {
            value = combine(value, shuffle_or_any(thread, value, thread.lane_id() ^ bit, identity));
        }
    }
    // The lanes have combined in different orders, which may round differently.
    shuffle_or_any(thread, value, thread.lane_id() & len.wrapping_neg(), identity)
}

/// Whether no thread of this warp has exited.
#[inline(always)]
pub fn is_whole(thread: impl Thread) -> bool {
    thread.warp_vote_ballot(true) == u32::MAX
}

/// This warp's number, in a form from which the driver can tell that all its lanes agree. It then makes no
/// second copy of the code after a branch on that. No thread of the warp has exited.
#[inline(always)]
pub fn uniform_id(thread: impl Thread) -> usize {
    thread.warp_shuffle_idx(thread.warp_id() as u32, 0) as usize
        % (crate::BLOCK_THREADS / WARP_THREADS)
}
