//! The elements that one thread computes at once.

use core::marker::PhantomData;

use crate::rank::Rank;

/// The most lanes of [`Access::Host`].
pub const HOST_RUN: usize = 64;
/// The largest element of [`Access::Host`].
pub const HOST_RUN_ELEMENT_BYTES: usize = 256;

/// How packets move between memory and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// On the CPU, where the vectoriser chooses instructions. Rows are packed or constant, and
    /// the limits are [`HOST_RUN`] and [`HOST_RUN_ELEMENT_BYTES`].
    Host,
    /// In aligned words of up to 16 bytes where a view allows it, and always for the destination.
    Words,
    /// One element at a time.
    Elements,
}

/// How many elements a thread computes at once, and how it reaches them.
///
/// The lanes are `GROUPS` packets, each of `PACKET` neighbours along the last axis.
///
/// # Safety
/// `Array<T>` starts with an array of at least `LANES` values of `T`, `each` visits every lane once, and
/// `PACKET` is a power of two.
pub unsafe trait Mode: Sized {
    /// The neighbours in a packet.
    const PACKET: usize;
    /// The packets.
    const GROUPS: usize = 1;
    /// All elements.
    const LANES: usize = Self::PACKET * Self::GROUPS;
    /// How they move.
    const ACCESS: Access;
    /// Whether to guess that every view is packed, and starts at an aligned word.
    const GUESSES_WORDS: bool = false;
    /// Room for one value a lane.
    type Array<T: Copy>: Copy;

    /// Calls `f` with each lane in turn. At most 16 lanes are unrolled here, because a loop over
    /// them would keep their values in a GPU's slow local memory.
    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        // The device compiler inlines everything. This only spares the host optimiser 16 copies.
        #[inline(never)]
        fn call(f: &mut impl FnMut(usize), lane: usize) {
            f(lane);
        }
        const { assert!(Self::LANES <= 16) };
        macro_rules! unrolled {
            ($($lane:literal)*) => {$(
                if const { $lane < Self::LANES } {
                    call(&mut f, $lane);
                }
            )*};
        }
        unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    /// Copies the first three bytes of each lane's four.
    ///
    /// # Safety
    /// Each is valid for every lane, and they do not overlap. Bytes may be uninitialised.
    #[inline(always)]
    unsafe fn close_up(from: *const [u8; 4], to: *mut [u8; 3]) {
        // SAFETY: promised by the caller.
        Self::each(|k| unsafe { to.add(k).copy_from_nonoverlapping(from.add(k).cast(), 1) });
    }
}

/// One element, on either device.
pub struct Single;

// SAFETY: one lane, and room for one.
unsafe impl Mode for Single {
    const PACKET: usize = 1;
    const ACCESS: Access = Access::Elements;
    type Array<T: Copy> = [T; 1];

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        f(0);
    }
}

/// Where the lanes of mode `M` lie. Each packet starts at a multiple of its length, unless binding
/// found that no node uses the index.
pub struct Cursor<R, M> {
    pub(crate) start: R,
    /// From one packet to the next.
    pub(crate) step: R,
    /// Packets past this one repeat it, so that a thread at the edge needs no other code.
    last_group: usize,
    /// The bits that an index may have set.
    index_bits: usize,
    /// Whether a later operand has an `index` leaf. Known at compile time.
    pub(crate) index_follows: bool,
    /// Whether an operator that has no `lanes` of its own may have an axis that is stretched.
    pub(crate) stretches: bool,
    mode: PhantomData<M>,
}

impl<R: Copy, M> Clone for Cursor<R, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Copy, M> Copy for Cursor<R, M> {}

impl<R: Rank, M: Mode> Cursor<R, M> {
    /// One packet, starting at `start`.
    #[inline(always)]
    pub fn at(start: R) -> Self {
        Self::grouped(start, R::ZERO, 0, usize::MAX)
    }

    /// Packets at `start + g * step`, for `g` up to and including `last_group`.
    /// No index has a bit set outside `index_bits`.
    #[inline(always)]
    pub fn grouped(start: R, step: R, last_group: usize, index_bits: usize) -> Self {
        Cursor {
            start,
            step,
            last_group,
            index_bits,
            index_follows: false,
            stretches: true,
            mode: PhantomData,
        }
    }

    /// How many steps from the start a lane's packet is.
    #[inline(always)]
    pub fn steps(&self, lane: usize) -> usize {
        let group = lane / M::PACKET;
        if group < self.last_group { group } else { self.last_group }
    }

    /// The index of a lane.
    #[inline(always)]
    pub fn index(&self, lane: usize) -> R {
        let steps = self.steps(lane);
        R::from_fn(|k| {
            let first = self.start[k].wrapping_add(steps.wrapping_mul(self.step[k]));
            let (packet, within) =
                if k + 1 == R::N { (M::PACKET, lane % M::PACKET) } else { (1, 0) };
            // The mask changes nothing, but lets the optimiser use 32 bits and fold `j % 2`.
            (first & self.index_bits & !(packet - 1)) | within
        })
    }
}
