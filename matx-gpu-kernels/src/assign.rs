//! The kernel of an assignment.
//!
//! Each row is cut into cells: as many aligned packets as fit, then the single elements at its ends.
//! A thread takes a group of cells, so that it has several loads in flight while its warp still
//! touches neighbouring addresses. In a tile, those cells lie one below the other. Otherwise the
//! longest axis is cut into slabs, and they are the same cell of every slab.

use core::fmt;
use core::marker::PhantomData;

use matx_core::engine::{
    Access, Alone, Assignment, Cursor, Fusion, Mode, NARROW, Reads, Sink, speculate,
};
use matx_core::{Op, Rank};

use crate::intrinsics::Thread;
use crate::tiling::{Tiling, below};
use crate::tuning::{self, Tile, Work};
use crate::{BLOCK_THREADS, Kernel};

/// Assigns `O` to `D`. With `WORDS`, it stores aligned words of up to 16 bytes and uses 32-bit
/// indices. Without, it stores single elements, and takes any layout and size.
pub struct AssignKernel<D: Sink, O, const WORDS: bool> {
    assignment: Assignment<D, O>,
    tiling: Tiling<D::Rank>,
    /// The elements before a row's first packet.
    head: usize,
    /// The whole packets in a row.
    packets: usize,
    /// The cells along each axis.
    cells: D::Rank,
    /// From one cell of a group to the next.
    step: D::Rank,
    /// The rows from one thread's group to the next.
    spacing: usize,
    /// [`NARROW`] if every index and thread number fits it, and otherwise all bits.
    index_bits: usize,
}

struct AssignMode<D, O, const WORDS: bool>(PhantomData<(D, O)>);

const fn work<D: Sink, O: Op>() -> Work {
    Work {
        full_packet: D::PACKET,
        loaded_bytes: O::HINTS.distinct_bytes(),
        stored_bytes: size_of::<D::Item>(),
        computed: O::HINTS.computed,
    }
}

