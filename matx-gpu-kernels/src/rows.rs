//! An assignment whose stages reduce its rows, in one kernel.
//!
//! A team of threads holds a whole row in its registers, so the row is read once, however many stages
//! follow each other.

use core::fmt;
use core::marker::PhantomData;

use matx_core::engine::{
    Access, Assignment, ByRows, Cursor, Mode, Motion, NARROW, Reads, RowTeam, Sink, Tuned, Unravel,
    fixed,
};
use matx_core::{Element, Op, Rank};

use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tiling::CountedGroups;
use crate::{BLOCK_THREADS, Kernel, tuning, warp};

/// The most stages of a tree that is fused by rows.
pub const MOST_STAGES: usize = 32;

const WARPS: usize = BLOCK_THREADS / WARP_THREADS;

/// A member of the team of a row.
#[derive(Clone, Copy)]
struct Member<T> {
    thread: T,
    threads: usize,
    groups: CountedGroups,
    /// A slot for each stage and warp. It starts with a word that says whether it is filled.
    slots: *mut u128,
    slot_words: usize,
}

impl<T: Thread> Member<T> {
    #[inline(always)]
    fn slot(self, stage: usize, warp: usize) -> *mut u128 {
        self.slots.wrapping_add((stage.wrapping_mul(WARPS) | warp).wrapping_mul(self.slot_words))
    }
}

impl<T: Thread> RowTeam for Member<T> {
    #[inline(always)]
    fn has_group(self, group: usize) -> bool {
        self.groups.has_group(group)
    }

    #[inline(always)]
    fn counts(self, group: usize) -> bool {
        self.groups.counts(group)
    }

    #[inline(always)]
    unsafe fn total<P: Element>(
        self,
        stage: usize,
        value: P,
        identity: P,
        combine: impl Fn(P, P) -> P,
    ) -> P {
        let (thread, warps) = (self.thread, self.threads / WARP_THREADS);
        let value =
            warp::all_reduce(thread, value, self.threads.min(WARP_THREADS), (identity, &combine));
        if warps <= 1 {
            return value;
        }
        // SAFETY: each slot has one writer and room for a `P`, and is read only after the barrier.
        let part = unsafe {
            if thread.lane_id() == 0 {
                let own = self.slot(stage, thread.warp_id());
                own.wrapping_add(1).cast::<P>().write(value);
                own.cast::<u32>().write(1);
            }
            thread.sync_threads();
            let slot = self.slot(
                stage,
                thread.warp_id() & warps.wrapping_neg() | thread.lane_id() & warps.wrapping_sub(1),
            );
            if slot.cast::<u32>().read() == 1 {
                slot.wrapping_add(1).cast::<P>().read()
            } else {
                identity
            }
        };
        warp::all_reduce(thread, part, warps.min(WARPS), (identity, combine))
    }
}

struct RowMode<K, T>(PhantomData<(K, T)>);

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<D: Sink, O: Op, const WORDS: bool, T: Thread> Mode
    for RowMode<RowKernel<D, O, WORDS>, T>
{
    const PACKET: usize = RowKernel::<D, O, WORDS>::PACKET;
    const GROUPS: usize = RowKernel::<D, O, WORDS>::GROUPS;
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    type Array<V: Copy> = [V; 32];
    type Team = Member<T>;
}

/// Assigns `O` to `D`, in aligned words if `WORDS`, and otherwise in single elements.
pub struct RowKernel<D: Sink, O, const WORDS: bool> {
    assignment: Assignment<D, Tuned<O, ByRows>>,
    starts: Unravel<D::Rank>,
    rows: usize,
    /// The packets in a row.
    cells: usize,
    threads_log2: usize,
    groups: usize,
}

impl<D: Sink, O: Op, const WORDS: bool> RowKernel<D, O, WORDS> {
    const PACKET: usize = match WORDS {
        false => 1,
        true if D::PACKET * size_of::<D::Item>() > 64 => 1,
        true => D::PACKET,
    };
    const GROUPS: usize = tuning::row_groups(Self::PACKET, size_of::<D::Item>() / 2);
    const SLOT_WORDS: usize = 1 + O::HINTS.row_bytes.div_ceil(16);

