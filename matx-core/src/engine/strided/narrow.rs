//! Moving packets of narrow elements as whole words, even where they are not aligned.

use crate::engine::{Lanes, Mode, copy_words};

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
    // SAFETY: each store is aligned, and together they cover just the packet.
    unsafe {
        copy_words::<T, M, true>(words.cast(), lanes);
        let (first, body, end) =
            (*words, memory.wrapping_add(head as usize), memory.wrapping_add(bytes));
        if head & 1 == 1 {
            memory.write(first as u8);
        }
        if head & 2 == 2 {
            body.cast::<u16>().wrapping_sub(1).write(first.wrapping_shr(head % 2 * 8) as u16);
        }
        crate::repeat!(M::PACKET * size_of::<T>() / 4, |k| {
            let is_last = 4 * (k + 1) == bytes;
            let next = if is_last { 0 } else { *words.wrapping_add(k + 1) };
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