// SAFETY: the packet is a power of two, and there are at most 16 lanes.
unsafe impl<D: Sink, O: Op, const WORDS: bool> Mode for AssignMode<D, O, WORDS> {
    const PACKET: usize = if WORDS { work::<D, O>().packet() } else { 1 };
    const GROUPS: usize = work::<D, O>().groups(Self::PACKET);
    const ACCESS: Access = if WORDS { Access::Words } else { Access::Elements };
    const GUESSES_WORDS: bool = WORDS && !O::HINTS.has_index && work::<D, O>().guesses_words();
    const SHARES: bool = O::HINTS.repeats;
    const FUSION: Fusion = O::HINTS.fusion;
    type Array<T: Copy> = [T; 16];
    type Team = Alone;
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> AssignKernel<D, O, WORDS> {
    /// The neighbours that a thread moves at once.
    const PACKET: usize = AssignMode::<D, O, WORDS>::PACKET;
    /// The packets that a thread computes.
    const GROUPS: usize = AssignMode::<D, O, WORDS>::GROUPS;
    const USUAL_TILE: Option<Tile> = work::<D, O>().usual_tile(WORDS);
    /// Whether a group should keep to one column, so that what depends on that is done once.
    const SHARES_COLUMN: bool =
        !WORDS && D::Rank::N > 1 && (O::HINTS.has_index || O::HINTS.computed);

    /// The kernel for an assignment, or `None` if it needs `WORDS` to be false.
    pub fn new(assignment: &Assignment<D, O>, reads: Reads) -> Option<Self> {
        let (shape, last) = (assignment.shape(), D::Rank::N.saturating_sub(1));
        let width = shape.as_ref().last().map_or(1, |&width| width);
        let reads =
            Reads { indexed: reads.indexed || O::HINTS.has_index || O::HINTS.computed, ..reads };
        let head = if WORDS { assignment.head(Self::PACKET, reads)? } else { 0 };
        let packets = width.saturating_sub(head) / Self::PACKET;
        if WORDS && packets == 0 {
            return None;
        }
        let cells = shape.with(last, width - packets * (Self::PACKET - 1));
        let (row, rows) = (last.wrapping_sub(1), cells.as_ref()[..last].iter().product());
        let tile = tuning::tile(work::<D, O>(), reads, WORDS, rows, cells.on(last));
        let is_stacked = tile.is_some() && cells.on(row) >= 4 * Self::GROUPS;
        let longest = |axes: usize| (0..axes).max_by_key(|&k| cells[k]).unwrap_or(0);
        let axis = match longest(last) {
            _ if is_stacked => row,
            outer if Self::SHARES_COLUMN && cells[outer] >= Self::GROUPS => outer,
            _ => longest(D::Rank::N),
        };
        let threads = cells.on(axis).div_ceil(Self::GROUPS);
        let (step, spacing) = if is_stacked { (1, Self::GROUPS) } else { (threads, 1) };
        let (tiling, step) = (
            Tiling::new(cells.with(axis, threads), tile, Self::USUAL_TILE),
            D::Rank::ZERO.with(axis, step),
        );
        let narrow = tiling.blocks() <= NARROW / BLOCK_THREADS
            && shape.as_ref().iter().all(|&len| len <= NARROW);
        let index_bits = if narrow { NARROW } else { usize::MAX };
        if WORDS && !narrow {
            return None;
        }
        let mut kernel = AssignKernel {
            assignment: *assignment,
            tiling,
            head,
            packets,
            cells,
            step,
            spacing,
            index_bits,
        };
        tuning::share(&mut kernel.assignment.source);
        Some(kernel)
    }

    /// The blocks to launch.
    pub fn blocks(&self) -> usize {
        self.tiling.blocks()
    }
}

impl<D: Sink, O: Op<Item = D::Item>, const WORDS: bool> Kernel for AssignKernel<D, O, WORDS> {
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if WORDS { "wide" } else { "strided" };
        let tiles = if self.tiling.tile().is_some() { ", in tiles" } else { "" };
        write!(
            f,
            "{path} kernel, {} x {} elements a thread{tiles}, walked as {:?}",
            Self::GROUPS,
            Self::PACKET,
            self.assignment.shape()
        )
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let index_bits = match const { (WORDS, O::HINTS.computed || O::HINTS.has_index) } {
            (true, _) => NARROW,
            (false, true) => speculate(self.index_bits, !0, NARROW),
            (false, false) => self.index_bits,
        };
        let guess = const { AssignMode::<D, O, WORDS>::GUESSES_WORDS };
        let Some(cell) = self.tiling.locate(thread, index_bits, guess, Self::USUAL_TILE) else {
            return;
        };
        // Masking changes nothing, but lets a GPU work in 32 bits.
        let last = D::Rank::N.wrapping_sub(1);
        let mut step = D::Rank::from_fn(|k| self.step[k] & index_bits);
        if const { Self::SHARES_COLUMN && Self::GROUPS > 1 } {
            step[last] = speculate(self.step[last], !0, 0) & index_bits;
        }
        let row = last.wrapping_sub(1);
        let cell = match Self::GROUPS {
            1 => cell,
            _ => cell.with(row, cell.on(row).wrapping_mul(self.spacing) & index_bits),
        };
        // An expression that uses the index never has a head.
        let head = if const { AssignMode::<D, O, WORDS>::GUESSES_WORDS } {
            speculate(self.head, !0, 0) & index_bits
        } else if const { WORDS && !O::HINTS.has_index && !O::HINTS.computed } {
            self.head & index_bits
        } else {
            0
        };
        let cell_of =
            |group: usize| D::Rank::from_fn(|k| cell[k].wrapping_add(group.wrapping_mul(step[k])));
        let mut last_group = 0;
        for group in 1..Self::GROUPS {
            let inside = (0..D::Rank::N).fold(true, |inside, k| {
                inside & below(cell_of(group)[k], self.cells[k], index_bits)
            });
            last_group = if inside { group } else { last_group };
        }

        if Self::PACKET == 1 || below(cell_of(last_group).on(last), self.packets, index_bits) {
            let scaled = |at: D::Rank, offset: usize| {
                at.with(
                    last,
                    at.on(last).wrapping_mul(Self::PACKET).wrapping_add(offset) & index_bits,
                )
            };
            let cursor =
                Cursor::grouped(scaled(cell, head), scaled(step, 0), last_group, index_bits);
            // SAFETY: each cell lies within the shape and belongs to one thread, and `new` has
            // checked that the destination takes words if they are used.
            return unsafe { self.assignment.compute::<AssignMode<D, O, WORDS>>(cursor) };
        }
        // A thread with a cell at the end of a row goes one element at a time.
        let (mut group, mut within) = (0, 0);
        while group <= last_group {
            let (at, column) = (cell_of(group), cell_of(group).on(last));
            let first = match column.checked_sub(self.packets) {
                None => column.wrapping_mul(Self::PACKET).wrapping_add(head),
                Some(single) if single < head => single,
                Some(single) => self.packets.wrapping_mul(Self::PACKET).wrapping_add(single),
            };
            let start = at.with(last, first.wrapping_add(within));
            // SAFETY: the element lies in one of this thread's cells.
            unsafe { self.assignment.compute_one(start, index_bits) };
            within = within.wrapping_add(1);
            if within == Self::PACKET || column >= self.packets {
                (group, within) = (group.wrapping_add(1), 0);
            }
        }
    }
}