    /// The longest row that it takes.
    pub const WIDEST: usize = BLOCK_THREADS * Self::GROUPS * Self::PACKET;
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> RowKernel<D, O, WORDS> {
    /// Whether it can run an assignment of this shape, if that has the layout for `WORDS`.
    pub fn covers(shape: D::Rank) -> bool {
        let (width, len) =
            (shape.on(D::Rank::N.wrapping_sub(1)), shape.as_ref().iter().product::<usize>());
        width <= Self::WIDEST && width.is_multiple_of(Self::PACKET) && len / width.max(1) <= NARROW
    }

    /// The kernel for an assignment that is fused by rows and is not empty, if it can run that.
    pub fn new(assignment: &Assignment<D, O>, reads: Reads) -> Option<Self> {
        let (shape, last) = (assignment.shape(), D::Rank::N.wrapping_sub(1));
        if !Self::covers(shape)
            || WORDS && assignment.head(Self::PACKET, Reads { indexed: true, ..reads }).is_none()
        {
            return None;
        }
        let (mut assignment, starts, cells) =
            (assignment.tuned(), shape.with(last, 1), shape[last] / Self::PACKET);
        let (threads, groups) =
            tuning::row_team(cells, Self::GROUPS, tuning::usual_row_lanes() / Self::PACKET);
        assignment.source.share(Motion::ANY);
        let (rows, threads_log2) = (starts.as_ref().iter().product(), threads.ilog2() as usize);
        Some(RowKernel {
            assignment,
            starts: Unravel::new(starts),
            rows,
            cells,
            threads_log2,
            groups,
        })
    }

    /// The blocks to launch.
    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(BLOCK_THREADS >> self.threads_log2)
    }
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> Kernel for RowKernel<D, O, WORDS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = 1 << self.threads_log2;
        write!(
            f,
            "row kernel, teams of {threads}, {} x {} elements a thread",
            self.groups,
            Self::PACKET
        )
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (log2, last) = (fixed(self.threads_log2) as u32, D::Rank::N.wrapping_sub(1));
        let (threads, id, cells) =
            (1u32.wrapping_shl(log2), thread.thread_idx_x() as u32, self.cells as u32);
        let row = (thread.block_idx_x() as u32)
            .wrapping_shl(BLOCK_THREADS.ilog2().wrapping_sub(log2))
            | id.wrapping_shr(log2);
        let cell = id & threads.wrapping_sub(1);
        // A thread past the end reads the last cell again, and neither counts nor writes it.
        let has_cells = (row < self.rows as u32) & (cell < cells);
        let own_groups = if has_cells {
            cells.wrapping_sub(cell).wrapping_add(threads).wrapping_sub(1).wrapping_shr(log2)
        } else {
            0
        };
        let member = Member {
            thread,
            threads: threads as usize,
            groups: CountedGroups::new(fixed(self.groups), own_groups),
            slots: thread.shared(const { O::HINTS.row_stages * WARPS * Self::SLOT_WORDS }),
            slot_words: Self::SLOT_WORDS,
        };
        if member.threads > WARP_THREADS && thread.lane_id() == 0 {
            for stage in 0..const { O::HINTS.row_stages } {
                // SAFETY: the slot is this thread's own. Nothing has run yet that could panic.
                unsafe { member.slot(stage, thread.warp_id()).cast::<u32>().write(0) };
            }
        }
        let start = self.starts.index_narrow(row.min((self.rows as u32).wrapping_sub(1)) as usize);
        let column = |cell: u32| (cell as usize).wrapping_mul(Self::PACKET) & NARROW;
        let (start, step) = (
            start.with(last, column(cell.min(cells.wrapping_sub(1)))),
            D::Rank::ZERO.with(last, column(threads)),
        );
        let cursor = Cursor::<_, RowMode<Self, _>>::in_team(
            member,
            start,
            step,
            own_groups.saturating_sub(1) as usize,
            NARROW,
        );
        // SAFETY: each cell lies within the shape and counts for one thread, `new` has checked that the
        // destination takes words if they are used, and no thread returns early.
        unsafe { self.assignment.compute_in_team(cursor, has_cells) };
    }
}
