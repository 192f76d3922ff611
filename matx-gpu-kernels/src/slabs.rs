//! Dealing the cells of an axis to the `groups` of a thread's lanes.
//!
//! Each group takes a slab of neighbours, so that each load of a warp is of neighbours. An axis that is to be
//! swept, from one end to the other by the whole grid, is first cut into chunks, each with slabs of its own.

use crate::intrinsics::WARP_THREADS;
use crate::tiling::below;

/// The fewest cells of an axis that is cut into chunks.
const LONG_AXIS: usize = 1 << 12;

/// How one axis is cut. Lengths are in elements.
#[derive(Clone, Copy)]
pub(crate) struct Slabs {
    pub axis: usize,
    /// From one slab to the next.
    step: usize,
    /// The bits of a place within a slab.
    within: usize,
    /// Where the last chunk starts.
    last_chunk: usize,
    /// Its slabs before the last one that has any elements, and how many that has.
    whole: u32,
    rest: usize,
}

impl Slabs {
    /// Cuts an axis of `len` cells, each of `unit` elements, which is a power of two. Also gives the cells
    /// of the first group.
    pub fn new(
        axis: usize,
        [len, unit]: [usize; 2],
        (groups, is_swept): (usize, bool),
    ) -> (Slabs, usize) {
        let has_chunks = is_swept && len >= LONG_AXIS;
        let slab = if has_chunks { WARP_THREADS } else { len.div_ceil(groups).max(1) };
        let chunks = len.saturating_sub(1) / (slab * groups);
        let left = len - chunks * slab * groups;
        let whole = left.saturating_sub(1) / slab;
        let slabs = Slabs {
            axis,
            step: slab * unit,
            within: if has_chunks { slab * unit - 1 } else { usize::MAX },
            last_chunk: (len - left) * unit,
            whole: whole as u32,
            rest: (left - whole * slab) * unit,
        };
        (slabs, chunks * slab + left.min(slab))
    }

    /// For a place among the elements of the first group: where that is on the axis, the step to the next
    /// group, and the last group that lies within the axis. The pair is the constant that `new` was given.
    #[inline(always)]
    pub fn locate(
        &self,
        place: usize,
        (groups, is_swept): (usize, bool),
        index_bits: usize,
    ) -> (usize, usize, usize) {
        let bits = if is_swept { self.within } else { usize::MAX };
        let (chunk, within) = ((place & !bits).wrapping_mul(groups), place & bits);
        let last_group = match is_swept && below(chunk, self.last_chunk, index_bits) {
            true => (groups as u32).wrapping_sub(1),
            false => self.whole.wrapping_sub(u32::from(!below(within, self.rest, index_bits))),
        };
        ((chunk | within) & index_bits, self.step & index_bits, last_group as usize)
    }
}
