//! What the kernels that work through tiles in shared memory have in common.

use core::marker::PhantomData;

use matx_core::engine::{Access, Alone, Mode, fixed};

use crate::BLOCK_THREADS;
use crate::intrinsics::Thread;

/// `GROUPS` packets of `PACKET` neighbours, as `L` says.
pub(crate) struct Block<L, const WORDS: bool = true>(PhantomData<L>);

pub(crate) trait Lengths {
    const PACKET: usize;
    const GROUPS: usize = 1;
}

// SAFETY: each packet here is a power of two, and `each` refuses more than 32 lanes.
unsafe impl<L: Lengths, const WORDS: bool> Mode for Block<L, WORDS> {
    const PACKET: usize = L::PACKET;
    const GROUPS: usize = L::GROUPS;
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    const IS_TAILORED: bool = true;
    const KEEPS_WORDS: bool = true;
    type Array<T: Copy> = [T; 32];
    type Team = Alone;
}

/// A small word of the parameter, to which the kernel is tailored.
#[inline(always)]
pub(crate) fn small(word: usize) -> u32 {
    fixed(word) as u32
}

/// Calls `work` with this thread's share of the numbers below `count`.
#[inline(always)]
pub(crate) fn share(thread: impl Thread, count: u32, mut work: impl FnMut(u32)) {
    let mut item = thread.thread_idx_x() as u32;
    while item < count {
        work(item);
        item = item.wrapping_add(BLOCK_THREADS as u32);
    }
}

/// The block's shared memory.
#[inline(always)]
pub(crate) fn shared(thread: impl Thread) -> *mut u8 {
    thread.shared::<u128>(0).cast()
}
