//! Which packets and elements of a tile each thread loads.

use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{Cursor, Lanes, Strided, reading};
use matx_core::windows::{Window, with_last};
use matx_core::{Op, Rank, repeat};

use super::load::{Load, Loads};
use super::tiles::{Region, Tile};
use crate::intrinsics::Thread;
use crate::tailored::{Block, share, small};

/// The loading of one tile.
pub(super) struct Loading<'a, O: Op, W: Window> {
    pub load: &'a Load<O>,
    pub tile: &'a Tile<O::Rank>,
    pub to: &'a Region,
    /// Where it starts in the array.
    pub origin: [isize; 3],
    /// The slices and the rows that are read.
    pub len: [u32; 3],
    pub index_bits: usize,
    pub window: PhantomData<W>,
}

impl<O: Op, W: Window> Loading<'_, O, W> {
    /// Whether windows reach along an axis.
    #[inline(always)]
    pub fn spans(axis: usize) -> bool {
        axis + W::FORM.axes >= 3
    }

    /// [`Edges::locate`] of a place in the tile, which with `INNER` is within the array.
    #[inline(always)]
    fn locate<const INNER: bool>(&self, axis: usize, at: u32) -> Result<usize, O::Item> {
        let position = self.origin[axis].wrapping_add(at as isize);
        if !INNER && Self::spans(axis) {
            self.load.edges.locate(axis, position)
        } else {
            Ok(position as usize)
        }
    }

    /// Loads some columns of each row.
    ///
    /// # Safety
    /// The whole block calls this. Those are whole packets of the array, whose end comes after `bottom` rows.
    #[inline(always)]
    pub unsafe fn packets<const INNER: bool>(
        &self,
        thread: impl Thread,
        columns: Range<u32>,
        bottom: u32,
    ) {
        let (load, packet) = (self.load, Load::<O>::PACKET);
        let stride = [small(load.stride[0]), small(load.stride[1])];
        share(thread, small(load.count), |item| {
            let (rest, cell) = load.cells[1].div_rem_narrow(item as usize);
            let (slice, row) =
                if O::Rank::N >= 3 { load.cells[0].div_rem_narrow(rest) } else { (0, rest) };
            let (mut row, mut column) = (row as u32, (cell as u32).wrapping_mul(packet as u32));
            // A row of the border is loaded by itself, so a thread may take several turns.
            while INNER
                || ((slice as u32) < self.len[0]) & (row < self.len[1]) & (column < columns.end)
            {
                let place = |group: usize| {
                    let after = |k: usize| stride[k].wrapping_mul(group as u32);
                    [row.wrapping_add(after(0)), column.wrapping_add(after(1))]
                };
                let (at, mut last) = ([slice as u32, row, column], 0);
                match self
                    .locate::<INNER>(0, slice as u32)
                    .and_then(|d| Ok([d, self.locate::<INNER>(1, row)?]))
                {
                    _ if column < columns.start && stride[1] == 0 => break,
                    _ if column < columns.start => {}
                    Ok([d, i]) => {
                        let is_own_row = i == self.origin[1].wrapping_add(row as isize) as usize;
                        let room = if stride[1] == 0 {
                            bottom.wrapping_sub(row)
                        } else {
                            columns.end.wrapping_sub(column)
                        };
                        let apart = stride[0] | stride[1];
                        let has = |group: usize| {
                            group == 0 || is_own_row & (apart.wrapping_mul(group as u32) < room)
                        };
                        repeat!(Load::<O>::GROUPS, |group| last =
                            if has(group) { group } else { last });
                        let start = self.tile.index([
                            d,
                            i,
                            self.origin[2].wrapping_add(column as isize) as usize,
                        ]);
                        // SAFETY: each packet lies within the array and within the tile, and is this thread's alone.
                        unsafe { self.group(thread, (start, at), stride, (has, last)) };
                    }
                    // SAFETY: the packet is within the tile, and is this thread's alone.
                    Err(fill) => unsafe { self.put(thread, at, &Lanes::from_fn(|_| fill)) },
                }
                if INNER {
                    break;
                }
                [row, column] = place(last.wrapping_add(1));
            }
        });
    }

    /// # Safety
    /// The packet is within the tile, and is this thread's alone.
    #[inline(always)]
    unsafe fn put(
        &self,
        thread: impl Thread,
        [slice, row, column]: [u32; 3],
        packet: &Lanes<O::Item, Block<Loads<O, true>>>,
    ) {
        let row = self.to.at::<W::In>(thread).down(slice as usize, row as usize);
        // SAFETY: promised by the caller.
        unsafe { row.along(column as usize, Load::<O>::PACKET).put_packet(packet) }
    }

    /// Loads packets that are so many rows and columns apart, from `start` in the array to a place in the tile.
    /// `has` says whether there is each, up to the `last`.
    ///
    /// # Safety
    /// As for [`put`](Self::put) of each, and they are within the array.
    #[inline(always)]
    unsafe fn group(
        &self,
        thread: impl Thread,
        (start, [slice, row, column]): (O::Rank, [u32; 3]),
        [down, along]: [u32; 2],
        (has, last): (impl Fn(usize) -> bool, usize),
    ) {
        let (load, step) = (self.load, with_last(Rank::ZERO, [0, down as usize, along as usize]));
        let after = |first: u32, apart: u32, group: usize| {
            first.wrapping_add(apart.wrapping_mul(group as u32))
        };
        if const { Load::<O>::may_copy::<W>() }
            && let Some(Strided { mut layout, key, .. }) = load.source.memory()
            && small(load.is_copied) == 1
        {
            layout.strides[O::Rank::N - 1] = [size_of::<O::Item>()];
            let ([from], [next]) = (layout.locate(start), layout.locate(step));
            let (mut from, apart) = (reading(from, key), next.wrapping_sub(layout.origin[0]));
            let offset = |slice, row, column| {
                after(self.to.offset(slice, row), column, size_of::<O::Item>())
            };
            let (to, below) =
                (offset(slice, row, column), offset(0, down, along).wrapping_sub(offset(0, 0, 0)));
            repeat!(Load::<O>::GROUPS, |group| {
                if has(group) {
                    // SAFETY: both are aligned, and the caller promises the rest.
                    unsafe { thread.start_copy(after(to, below, group), from) };
                }
                from = from.wrapping_add(apart);
            });
            return;
        }
        let cursor =
            Cursor::<_, Block<Loads<O, false>>>::grouped(start, step, last, self.index_bits);
        // SAFETY: promised by the caller.
        unsafe {
            let values = load.source.lanes(cursor);
            repeat!(Load::<O>::GROUPS, |group| if has(group) {
                let packet = Lanes::from_fn(|lane| values((group * Load::<O>::PACKET) | lane));
                self.put(
                    thread,
                    [slice, after(row, down, group), after(column, along, group)],
                    &packet,
                );
            });
        }
    }

    /// Loads the two ends of each row, one element at a time.
    ///
    /// # Safety
    /// The whole block calls this, and those columns are within the tile.
    #[inline(always)]
    pub unsafe fn elements(&self, thread: impl Thread, left: Range<u32>, right: Range<u32>) {
        let (before, [depth, height, _]) = (left.end.wrapping_sub(left.start), self.len);
        let ends = before.wrapping_add(right.end.saturating_sub(right.start));
        share(thread, ends.wrapping_mul(height).wrapping_mul(depth), |item| {
            let (rest, at) = (item / ends.max(1), item % ends.max(1));
            let (slice, row) = if O::Rank::N >= 3 {
                (rest / height.max(1), rest % height.max(1))
            } else {
                (0, rest)
            };
            let column = at.wrapping_add(if at < before {
                left.start
            } else {
                right.start.wrapping_sub(before)
            });
            let locate = |axis, at| self.locate::<false>(axis, at);
            let place = locate(0, slice).and_then(|d| Ok([d, locate(1, row)?, locate(2, column)?]));
            // SAFETY: the index is within the array, and the place is within the tile and this thread's alone.
            unsafe {
                let item = place.map_or_else(
                    |fill| fill,
                    |at| self.load.source.get_within(self.tile.index(at), self.index_bits),
                );
                self.to
                    .at::<W::In>(thread)
                    .down(slice as usize, row as usize)
                    .put(column as usize, item);
            }
        });
    }
}
