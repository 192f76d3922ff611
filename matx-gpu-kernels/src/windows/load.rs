//! Evaluating a tile of the input, with its border, into shared memory.

use core::marker::PhantomData;

use matx_core::engine::{Cursor, Divisor, Lanes, NARROW, Reads, Source, speculate};
use matx_core::windows::{Edges, Planes, Window};
use matx_core::{Op, Rank, repeat};

use super::tiles::{Need, Tile, at_most};
use super::{Block, Lengths, share, small};
use crate::intrinsics::Thread;

pub(super) struct Load<O: Op> {
    source: Source<O, O::Rank>,
    edges: Edges<O::Item>,
    /// From a tile's first window to the first place that it loads.
    before: [usize; 3],
    size: [usize; 3],
    step: [usize; 3],
    skew: usize,
    /// The threads' first packets: how many there are down and across, and in all.
    cells: [Divisor; 2],
    count: usize,
    /// The rows and the columns from each of a thread's packets to the next. One is 0.
    stride: [usize; 2],
    /// 0 if the input can only be evaluated one element at a time.
    has_packets: usize,
    /// [`NARROW`] if every index fits it, and otherwise all bits.
    index_bits: usize,
}

/// What a thread loads at once, or with `ONE` a packet of that.
struct Loads<O, const ONE: bool>(PhantomData<O>);

impl<O: Op, const ONE: bool> Lengths for Loads<O, ONE> {
    const PACKET: usize = Load::<O>::PACKET;
    const GROUPS: usize = if ONE { 1 } else { Load::<O>::GROUPS };
}

/// The bytes that a thread has in flight, at most.
const BYTES_IN_FLIGHT: usize = 96;

impl<O: Op> Load<O> {
    const HELD_BYTES: usize = match (O::HINTS.loaded_bytes, size_of::<O::Item>()) {
        (0, 0) => 1,
        (loaded, item) => {
            if loaded > item { loaded } else { item }
        }
    };
    pub const PACKET: usize = {
        let mut packet = if O::HINTS.computed || O::HINTS.packet < 4 { 4 } else { O::HINTS.packet };
        while packet > 4 && packet * Self::HELD_BYTES > BYTES_IN_FLIGHT {
            packet /= 2;
        }
        packet
    };
    const GROUPS: usize = match BYTES_IN_FLIGHT / (Self::PACKET * Self::HELD_BYTES) {
        0 => 1,
        _ if O::HINTS.computed => 1,
        groups if groups * Self::PACKET > 32 => 32 / Self::PACKET,
        groups => groups,
    };

    /// The columns that are loaded before the first window, so that packets are aligned. If the window's size
    /// is a constant, so is this.
    #[inline(always)]
    pub fn skew<W: Window>(anchor: usize) -> usize {
        W::FORM.size.map_or(anchor, |size| size[2] / 2).wrapping_neg() % Self::PACKET
    }

    pub fn new(
        (source, reads): (Source<O, O::Rank>, Reads),
        edges: Edges<O::Item>,
        anchor: [usize; 3],
        need: &Need,
        tile: [usize; 3],
    ) -> Self {
        let ([depth, height, width], before) = (need.loaded(tile), anchor.with(2, anchor[2] + need.skew));
        let (packets, groups) = (width / Self::PACKET, Self::GROUPS);
        let (cells, stride) = match height >= groups {
            true => ([height.div_ceil(groups), packets], [height.div_ceil(groups), 0]),
            false => ([height, packets.div_ceil(groups)], [0, packets.div_ceil(groups) * Self::PACKET]),
        };
        let is_placed = reads.indexed || reads.paired || O::HINTS.has_index || O::HINTS.computed;
        let is_narrow = source.shape.as_ref().iter().all(|&len| len <= NARROW);
        Load {
            source,
            edges,
            before,
            size: need.size,
            step: need.step,
            skew: need.skew,
            cells: cells.map(Divisor::new),
            count: depth * cells[0] * cells[1],
            stride,
            has_packets: usize::from(!is_placed || before[2] % Self::PACKET == 0),
            index_bits: if is_narrow { NARROW } else { usize::MAX },
        }
    }

