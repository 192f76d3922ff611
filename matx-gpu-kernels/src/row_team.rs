//! The threads that hold a row: part of a warp, some warps, or the blocks of its tiles.
//!
//! Blocks meet in a [`Postbox`]. One waits for another only so long, since that may never have started, or
//! have panicked. Its first warp then works out what the other owes, in the same order, and posts that.

use matx_core::Element;
use matx_core::engine::{NARROW, RowTeam, fixed};

use crate::intrinsics::{Thread, WARP_THREADS};
use crate::postbox::Postbox;
use crate::tiling::CountedGroups;
use crate::{BLOCK_THREADS, warp};

const WARPS: usize = BLOCK_THREADS / WARP_THREADS;
/// The most tiles of a row. A warp has a lane for each.
pub(crate) const MOST_TILES: usize = WARP_THREADS;

/// How the cells of each row are dealt out. Member `m` has cell `m`, and every `members`th after it.
#[derive(Clone, Copy)]
pub(crate) struct Deal {
    pub rows: usize,
    /// The packets in a row.
    pub cells: usize,
    /// A block has `2^threads_log2` members of a team.
    pub threads_log2: usize,
    /// The most cells of a member. Each has all but the last.
    pub groups: usize,
    pub tiles: usize,
    /// 1 if there are several tiles.
    pub is_tiled: usize,
    pub postbox: Postbox,
}

impl Deal {
    #[inline(always)]
    pub fn threads(&self) -> usize {
        1usize.wrapping_shl(fixed(self.threads_log2) as u32)
    }

    #[inline(always)]
    pub fn members(&self) -> usize {
        if fixed(self.is_tiled) == 1 {
            self.tiles.wrapping_mul(BLOCK_THREADS) & NARROW
        } else {
            self.threads()
        }
    }

    /// The cells of a member.
    #[inline(always)]
    pub fn groups_of(&self, member: usize) -> u32 {
        let full = fixed(self.groups).wrapping_sub(1) as u32;
        let last = full.wrapping_mul(self.members() as u32).wrapping_add(member as u32);
        full.wrapping_add(u32::from(last < self.cells as u32))
    }
}

/// A member of the team of a row.
#[derive(Clone, Copy)]
pub(crate) struct Member<T> {
    thread: T,
    deal: Deal,
    row: usize,
    tile: usize,
    groups: CountedGroups,
    /// Whether its warp is the one that meets the other tiles.
    is_speaker: bool,
    packet: usize,
    /// For each stage, a slot for each warp and one for the row. A slot's first word says if it is filled.
    slots: *mut u128,
    /// The most bytes of a value.
    bytes: usize,
}

impl<T: Thread> Member<T> {
    /// The member with this number, in the team of a row. The packet's length, the number of stages and
    /// the most bytes of their values are constants.
    ///
    /// # Safety
    /// Every thread calls this before anything can panic. Nothing else uses shared memory, and the postbox
    /// has a word for each four bytes of each stage of each tile.
    #[inline(always)]
    pub unsafe fn new(
        thread: T,
        deal: Deal,
        (row, number): (usize, usize),
        [packet, stages, bytes]: [usize; 3],
    ) -> Self {
        let groups = CountedGroups::new(fixed(deal.groups), deal.groups_of(number));
        let slots =
            thread.shared(stages.wrapping_mul(WARPS + 1).wrapping_mul(Self::slot_words(bytes)));
        let is_speaker = fixed(deal.is_tiled) == 1 && warp::uniform_id(thread) == 0;
        let member = Member {
            is_speaker,
            thread,
            deal,
            row,
            tile: number / BLOCK_THREADS,
            groups,
            packet,
            slots,
            bytes,
        };
        if deal.threads() > WARP_THREADS && thread.lane_id() == 0 {
            for stage in 0..stages {
                // SAFETY: this thread is the one that fills these slots.
                unsafe {
                    member.slot(stage, thread.warp_id()).cast::<u32>().write(0);
                    if is_speaker {
                        member.slot(stage, WARPS).cast::<u32>().write(0);
                    }
                }
            }
        }
        member
    }

    #[inline(always)]
    fn slot_words(bytes: usize) -> usize {
        bytes.div_ceil(16).wrapping_add(1)
    }

    #[inline(always)]
    fn slot(self, stage: usize, k: usize) -> *mut u128 {
        self.slots.wrapping_add(
            stage
                .wrapping_mul(WARPS + 1)
                .wrapping_add(k)
                .wrapping_mul(Self::slot_words(self.bytes)),
        )
    }

    /// Has the first lane of a warp that `gives` fill a slot.
    ///
    /// # Safety
    /// The slot is that lane's, and has room.
    #[inline(always)]
    unsafe fn give<P>(self, gives: bool, slot: *mut u128, value: P) {
        if gives && self.thread.lane_id() == 0 {
            // SAFETY: promised by the caller. It is read only after the barrier.
            unsafe {
                slot.wrapping_add(1).cast::<P>().write(value);
                slot.cast::<u32>().write(1);
            }
        }
    }

