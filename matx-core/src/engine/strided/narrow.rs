//! Moving packets of narrow elements as whole words, even where they are not aligned.

use crate::engine::{Lanes, Mode, copy_words, on_gpu};
use crate::marker;

/// Whether the packets of `M` are kept in words that hold several `T`, or parts of them.
pub(super) const fn keeps_words<T, M: Mode>() -> bool {
    M::KEEPS_WORDS
        && !size_of::<T>().is_multiple_of(4)
        && (M::PACKET * size_of::<T>()).is_multiple_of(4)
}

/// Lanes that can be copied as memory is.
#[repr(C, align(16))]
pub(super) struct AsMemory<T: Copy, M: Mode>(pub Lanes<T, M>);

/// Loads the words of a packet that may start anywhere, from the aligned words around it.
///
/// # Safety
/// [`keeps_words`] holds, both pointers are valid for the packet, and four bytes on each side of it in memory are
/// readable and initialised, as it is.
#[inline(always)]
pub(super) unsafe fn load_unaligned<T, M: Mode>(memory: *const u8, words: *mut u32) {
    let skipped = memory.addr() % 4;
    let aligned = memory.wrapping_sub(skipped).cast::<u32>();
    // SAFETY: promised by the caller.
    crate::repeat!(M::PACKET * size_of::<T>() / 4, |k| unsafe {
        *words.wrapping_add(k) =
            funnel(*aligned.wrapping_add(k), *aligned.wrapping_add(k + 1), skipped as u32);
    });
}

/// The word that starts so many bytes into the first of two, up to 3.
#[inline(always)]
fn funnel(first: u32, second: u32, bytes: u32) -> u32 {
    (u64::from(second) << 32 | u64::from(first)).wrapping_shr(bytes % 4 * 8) as u32
}

/// The threads of a warp whose packets touch this one's. Of two, the earlier stores the word that they share.
#[derive(Default)]
struct Neighbours {
    has_previous: bool,
    /// The first word of the next.
    next: Option<u32>,
}

impl Neighbours {
    /// Finds them among the threads that happen to be here together.
    ///
    /// # Safety
    /// This runs on a GPU.
    #[inline(always)]
    unsafe fn meet(memory: *mut u8, bytes: usize, first: u32) -> Self {
        // SAFETY: just the threads that are here take part, and a value counts only if it is one of theirs.
        unsafe {
            let (here, lane) = (
                marker!(ordered "nvvm.activemask", 0),
                marker!(pure "nvvm.read.ptx.sreg.laneid", 0) as u32,
            );
            let from_next = |word: usize| marker!(ordered "nvvm.shfl.sync.down.i32", here, v = word, d = 1, c = 31);
            let (next, address) = (
                from_next(first as usize),
                from_next(memory.addr() >> 32) << 32 | from_next(memory.addr()),
            );
            let has_next =
                (here.wrapping_shr(lane) & 2 != 0) & (address == memory.addr().wrapping_add(bytes));
            let joined = marker!(ordered "nvvm.vote.ballot.sync", here, p = usize::from(has_next));
            Neighbours {
                has_previous: (joined << 1).wrapping_shr(lane) & 1 == 1,
                next: has_next.then_some(next as u32),
            }
        }
    }
}

/// Stores a packet that may start anywhere: its ends in bytes and halves, and the rest in aligned words. A GPU
/// takes as long over a narrow store as over a word.
///
/// # Safety
/// [`keeps_words`] holds, `T` is plain, and both pointers are valid for the packet.
#[inline(always)]
pub(super) unsafe fn store_unaligned<T: Copy, M: Mode>(memory: *mut u8, lanes: *mut T) {
    let (mut words, bytes) = (AsMemory(Lanes::<T, M>::uninit()), M::PACKET * size_of::<T>());
    let (tail, words) = (memory.addr() as u32 % 4, words.0.slot(0).cast::<u32>());
    let head = tail.wrapping_neg() % 4;
    // SAFETY: each store is aligned, and together they cover just the packet, but for what neighbours agree on.
    unsafe {
        copy_words::<T, M, true>(words.cast(), lanes);
        let (first, body, end) =
            (*words, memory.wrapping_add(head as usize), memory.wrapping_add(bytes));
        let Neighbours { has_previous, next: following } =
            if const { M::PACKET * size_of::<T>() > 8 } && on_gpu() {
                Neighbours::meet(memory, bytes, first)
            } else {
                Neighbours::default()
            };
        let (ends, tail) =
            (if has_previous { 0 } else { head }, if following.is_some() { 0 } else { tail });
        if ends & 1 == 1 {
            memory.write(first as u8);
        }
        if ends & 2 == 2 {
            body.cast::<u16>().wrapping_sub(1).write(first.wrapping_shr(head % 2 * 8) as u16);
        }
        crate::repeat!(M::PACKET * size_of::<T>() / 4, |k| {
            let is_last = 4 * (k + 1) == bytes;
            let next = if is_last { following.unwrap_or(0) } else { *words.wrapping_add(k + 1) };
            let word = funnel(*words.wrapping_add(k), next, head);
            if !is_last || tail == 0 {
                body.cast::<u32>().wrapping_add(k).write(word);
            }
            if is_last && tail & 2 == 2 {
                body.cast::<u16>().wrapping_add(2 * k).write(word as u16);
            }
            if is_last && tail & 1 == 1 {
                end.wrapping_sub(1).write((*words.wrapping_add(k) >> 24) as u8);
            }
        });
    }
}
