//! The elements that one thread computes at once.

use core::marker::PhantomData;

use super::{Alone, Memo, RowTeam};
use crate::Rank;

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

/// Which stages a kernel may compute along with what reads them. It reads the others from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// None.
    None,
    /// Those along each row, whose cells a team of threads holds all at once.
    Rows,
    /// Those with few items for each result, in a loop.
    Loops,
    /// One window, whose own kernel then does the rest.
    Window,
    /// One Fourier transform, in the same way.
    Transform,
}

impl Fusion {
    /// Whether one stage runs the pass, and feeds its results to the rest.
    pub(crate) fn feeds(self) -> bool {
        matches!(self, Fusion::Window | Fusion::Transform)
    }
}

/// How many elements a thread computes at once, and how it reaches them.
///
/// The lanes are `GROUPS` packets, each of `PACKET` neighbours along the last axis.
///
/// Debug information spells out the mode for each leaf of a tree, so a mode names the tree at most once.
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
    /// Whether equal nodes share their values.
    const SHARES: bool = false;
    /// Which stages are computed along with what reads them.
    const FUSION: Fusion = Fusion::None;
    /// With [`Fusion::Window`] or [`Fusion::Transform`], the size of a result of that.
    const FED_BYTES: usize = 0;
    /// Whether the kernel is tailored to each view's alignment. Packets start at multiples of their length,
    /// and the team says which count.
    const IS_TAILORED: bool = false;
    /// Whether window functions are read from tables, which binding has asked for.
    const READS_TABLES: bool = false;
    /// Whether its one packet is a step from the cursor's start. A step that tailoring makes a constant then
    /// costs nothing, as it is part of each instruction's address.
    const IS_A_STEP_ON: bool = false;
    /// Whether a tailored packet of narrow elements stays in whole words, however it is loaded or stored.
    const KEEPS_WORDS: bool = false;
    /// Whether all tailored loads are issued before any is used. The driver would put some off.
    const ISSUES_LOADS: bool = Self::GROUPS > 4;
    /// Whether the lanes are those of another thread, which is late.
    const STANDS_IN: bool = false;
    /// Room for one value a lane.
    type Array<T: Copy>: Copy;
    /// The threads that share a row.
    type Team: RowTeam;

    /// Calls `f` with each lane in turn. At most 32 lanes are unrolled here, because a loop over
    /// them would keep their values in a GPU's slow local memory.
    #[inline(always)]
    fn each(f: impl FnMut(usize)) {
        each_unrolled::<Self>(f);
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

/// The usual [`Mode::each`].
#[inline(always)]
pub(crate) fn each_unrolled<M: Mode>(mut f: impl FnMut(usize)) {
    // The device compiler inlines everything. This only spares the host optimiser the copies.
    #[inline(never)]
    fn call(f: &mut impl FnMut(usize), lane: usize) {
        f(lane);
    }
    const { assert!(M::LANES <= 32) };
    macro_rules! unrolled {
            ($($lane:literal)*) => {$(
                if const { $lane < M::LANES } {
                    call(&mut f, $lane);
                }
            )*};
        }
    unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
}

/// One element, on either device. If `SHARES`, equal nodes share their values, and if `LOOPS`, it computes the
/// stages that are fused as loops.
pub struct Single<const SHARES: bool = false, const LOOPS: bool = false>;

// SAFETY: one lane, and room for one.
unsafe impl<const SHARES: bool, const LOOPS: bool> Mode for Single<SHARES, LOOPS> {
    const PACKET: usize = 1;
    const ACCESS: Access = Access::Elements;
    const SHARES: bool = SHARES;
    const FUSION: Fusion = if LOOPS { Fusion::Loops } else { Fusion::None };
    type Array<T: Copy> = [T; 1];
    type Team = Alone;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        f(0);
    }
}

/// One packet of the mode `M`: what a member of a row's team loads ahead, or computes to stand in for a member
/// that is late. By then the stages that it reads are known.
pub(crate) struct OnePacket<M>(PhantomData<M>);

// SAFETY: the lanes are some of those of `M`.
unsafe impl<M: Mode> Mode for OnePacket<M> {
    const PACKET: usize = M::PACKET;
    const ACCESS: Access = Access::Elements;
    const FUSION: Fusion = Fusion::Rows;
    const STANDS_IN: bool = true;
    type Array<T: Copy> = M::Array<T>;
    type Team = M::Team;
}

/// Where the lanes of mode `M` lie. Each packet starts at a multiple of its length, unless binding
/// found that no node uses the index.
pub struct Cursor<R, M: Mode> {
    pub(crate) start: R,
    /// From one packet to the next.
    pub(crate) step: R,
    /// Packets past this one repeat it, so that a thread at the edge needs no other code.
    pub(crate) last_group: usize,
    /// The bits that an index may have set.
    pub(crate) index_bits: usize,
    /// Whether a later operand has an `index` leaf. Known at compile time.
    pub(crate) index_follows: bool,
    /// Whether an operator that has no `lanes` of its own may have an axis that is stretched.
    pub(crate) stretches: bool,
    pub(crate) team: M::Team,
    /// Where the CPU's runs keep what they share, or where the results that a stage feeds are.
    pub(crate) memo: *mut Memo,
    /// Within a stage's loop, the lane that the loop is for. Known at compile time.
    pub(crate) outer_lane: usize,
}

impl<R: Copy, M: Mode> Clone for Cursor<R, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Copy, M: Mode> Copy for Cursor<R, M> {}

impl<R: Rank, M: Mode<Team = Alone>> Cursor<R, M> {
    /// One packet, starting at `start`.
    #[inline(always)]
    pub fn at(start: R) -> Self {
        Self::grouped(start, R::ZERO, 0, usize::MAX)
    }

    /// Packets at `start + g * step`, for `g` up to and including `last_group`.
    /// No index has a bit set outside `index_bits`.
    #[inline(always)]
    pub fn grouped(start: R, step: R, last_group: usize, index_bits: usize) -> Self {
        Self::in_team(Alone, start, step, last_group, index_bits)
    }
}

impl<R: Rank, M: Mode> Cursor<R, M> {
    /// [`grouped`](Self::grouped), for a member of a team.
    #[inline(always)]
    pub fn in_team(team: M::Team, start: R, step: R, last_group: usize, index_bits: usize) -> Self {
        Cursor {
            start,
            step,
            last_group,
            index_bits,
            index_follows: false,
            stretches: true,
            team,
            memo: core::ptr::null_mut(),
            outer_lane: 0,
        }
    }

    /// The threads that share its row.
    #[inline(always)]
    pub fn team(&self) -> M::Team {
        self.team
    }

    /// The same with a memo, which `Access::Host` needs for as long as its lanes are read.
    #[inline(always)]
    #[must_use]
    pub fn with_memo(self, memo: &mut Memo) -> Self {
        Cursor { memo, ..self }
    }

    /// A lane's result of the stage that feeds the tree.
    ///
    /// # Safety
    /// The memo points to those, which are of type `U`.
    #[inline(always)]
    pub(crate) unsafe fn fed<U>(&self, lane: usize) -> U {
        // SAFETY: promised by the caller.
        unsafe { self.memo.cast::<U>().wrapping_add(lane).read() }
    }

    /// How many steps from the start a lane's packet is.
    #[inline(always)]
    pub fn steps(&self, lane: usize) -> usize {
        if const { M::IS_A_STEP_ON } {
            return 1;
        }
        let group = lane / M::PACKET;
        if self.team.is_full(group) || group < self.last_group { group } else { self.last_group }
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
