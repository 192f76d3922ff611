//! Evaluating a tile of the input, with its border, into shared memory.

use core::marker::PhantomData;

use matx_core::engine::{Divisor, NARROW, Reads, Source, speculate};
use matx_core::windows::{Edges, Window, unit_bytes};
use matx_core::{Op, Rank};

use super::kernels::is_light;
use super::loading::Loading;
use super::tiles::{Need, Region, Tile};
use crate::intrinsics::Thread;
use crate::tailored::{Lengths, small};

pub(super) struct Load<O: Op> {
    pub source: Source<O, O::Rank>,
    pub edges: Edges<O::Item>,
    /// From a tile's first window to the first place that it loads.
    before: [usize; 3],
    size: [usize; 3],
    step: [usize; 3],
    skew: usize,
    /// The threads' first packets: how many there are down and across, and in all.
    pub cells: [Divisor; 2],
    pub count: usize,
    /// The rows and the columns from each of a thread's packets to the next. One is 0.
    pub stride: [usize; 2],
    /// 0 if the input can only be evaluated one element at a time.
    has_packets: usize,
    /// 1 if it is memory whose packets are aligned words.
    pub is_copied: usize,
    /// Along each axis, the first tile that needs nothing outside the array, and how many there are.
    inner: [[u32; 2]; 3],
    /// The slices, rows and columns of the input of such a tile.
    loaded: [usize; 3],
    /// [`NARROW`] if every index fits it, and otherwise all bits.
    index_bits: usize,
}

