//! A thread's step of a search or a compaction: a few neighbouring truth values, as bits.

use core::marker::PhantomData;

use matx_core::engine::{Access, Alone, Cursor, Mode, Source, Unravel};
use matx_core::{Op, Rank, shape};

struct FlagsMode<O>(PhantomData<O>);

// SAFETY: the packet is a power of two, and there are at most 16 lanes.
unsafe impl<O: Op> Mode for FlagsMode<O> {
    const PACKET: usize = if matches!(O::HINTS.loaded_bytes, 1 | 2) { 16 } else { 8 };
    const ACCESS: Access = Access::Words;
    type Array<T: Copy> = [T; 16];
    type Team = Alone;
}

/// An expression of `bool`, read in row-major order.
#[derive(Clone, Copy)]
pub struct Flags<O, R: Rank> {
    source: Source<O, R>,
    unravel: Unravel<R>,
    /// The number of values.
    pub len: usize,
}

impl<O: Op<Item = bool>, R: Rank> Flags<O, R> {
    /// The values that a thread takes at once: 8 or 16.
    pub const STEP: usize = FlagsMode::<O>::PACKET;

    /// Prepares `source`.
    pub fn new(source: Source<O, R>) -> Self {
        Flags {
            source,
            unravel: Unravel::new(source.shape),
            len: source.shape.as_ref().iter().product(),
        }
    }

    /// A bit for each of the `STEP` values from `position`. Those past the end are 0.
    ///
    /// # Safety
    /// This runs at the home of the views.
    #[inline(always)]
    pub unsafe fn bits(&self, position: usize) -> u32 {
        let (shape, last, left) =
            (self.source.shape, R::N.wrapping_sub(1), self.len.saturating_sub(position));
        let (mut index, mut bits) = (self.unravel.index(position), 0);
        let is_packet =
            index.on(last) % Self::STEP == 0 && index.on(last) | (Self::STEP - 1) < shape.on(last);
        if const { O::HINTS.loaded_bytes <= 32 } && left > 0 && is_packet {
            // SAFETY: the packet lies within a row.
            let values = unsafe { self.source.lanes::<FlagsMode<O>>(Cursor::at(index)) };
            FlagsMode::<O>::each(|lane| bits |= u32::from(values(lane)) << lane);
            return bits;
        }
        for lane in 0..left.min(Self::STEP) {
            // SAFETY: the position is below the length.
            bits |= u32::from(unsafe { self.source.get(index) }).wrapping_shl(lane as u32);
            index = shape::next_index(index, shape);
        }
        bits
    }
}
