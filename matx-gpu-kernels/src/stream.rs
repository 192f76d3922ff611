//! A block's walk over a stretch of an expression, in no particular order.

use core::marker::PhantomData;

use matx_core::engine::{Access, Alone, Flat, Mode};
use matx_core::{Op, Rank, repeat};

use crate::BLOCK_THREADS;
use crate::intrinsics::Thread;

/// About 32 bytes of neighbours.
pub(crate) struct Wide<O>(PhantomData<O>);

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<O: Op> Mode for Wide<O> {
    const PACKET: usize = match O::HINTS.loaded_bytes {
        1 => 32,
        2 | 3 => 16,
        4..=7 => 8,
        0 | 8..=16 => 4,
        _ => 1,
    };
    const ACCESS: Access = Access::Words;
    const IS_TAILORED: bool = true;
    const KEEPS_WORDS: bool = true;
    const ISSUES_LOADS: bool = true;
    type Array<T: Copy> = [T; 32];
    type Team = Alone;
}

/// The items that a thread loads at once where it takes no packets.
const SINGLES: usize = 4;

/// Evenly spaced positions.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub first: usize,
    pub len: usize,
    pub step: usize,
    /// Whether packets are taken from the first on.
    pub is_forwards: bool,
}

impl Stretch {
    /// So many neighbours.
    #[inline(always)]
    pub fn of(first: usize, len: usize) -> Stretch {
        Stretch { first, len, step: 1, is_forwards: false }
    }
}

/// Calls `visit(item, position, is_in_packet)` with this thread's share of a stretch. Only if it `takes_packets`
/// is the last ever true, and it folds to a constant.
///
/// It goes backwards unless told otherwise, since the cache holds the end of what was just written.
///
/// # Safety
/// As for [`Flat::get`], of each position.
#[inline(always)]
pub(crate) unsafe fn stream<O: Op, R: Rank>(
    thread: impl Thread,
    flat: &Flat<O, R>,
    Stretch { first, len, step, is_forwards }: Stretch,
    takes_packets: bool,
    mut visit: impl FnMut(O::Item, usize, bool),
) {
    let (packet, id) = (Wide::<O>::PACKET, thread.thread_idx_x());
    let has_packets = takes_packets && step == 1 && flat.has_packets::<Wide<O>>();
    let head = if has_packets { (first.wrapping_neg() % packet).min(len) } else { len };
    let packets = len.wrapping_sub(head) / packet;
    let mut left = packets.wrapping_sub(id) as isize;
    let mut position = first.wrapping_add(head).wrapping_add(packet.wrapping_mul(if is_forwards {
        id
    } else {
        (left as usize).wrapping_sub(1)
    }));
    let stride =
        packet.wrapping_mul(if is_forwards { BLOCK_THREADS } else { BLOCK_THREADS.wrapping_neg() });
    while left > 0 {
        let start = position & !(packet - 1);
        // SAFETY: the packet is aligned, and lies within the stretch.
        let items = unsafe { flat.packet::<Wide<O>>(start) };
        Wide::<O>::each(|lane| visit(items(lane), start | lane, true));
        (left, position) =
            (left.wrapping_sub(BLOCK_THREADS as isize), position.wrapping_add(stride));
    }
    let skipped = packets.wrapping_mul(packet);
    let mut left = len.wrapping_sub(skipped).wrapping_sub(id) as isize;
    while left > 0 {
        let number =
            |turn: usize| left.wrapping_sub((turn.wrapping_mul(BLOCK_THREADS) | 1) as isize);
        let position = |turn: usize| {
            let k = number(turn).max(0) as usize;
            first
                .wrapping_add(if k < head { k } else { k.wrapping_add(skipped) }.wrapping_mul(step))
        };
        // SAFETY: each position is one of the stretch.
        let get = |turn: usize| unsafe { flat.get(position(turn)) };
        let items: [_; SINGLES] = [get(0), get(1), get(2), get(3)];
        repeat!(SINGLES, |turn| if number(turn) >= 0 {
            visit(items[turn], position(turn), false);
        });
        left = left.wrapping_sub((SINGLES * BLOCK_THREADS) as isize);
    }
}