    /// Loads all that a tile's results read. Gives the column at which the first window starts, and the rows.
    ///
    /// # Safety
    /// The whole block calls this, and `to` has room for a whole tile.
    #[inline(always)]
    pub unsafe fn run<W: Window>(
        &self,
        thread: impl Thread,
        tile: &Tile<O::Rank>,
        to: Planes<W::In>,
    ) -> (u32, u32) {
        let skew = if const { W::FORM.size.is_some() } { Self::skew::<W>(0) as u32 } else { small(self.skew) };
        let step = <[usize; 3]>::each(|k| if k == 0 || W::FORM.step == 1 { 1 } else { small(self.step[k]) });
        let is_spanned = |k: usize| k + W::FORM.axes >= 3;
        // Where the tile starts in the array, and how much of it is read.
        let origin = <[usize; 3]>::each(|k| {
            let before = if is_spanned(k) { small(self.before[k]) } else { 0 };
            tile.first[k].wrapping_mul(step[k] as usize).wrapping_sub(before as usize) as isize
        });
        let len = <[usize; 3]>::each(|k| {
            let size = if is_spanned(k) { small(self.size[k]) } else { 1 };
            tile.len[k].wrapping_sub(1).wrapping_mul(step[k]).wrapping_add(size)
        });
        let locate = |k: usize, at: u32| {
            let position = origin[k].wrapping_add(at as isize);
            if is_spanned(k) { self.edges.locate(k, position) } else { Ok(position as usize) }
        };
        // The places of the tile that lie before the array's end.
        let inside = |k: usize, most: u32| {
            at_most(most, (self.edges.lens[k] as isize).wrapping_sub(origin[k]).max(0) as usize)
        };
        let index_bits = match const { O::HINTS.computed || O::HINTS.has_index } {
            true => speculate(self.index_bits, !0, NARROW),
            false => usize::MAX,
        };

        // Whole packets of the array are in the columns from `first` to `end`.
        let (packet, width) = (Self::PACKET as u32, skew.wrapping_add(len[2]));
        let rounded = |columns: u32| columns.wrapping_add(packet - 1) / packet * packet;
        let first = rounded(origin[2].min(0).wrapping_neg() as u32);
        let end = if small(self.has_packets) == 1 { inside(2, rounded(width)) / packet * packet } else { 0 };
        let (bottom, stride) = (inside(1, len[1]), [small(self.stride[0]), small(self.stride[1])]);
        share(thread, small(self.count), |item| {
            let (rest, cell) = self.cells[1].div_rem_narrow(item as usize);
            let (slice, row) = if O::Rank::N >= 3 { self.cells[0].div_rem_narrow(rest) } else { (0, rest) };
            let (mut row, mut column) = (row as u32, (cell as u32).wrapping_mul(packet));
            while ((slice as u32) < len[0]) & (row < len[1]) & (column < end) {
                let place = |group: usize| {
                    let after = |k: usize| stride[k].wrapping_mul(group as u32);
                    [row.wrapping_add(after(0)), column.wrapping_add(after(1))]
                };
                let target = |group: usize| {
                    let [row, column] = place(group);
                    to.down(slice, row as usize).along(column as usize, Self::PACKET)
                };
                let mut last = 0;
                // SAFETY: each packet lies within the array and within the tile, and is this thread's alone.
                match locate(0, slice as u32).and_then(|d| Ok([d, locate(1, row)?])) {
                    _ if column < first && stride[1] == 0 => break,
                    _ if column < first => {}
                    Ok([d, i]) => unsafe {
                        let is_own_row = i == origin[1].wrapping_add(row as isize) as usize;
                        repeat!(Self::GROUPS, |group| {
                            let [row, column] = place(group);
                            last = if is_own_row & (row < bottom) & (column < end) { group } else { last };
                        });
                        let start = tile.index([d, i, origin[2].wrapping_add(column as isize) as usize]);
                        let rank = O::Rank::N;
                        let step = Rank::from_fn(|k| if k + 2 >= rank { stride[k + 2 - rank] as usize } else { 0 });
                        let cursor = Cursor::<_, Block<Loads<O, false>>>::grouped(start, step, last, index_bits);
                        let values = self.source.lanes(cursor);
                        repeat!(Self::GROUPS, |group| if group <= last {
                            let packet = Lanes::from_fn(|lane| values((group * Self::PACKET) | lane));
                            target(group).put_packet::<_, Block<Loads<O, true>>>(&packet);
                        });
                    },
                    Err(fill) => unsafe {
                        target(0).put_packet::<_, Block<Loads<O, true>>>(&Lanes::from_fn(|_| fill));
                    },
                }
                [row, column] = place(last.wrapping_add(1));
            }
        });

        // The rest of each row.
        let (first, end) = if first < end { (first.max(skew).min(width), end.max(skew)) } else { (skew, skew) };
        let (left, right) = (first.wrapping_sub(skew), width.saturating_sub(end));
        let ends = left.wrapping_add(right);
        share(thread, ends.wrapping_mul(len[1]).wrapping_mul(len[0]), |item| {
            let (rest, at) = (item / ends.max(1), item % ends.max(1));
            let (slice, row) = if O::Rank::N >= 3 { (rest / len[1].max(1), rest % len[1].max(1)) } else { (0, rest) };
            let column = at.wrapping_add(if at < left { skew } else { end.wrapping_sub(left) });
            let place = (|| Ok([locate(0, slice)?, locate(1, row)?, locate(2, column)?]))();
            // SAFETY: the index is within the array, and the place is within the tile and this thread's alone.
            unsafe {
                let item = place.map_or_else(|fill| fill, |at| self.source.get_within(tile.index(at), index_bits));
                to.down(slice as usize, row as usize).put(column as usize, item);
            }
        });
        (skew, len[1])
    }
}
