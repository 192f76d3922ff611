//! An assignment whose stages reduce its rows, in one kernel.
//!
//! A team of threads holds a whole row in its registers, so the row is read once, however many stages
//! follow each other.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{
    Access, Assignment, ByRows, Cursor, Divisor, Fusion, Mode, Motion, NARROW, Reads, Sink, Tuned,
    Unravel, fixed,
};
use matx_core::{Op, Rank};

use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::postbox::Postbox;
use crate::row_team::{Deal, MOST_TILES, Member};
use crate::{BLOCK_THREADS, Kernel, tuning};

/// The most stages of a tree that is fused by rows.
pub const MOST_STAGES: usize = 32;

/// For rows that go to a `D`, in aligned words if `WORDS`.
struct RowMode<D, T, const WORDS: bool>(PhantomData<(D, T)>);

/// The neighbours in a packet of a row that goes to a `D`, and the most packets of a thread.
const fn row_lanes<D: Sink>(has_words: bool) -> (usize, usize) {
    let packet = if has_words && D::PACKET * size_of::<D::Item>() <= 64 { D::PACKET } else { 1 };
    (packet, tuning::row_groups(packet, size_of::<D::Item>() / 2))
}

// SAFETY: the packet is a power of two, and there are at most 32 lanes.
unsafe impl<D: Sink, T: Thread, const WORDS: bool> Mode for RowMode<D, T, WORDS> {
    const PACKET: usize = row_lanes::<D>(WORDS).0;
    const GROUPS: usize = row_lanes::<D>(WORDS).1;
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    const SHARES: bool = true;
    const FUSION: Fusion = Fusion::Rows;
    const IS_TAILORED: bool = true;
    type Array<V: Copy> = [V; 32];
    type Team = Member<T>;
}

/// Assigns `O` to `D`, in aligned words if `WORDS`, and otherwise in single elements.
struct RowKernel<D: Sink, O, const WORDS: bool> {
    assignment: Assignment<D, Tuned<O, ByRows>>,
    starts: Unravel<D::Rank>,
    tiles: Divisor,
    deal: Deal,
}

impl<D: Sink, O: Op, const WORDS: bool> RowKernel<D, O, WORDS> {
    const PACKET: usize = row_lanes::<D>(WORDS).0;
    const GROUPS: usize = row_lanes::<D>(WORDS).1;
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> RowKernel<D, O, WORDS> {
    /// # Safety
    /// As for [`assign`]. If `WORDS`, rows are of whole packets, which the destination takes.
    unsafe fn queue<G: Grid>(
        grid: &G,
        assignment: &Assignment<D, O>,
        fills: Range<usize>,
    ) -> Result<(), G::Error> {
        let (shape, last) = (assignment.shape(), D::Rank::N.wrapping_sub(1));
        let (starts, cells) = (shape.with(last, 1), shape.on(last) / Self::PACKET);
        let rows = starts.as_ref().iter().product::<usize>();
        let threads = tuning::row_threads([rows, cells], Self::PACKET, Self::GROUPS);
        let tiles = cells.div_ceil(threads * Self::GROUPS);
        let words = O::HINTS.row_stages * rows * tiles * O::HINTS.row_bytes.div_ceil(4);
        let (_memory, postbox) = Postbox::new(grid, if tiles > 1 { words } else { 0 })?;
        let (threads_log2, groups) = (threads.ilog2() as usize, cells.div_ceil(threads * tiles));
        let deal = Deal {
            rows,
            cells,
            threads_log2,
            groups,
            tiles,
            is_tiled: usize::from(tiles > 1),
            postbox,
        };
        let mut kernel = Self {
            assignment: assignment.tuned(),
            starts: Unravel::new(starts),
            tiles: Divisor::new(tiles),
            deal,
        };
        kernel.assignment.source.share(Motion::ALONG_ROW);
        // SAFETY: promised by the caller, and the postbox is kept until this is queued.
        unsafe { grid.launch(&kernel, rows.div_ceil(BLOCK_THREADS / threads) * tiles, fills) }
    }
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> Kernel for RowKernel<D, O, WORDS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (threads, groups) = (self.deal.tiles << self.deal.threads_log2, self.deal.groups);
        write!(f, "row kernel, teams of {threads}, {groups} x {} elements a thread", Self::PACKET)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (deal, last) = (self.deal, D::Rank::N.wrapping_sub(1));
        let (log2, block, id) =
            (fixed(deal.threads_log2) as u32, thread.block_idx_x(), thread.thread_idx_x());
        let (row, number) = if fixed(deal.is_tiled) == 1 {
            let (row, tile) = self.tiles.div_rem_narrow(block);
            (row as u32, (tile as u32).wrapping_mul(BLOCK_THREADS as u32) | id as u32)
        } else {
            let row = (block as u32).wrapping_shl(BLOCK_THREADS.ilog2().wrapping_sub(log2))
                | (id as u32).wrapping_shr(log2);
            (row, id as u32 & (deal.threads() as u32).wrapping_sub(1))
        };
        // A thread past the end reads the last cell again, and does not write it.
        let has_cells = (row < deal.rows as u32) & (number < deal.cells as u32);
        let row = row.min((deal.rows as u32).wrapping_sub(1)) as usize;
        let column = |cell: usize| cell.wrapping_mul(Self::PACKET) & NARROW;
        let start = self
            .starts
            .index_narrow(row)
            .with(last, column(number.min((deal.cells as u32).wrapping_sub(1)) as usize));
        let (step, last_group) = (
            D::Rank::ZERO.with(last, column(deal.members())),
            deal.groups_of(number as usize).saturating_sub(1),
        );
        // SAFETY: each cell lies within the shape and counts for one thread, and no thread returns early.
        unsafe {
            let member = Member::new(
                thread,
                deal,
                (row, number as usize),
                const { [Self::PACKET, O::HINTS.row_stages, O::HINTS.row_bytes] },
            );
            let cursor = Cursor::<_, RowMode<D, _, WORDS>>::in_team(
                member,
                start,
                step,
                last_group as usize,
                NARROW,
            );
            self.assignment.compute_in_team(cursor, has_cells);
        }
    }
}

/// Whether teams can hold the rows of a destination of this shape.
pub fn holds<D: Sink>(grid: &impl Grid, shape: D::Rank) -> bool {
    let (width, len) =
        (shape.on(D::Rank::N.wrapping_sub(1)), shape.as_ref().iter().product::<usize>());
    let lanes = row_lanes::<D>(false).1;
    // A row's blocks wait for each other, so all must be able to run at once.
    width <= grid.multiprocessors().min(MOST_TILES) * BLOCK_THREADS * lanes
        && len / width.max(1) <= NARROW / MOST_TILES
}

/// Queues an assignment that is fused by rows.
///
/// # Safety
/// It is prepared and not empty, [`holds`] holds, and its memory is at the grid's home. Nothing else uses
/// the destination, within which `fills` lies.
///
/// # Errors
/// If the grid fails.
pub unsafe fn assign<G: Grid, D: Sink, O: Op<Item = D::Item>>(
    grid: &G,
    assignment: &Assignment<D, O>,
    reads: Reads,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let (packet, width) =
        (RowKernel::<D, O, true>::PACKET, assignment.shape().on(D::Rank::N.wrapping_sub(1)));
    // SAFETY: promised by the caller.
    unsafe {
        if width.is_multiple_of(packet)
            && assignment.head(packet, Reads { indexed: true, ..reads }).is_some()
        {
            RowKernel::<D, O, true>::queue(grid, assignment, fills)
        } else {
            RowKernel::<D, O, false>::queue(grid, assignment, fills)
        }
    }
}
