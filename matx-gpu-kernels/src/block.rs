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
        let team =
            id & stride.wrapping_sub(1) | (id & end.wrapping_neg()).wrapping_shr(self.len_log2);
        (team, (id & end.wrapping_sub(1)).wrapping_shr(self.stride_log2))
    }

    /// The range of bits in which the members' numbers differ.
    #[inline(always)]
    fn bits(self) -> (usize, usize) {
        let stride = 1usize.wrapping_shl(self.stride_log2);
        (stride, stride.wrapping_shl(self.len_log2))
    }
}

/// Combines a few values from each member of a team, by way of shared memory.
pub struct TeamTotals<T> {
    team: Team,
    identity: T,
    count: usize,
    /// This thread's place for its first value.
    slot: *mut T,
}

impl<T: Element> TeamTotals<T> {
    /// Prepares for `count` values from each thread. That is a constant.
    ///
    /// # Safety
    /// Every thread calls this before anything can panic, so that a thread that exits leaves values
    /// behind. Nothing else uses shared memory.
    #[inline(always)]
    pub unsafe fn new(thread: impl Thread, team: Team, identity: T, count: usize) -> Self {
        let slot = thread
            .shared::<T>(count.wrapping_mul(BLOCK_THREADS))
            .wrapping_add(thread.thread_idx_x());
        let reduction = TeamTotals { team, identity, count, slot };
        // SAFETY: the slots are this thread's own.
        (0..count).for_each(|k| unsafe { reduction.slot(k).write(identity) });
        reduction
    }

    #[inline(always)]
    fn slot(&self, k: usize) -> *mut T {
        self.slot.wrapping_add(k.wrapping_mul(BLOCK_THREADS))
    }

    /// Gives this thread's value number `k`. Every thread of the block calls this.
    ///
    /// # Safety
    /// `k` is below the count, and `finish` is still to come.
    #[inline(always)]
    pub unsafe fn offer(
        &self,
        thread: impl Thread,
        k: usize,
        value: T,
        combine: impl Fn(T, T) -> T,
    ) {
        let value = warp::reduce(thread, value, self.team.bits(), (self.identity, combine));
        // SAFETY: the slot is this thread's own, and others read it only after the barrier.
        unsafe { self.slot(k).write(value) };
    }

    /// Every thread of the block calls this. For each `k`, one member of each team then has
    /// `deliver` called with `k` and the team's result.
    #[inline(always)]
    pub fn finish(
        self,
        thread: impl Thread,
        combine: impl Fn(T, T) -> T,
        deliver: impl Fn(usize, T),
    ) {
        let (stride, end) = self.team.bits();
        if self.team.len_log2 > 0 && end > WARP_THREADS {
            thread.sync_threads();
        }
        // The first members in each warp hold its part, and share out the values between them.
        let (step, id) = (stride.max(WARP_THREADS), thread.thread_idx_x() & end.wrapping_sub(1));
        if id & step.wrapping_sub(1) >= stride {
            return;
        }
        let (offset, parts) =
            (id & step.wrapping_neg(), end.wrapping_shr(step.trailing_zeros()).max(1));
        let mut k = offset.wrapping_shr(step.trailing_zeros());
        while k < self.count {
            // SAFETY: these are the slots of the team's first member in each of its warps.
            let part = |part: usize| unsafe {
                self.slot(k).wrapping_sub(offset).wrapping_add(part.wrapping_mul(step)).read()
            };
            let mut total = part(0);
            for later in 1..BLOCK_THREADS / WARP_THREADS {
                if later < parts {
                    total = combine(total, part(later));
                }
            }
            deliver(k, total);
            k = k.wrapping_add(parts);
        }
    }
}

/// Where [`prefix_sum`] keeps the total of each warp.
pub type WarpTotals = [usize; BLOCK_THREADS / WARP_THREADS];