    /// What a slot holds, or `absent` if the thread that was to fill it has exited.
    ///
    /// # Safety
    /// The block has passed a barrier since the `give` for it, which was of a `P`.
    #[inline(always)]
    unsafe fn take<P>(slot: *mut u128, absent: P) -> P {
        // SAFETY: promised by the caller.
        unsafe {
            if slot.cast::<u32>().read() == 1 {
                slot.wrapping_add(1).cast::<P>().read()
            } else {
                absent
            }
        }
    }

    /// Posts this tile's total, and gives the row's. A whole warp calls this.
    ///
    /// # Safety
    /// As for [`RowTeam::total`].
    #[inline(always)]
    unsafe fn across_tiles<P: Element>(
        self,
        stage: usize,
        mut total: P,
        (identity, combine): (P, impl Fn(P, P) -> P),
        packet: impl Fn(usize) -> P,
    ) -> P {
        let (Member { thread, deal, .. }, lane, mut tile) =
            (self, self.thread.lane_id(), self.tile);
        let first = stage.wrapping_mul(deal.rows).wrapping_add(self.row).wrapping_mul(deal.tiles);
        let place = |tile: usize| first.wrapping_add(tile).wrapping_mul(self.bytes.div_ceil(4));
        while warp::is_whole(thread) {
            if lane == 0 {
                // SAFETY: the row has the tile, whose total is the same whoever works it out.
                unsafe { deal.postbox.post(place(tile), total) };
            }
            for _ in 0..T::PATIENCE {
                // SAFETY: the row has the tile.
                let found = unsafe {
                    deal.postbox.look(true, place(lane.min(deal.tiles.wrapping_sub(1))), identity)
                };
                tile = thread.warp_vote_ballot(found.is_none()).trailing_zeros() as usize;
                if tile == WARP_THREADS {
                    let value = found.filter(|_| lane < deal.tiles).unwrap_or(identity);
                    return warp::all_reduce(thread, value, WARP_THREADS, (identity, combine));
                }
            }
            for warp in 0..deal.threads() / WARP_THREADS {
                let member =
                    tile.wrapping_mul(BLOCK_THREADS) | warp.wrapping_mul(WARP_THREADS) | lane;
                let mut own = identity;
                for group in 0..deal.groups_of(member) as usize {
                    let cell = group.wrapping_mul(deal.members()).wrapping_add(member);
                    let value = packet(cell.wrapping_mul(self.packet) & NARROW);
                    own = if group == 0 { value } else { combine(own, value) };
                }
                let part = warp::all_reduce(thread, own, WARP_THREADS, (identity, &combine));
                total = if lane % WARPS == warp { part } else { total };
            }
            total = warp::all_reduce(thread, total, WARPS, (identity, &combine));
        }
        identity
    }
}

impl<T: Thread> RowTeam for Member<T> {
    #[inline(always)]
    fn has_group(self, group: usize) -> bool {
        self.groups.has_group(group)
    }

    #[inline(always)]
    fn is_full(self, group: usize) -> bool {
        group < 31 && self.groups.has_group(group.wrapping_add(1))
    }

    #[inline(always)]
    fn counts(self, group: usize) -> bool {
        self.is_full(group) || self.groups.counts(group)
    }

    #[inline(always)]
    unsafe fn total<P: Element>(
        self,
        stage: usize,
        value: P,
        (identity, combine): (P, impl Fn(P, P) -> P),
        packet: impl Fn(usize) -> P,
    ) -> P {
        let (thread, warps) = (self.thread, self.deal.threads() / WARP_THREADS);
        let mut total = warp::all_reduce(thread, value, self.deal.threads(), (identity, &combine));
        // SAFETY: the whole block takes each branch, and the caller promises the rest.
        unsafe {
            if warps > 1 {
                self.give(true, self.slot(stage, thread.warp_id()), total);
                thread.sync_threads();
                let warp = thread.warp_id() & warps.wrapping_neg()
                    | thread.lane_id() & warps.wrapping_sub(1);
                total = warp::all_reduce(
                    thread,
                    Self::take(self.slot(stage, warp), identity),
                    warps.min(WARPS),
                    (identity, &combine),
                );
            }
            if fixed(self.deal.is_tiled) == 1 {
                if self.is_speaker {
                    total = self.across_tiles(stage, total, (identity, combine), packet);
                }
                self.give(self.is_speaker, self.slot(stage, WARPS), total);
                thread.sync_threads();
                total = self.known_total(stage, identity);
            }
        }
        total
    }

    #[inline(always)]
    unsafe fn known_total<P: Element>(self, stage: usize, identity: P) -> P {
        // SAFETY: promised by the caller.
        unsafe { Self::take(self.slot(stage, WARPS), identity) }
    }
}
