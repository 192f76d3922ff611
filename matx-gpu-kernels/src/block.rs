//! Steps that a block takes together, built on those of its warps.

use matx_core::Element;

use crate::intrinsics::{Thread, WARP_THREADS};
use crate::{BLOCK_THREADS, warp};

/// How a block divides into teams of evenly spaced threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// The members of a team are `2^stride_log2` threads apart.
    pub stride_log2: u32,
    /// A team has `2^len_log2` members.
    pub len_log2: u32,
}

impl Team {
    /// The whole block as one team.
    pub const BLOCK: Team = Team { stride_log2: 0, len_log2: BLOCK_THREADS.ilog2() };

    /// The members of a team.
    #[inline(always)]
    pub fn threads(self) -> usize {
        1usize.wrapping_shl(self.len_log2)
    }

    /// The teams in a block.
    #[inline(always)]
    pub fn per_block(self) -> usize {
        BLOCK_THREADS.wrapping_shr(self.len_log2)
    }

    /// A thread's team within its block, and its place within that team.
    #[inline(always)]
    pub fn locate(self, thread: impl Thread) -> (usize, usize) {
        let (id, (stride, end)) = (thread.thread_idx_x(), self.bits());
        let team = id & stride.wrapping_sub(1) | (id & end.wrapping_neg()).wrapping_shr(self.len_log2);
        (team, (id & end.wrapping_sub(1)).wrapping_shr(self.stride_log2))
    }

    /// The range of bits in which the members' numbers differ.
    #[inline(always)]
    fn bits(self) -> (usize, usize) {
        let stride = 1usize.wrapping_shl(self.stride_log2);
        (stride, stride.wrapping_shl(self.len_log2))
    }

    #[inline(always)]
    fn spans_warps(self) -> bool {
        self.len_log2 > 0 && self.bits().1 > WARP_THREADS
    }
}

/// Combines one value from each member of a team.
pub struct Reduction<T> {
    team: Team,
    identity: T,
    /// This thread's place in shared memory.
    slot: *mut T,
}

impl<T: Element> Reduction<T> {
    /// Number `k` of the `count` reductions that a kernel makes. `count` is a constant.
    ///
    /// # Safety
    /// Every thread calls this before anything can panic, so that a thread that exits leaves a
    /// value behind. Nothing else uses shared memory.
    #[inline(always)]
    pub unsafe fn new(thread: impl Thread, team: Team, identity: T, k: usize, count: usize) -> Self {
        let slots = thread.shared::<T>(count.wrapping_mul(BLOCK_THREADS));
        let slot = slots.wrapping_add(k.wrapping_mul(BLOCK_THREADS) | thread.thread_idx_x());
        if team.spans_warps() {
            // SAFETY: the slot is this thread's own.
            unsafe { slot.write(identity) };
        }
        Reduction { team, identity, slot }
    }

    /// Every thread of the block calls this once. The first member of each team gets its result.
    #[inline(always)]
    pub fn finish(&self, thread: impl Thread, value: T, combine: impl Fn(T, T) -> T) -> Option<T> {
        let ((stride, end), is_first) = (self.team.bits(), self.team.locate(thread).1 == 0);
        let mut value = warp::reduce(thread, value, (stride, end), (self.identity, &combine));
        if self.team.spans_warps() {
            // SAFETY: the slot is this thread's own, and is read only after the barrier.
            unsafe { self.slot.write(value) };
            thread.sync_threads();
            let step = stride.max(WARP_THREADS);
            let mut distance = step;
            while is_first && distance < end {
                // SAFETY: it is the slot of the team's first member in a later warp.
                value = combine(value, unsafe { self.slot.wrapping_add(distance).read() });
                distance = distance.wrapping_add(step);
            }
        }
        is_first.then_some(value)
    }
}

impl<T: Copy> Clone for Reduction<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy> Copy for Reduction<T> {}

/// Where [`prefix_sum`] keeps the total of each warp.
pub type WarpTotals = [usize; BLOCK_THREADS / WARP_THREADS];

/// The sum of `value` over the threads before this one, and over the whole block.
///
/// # Safety
/// Every thread of the block calls this, and none has exited. `totals` is shared memory that
/// nothing else uses.
#[inline(always)]
pub unsafe fn prefix_sum(thread: impl Thread, value: usize, totals: *mut WarpTotals) -> (usize, usize) {
    let through = warp::scan(thread, value, WARP_THREADS, (0, usize::wrapping_add));
    if thread.lane_id() == WARP_THREADS - 1 {
        // SAFETY: one thread of each warp writes its slot, which is read only after the barrier.
        unsafe { totals.cast::<usize>().wrapping_add(thread.warp_id()).write(through) };
    }
    thread.sync_threads();
    let (mut before, mut all) = (through.wrapping_sub(value), 0usize);
    // SAFETY: every slot has been written.
    for (warp, total) in unsafe { totals.read() }.into_iter().enumerate() {
        before = before.wrapping_add(if warp < thread.warp_id() { total } else { 0 });
        all = all.wrapping_add(total);
    }
    (before, all)
}