/// What a thread loads at once, or with `ONE` a packet of that.
pub(super) struct Loads<O, const ONE: bool>(PhantomData<O>);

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
            if loaded > item {
                loaded
            } else {
                item
            }
        }
    };
    pub const PACKET: usize = {
        let mut packet = if O::HINTS.computed || O::HINTS.packet < 4 { 4 } else { O::HINTS.packet };
        while packet > 4 && packet * Self::HELD_BYTES > BYTES_IN_FLIGHT {
            packet /= 2;
        }
        packet
    };
    pub const GROUPS: usize = match BYTES_IN_FLIGHT / (Self::PACKET * Self::HELD_BYTES) {
        0 => 1,
        _ if O::HINTS.computed => 1,
        groups if groups * Self::PACKET > 32 => 32 / Self::PACKET,
        groups => groups,
    };

    /// The columns that are loaded before the first window, so that packets are aligned. If the window's size
    /// is a constant, so is this.
    #[inline(always)]
    pub fn skew<W: Window>(anchor: usize) -> usize {
        W::FORM.size.map_or(anchor, |size| size[2] / 2).wrapping_neg() % Self::grain::<W>()
    }

    /// The columns that a tile's rows are rounded to. A copy fetches a sector of 32 bytes once for each eight
    /// threads that touch it.
    pub const fn grain<W: Window>() -> usize {
        if Self::may_copy::<W>() && size_of::<O::Item>() >= 4 {
            2 * Self::PACKET
        } else {
            Self::PACKET
        }
    }

    /// Whether a packet of a view would be one word of one plane, and so could go straight to shared memory.
    pub const fn may_copy<W: Window>() -> bool {
        let bytes = size_of::<O::Item>();
        bytes == unit_bytes::<W::In>() && Self::PACKET * bytes == 16 && !is_light::<O::Item, W>()
    }

    pub fn new(
        (source, reads): (Source<O, O::Rank>, Reads),
        edges: Edges<O::Item>,
        anchor: [usize; 3],
        need: &Need,
        tile: [usize; 3],
    ) -> Self {
        let ([depth, height, width], before) =
            (need.loaded(tile), anchor.with(2, anchor[2] + need.skew));
        let (packets, groups) = (width / Self::PACKET, Self::GROUPS);
        let (cells, stride) = match height >= groups {
            true => ([height.div_ceil(groups), packets], [height.div_ceil(groups), 0]),
            false => {
                ([height, packets.div_ceil(groups)], [0, packets.div_ceil(groups) * Self::PACKET])
            }
        };
        let is_placed = reads.indexed || reads.paired || O::HINTS.has_index || O::HINTS.computed;
        let is_narrow = source.shape.as_ref().iter().all(|&len| len <= NARROW);
        let is_aligned = source.memory().is_some_and(|memory| memory.alignment() == 16);
        let has_packets = !is_placed || before[2] % Self::PACKET == 0;
        let inner = <[usize; 3]>::each(|k| {
            let (advance, len) = (tile[k] * need.step[k], [depth, height, width][k]);
            let end =
                (edges.lens[k] + before[k]).checked_sub(len).map_or(0, |room| room / advance + 1);
            let first = before[k].div_ceil(advance);
            [first, if has_packets { end.saturating_sub(first) } else { 0 }]
                .map(|count| count as u32)
        });
        Load {
            is_copied: usize::from(is_aligned && before[2] % Self::PACKET == 0),
            inner,
            loaded: [depth, height, width],
            source,
            edges,
            before,
            size: need.size,
            step: need.step,
            skew: need.skew,
            cells: cells.map(Divisor::new),
            count: depth * cells[0] * cells[1],
            stride,
            has_packets: has_packets.into(),
            index_bits: if is_narrow { NARROW } else { usize::MAX },
        }
    }

    /// Starts to load all that a tile's results read, which takes `finish_copies` to end. Gives the column at which the first window starts, and the rows.
    ///
    /// # Safety
    /// The whole block calls this, and `to` has room for a whole tile.
    #[inline(always)]
    pub unsafe fn run<W: Window>(
        &self,
        thread: impl Thread,
        tile: &Tile<O::Rank>,
        to: &Region,
    ) -> (u32, u32) {
        let skew = if const { W::FORM.size.is_some() } {
            Self::skew::<W>(0) as u32
        } else {
            small(self.skew)
        };
        let step =
            <[usize; 3]>::each(
                |k| if k == 0 || W::FORM.step == 1 { 1 } else { small(self.step[k]) },
            );
        let origin = <[usize; 3]>::each(|k| {
            let before = if Loading::<O, W>::spans(k) { small(self.before[k]) } else { 0 };
            tile.first[k].wrapping_mul(step[k] as usize).wrapping_sub(before as usize) as isize
        });
        let index_bits = match const { O::HINTS.computed || O::HINTS.has_index } {
            true => speculate(self.index_bits, !0, NARROW),
            false => usize::MAX,
        };
        let is_inner = |k: usize| {
            k + O::Rank::N < 3 || tile.number[k].wrapping_sub(self.inner[k][0]) < self.inner[k][1]
        };
        // SAFETY: promised by the caller. Only whole packets of the array are loaded as such.
        unsafe {
            // Unless the input is little work, what this saves is not worth a second copy of its code.
            if const { O::HINTS.is_cheap() } && is_inner(0) & is_inner(1) & is_inner(2) {
                let len = <[usize; 3]>::each(|k| small(self.loaded[k]));
                let loading = Loading::<O, W> {
                    load: self,
                    tile,
                    to,
                    origin,
                    len,
                    index_bits,
                    window: PhantomData,
                };
                loading.packets::<true>(thread, 0..len[2], len[1]);
                return (skew, len[1]);
            }
            let len = <[usize; 3]>::each(|k| {
                let size = if Loading::<O, W>::spans(k) { small(self.size[k]) } else { 1 };
                tile.len[k].wrapping_sub(1).wrapping_mul(step[k]).wrapping_add(size)
            });
            // How many of the tile's first places lie before the array's end.
            let inside = |k: usize, most: u32| {
                (self.edges.lens[k] as isize).wrapping_sub(origin[k]).min(most as isize).max(0)
                    as u32
            };
            let (packet, width) = (Self::PACKET as u32, skew.wrapping_add(len[2]));
            let rounded = |columns: u32| columns.wrapping_add(packet - 1) / packet * packet;
            let first = rounded(origin[2].min(0).wrapping_neg() as u32);
            let end = if small(self.has_packets) == 1 {
                inside(2, rounded(width)) / packet * packet
            } else {
                0
            };
            let loading = Loading::<O, W> {
                load: self,
                tile,
                to,
                origin,
                len,
                index_bits,
                window: PhantomData,
            };
            loading.packets::<false>(thread, first..end, inside(1, len[1]));
            let (first, end) = if first < end {
                (first.max(skew).min(width), end.max(skew))
            } else {
                (skew, skew)
            };
            loading.elements(thread, skew..first, end..width);
            (skew, len[1])
        }
    }
}