/// The sum of `value` over the threads before this one, and over the whole block.
///
/// # Safety
/// Every thread of the block calls this, and none has exited. `totals` is shared memory that
/// nothing else uses.
#[inline(always)]
pub unsafe fn prefix_sum(
    thread: impl Thread,
    value: usize,
    totals: *mut WarpTotals,
) -> (usize, usize) {
    let through = warp::scan(thread, value, WARP_THREADS, (0, usize::wrapping_add));
    if thread.lane_id() == WARP_THREADS - 1 {
        // SAFETY: one thread of each warp writes its slot, which is read only after the barrier.
        unsafe { totals.cast::<usize>().wrapping_add(thread.warp_id()).write(through) };
    }
    thread.sync_threads();
    let (mut before, mut all) = (through.wrapping_sub(value), 0usize);
    for warp in 0..BLOCK_THREADS / WARP_THREADS {
        // SAFETY: every slot has been written.
        let total = unsafe { totals.cast::<usize>().wrapping_add(warp).read() };
        before = before.wrapping_add(if warp < thread.warp_id() { total } else { 0 });
        all = all.wrapping_add(total);
    }
    (before, all)
}

/// Passes a value from each thread of a block to the others, again and again, unless one has exited.
pub struct Relay<T> {
    shared: *mut RelaySlots<T>,
    round: u32,
}

#[repr(C)]
struct RelaySlots<T> {
    values: [T; BLOCK_THREADS],
    /// For each warp, the last round in which it was whole, and its note.
    warps: [[u32; 2]; BLOCK_THREADS / WARP_THREADS],
}

impl<T: Element> Relay<T> {
    /// # Safety
    /// Every thread calls this before anything can panic. Nothing else uses shared memory.
    #[inline(always)]
    pub unsafe fn new(thread: impl Thread) -> Self {
        let relay = Relay { shared: thread.shared(1), round: 0 };
        if thread.lane_id() == 0 {
            // SAFETY: the words are this thread's own.
            unsafe { relay.warp(thread.warp_id()).write([0; 2]) };
        }
        relay
    }

    #[inline(always)]
    fn warp(&self, warp: usize) -> *mut [u32; 2] {
        self.shared
            .wrapping_byte_add(core::mem::offset_of!(RelaySlots<T>, warps))
            .cast::<[u32; 2]>()
            .wrapping_add(warp)
    }

    /// Shares this thread's value, and its warp's note. Gives the first note that is not 0, or 0, or if a
    /// thread has exited, `None`.
    ///
    /// # Safety
    /// Every thread of the block that has not exited calls this.
    #[inline(always)]
    pub unsafe fn share(&mut self, thread: impl Thread, value: T, note: u32) -> Option<u32> {
        if self.round > 0 {
            thread.sync_threads();
        }
        self.round = self.round.wrapping_add(1).max(1);
        // SAFETY: each place has one writer, and is read only between the barriers.
        let [round, note] = unsafe {
            self.shared.cast::<T>().wrapping_add(thread.thread_idx_x()).write(value);
            if warp::is_whole(thread) & (thread.lane_id() == 0) {
                self.warp(thread.warp_id()).write([self.round, note]);
            }
            thread.sync_threads();
            self.warp(thread.lane_id() % (BLOCK_THREADS / WARP_THREADS)).read()
        };
        let noter = thread.warp_vote_ballot(note != 0).trailing_zeros() as usize % WARP_THREADS;
        let note = thread.warp_shuffle_idx(note, noter);
        (thread.warp_vote_ballot(round == self.round) == u32::MAX).then_some(note)
    }

    /// The value of a thread.
    ///
    /// # Safety
    /// The last [`share`](Self::share) succeeded, and there is such a thread.
    #[inline(always)]
    pub unsafe fn of(&self, warp: usize, lane: usize) -> T {
        // SAFETY: promised by the caller.
        unsafe {
            self.shared.cast::<T>().wrapping_add(warp.wrapping_mul(WARP_THREADS) | lane).read()
        }
    }
}
