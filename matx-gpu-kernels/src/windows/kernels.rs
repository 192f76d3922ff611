//! The steps of each kernel, in order.

use core::fmt;

use matx_core::engine::{Divisor, Sink, global};
use matx_core::windows::{Planes, Window, unit_bytes};
use matx_core::{Op, Rank};

use super::across;
use super::finish::Finish;
use super::load::Load;
use super::tiles::{Room, Tile, Tiles};
use crate::intrinsics::Thread;
use crate::tailored::{share, shared, small};
use crate::{BLOCK_THREADS, Kernel};

/// Puts the weights of a window's first `columns`, and then those of its first `rows`, at `to`, for use after the
/// next barrier.
///
/// # Safety
/// There is room for them.
#[inline(always)]
unsafe fn weigh<W: Window>(
    thread: impl Thread,
    window: &W,
    [rows, columns]: [u32; 2],
    to: *mut W::Weight,
) {
    if const { size_of::<W::Weight>() > 0 } {
        share(thread, columns.wrapping_add(rows), |k| {
            let weight = window.weight(k < columns, k.checked_sub(columns).unwrap_or(k) as usize);
            // SAFETY: promised by the caller.
            unsafe { to.wrapping_add(k as usize).write(weight) };
        });
    }
}

/// What the last step reads, for a whole array.
#[derive(Clone, Copy, Default)]
pub(super) struct Temporary {
    /// Or 0, if there is none.
    pub address: usize,
    pub pitches: [usize; 3],
    /// The slices of each array of a batch.
    pub depth: usize,
}

impl Temporary {
    #[inline(always)]
    fn at<P: Copy, R: Rank>(&self, tile: &Tile<R>, [slice, row, column]: [usize; 3]) -> Planes<P> {
        let slice = tile.batch.wrapping_mul(self.depth).wrapping_add(slice);
        Planes::new(global(self.address), self.pitches, false).down(slice, row).along(column, 1)
    }
}

/// The kernel that evaluates the input.
pub(super) struct Tiled<O: Op, W, D: Sink> {
    pub load: Load<O>,
    pub tiles: Tiles<O::Rank>,
    pub room: Room,
    /// Those of the room.
    pub rows: Divisor,
    pub finish: Finish<O::Item, W, D>,
    /// 1 if the last step is left to [`Direct`].
    pub spills: usize,
    pub temporary: Temporary,
}

/// Whether a window of `T` is so little work that only memory matters. Then it is quickest to load through
/// registers, of which it needs few.
pub(super) const fn is_light<T, W: Window>() -> bool {
    let is_word = size_of::<T>() == 4 && unit_bytes::<W::In>() == 4;
    is_word && W::FORM.is_unrolled() && W::FORM.axes < 3 && W::FORM.groups == 4
}

/// Whether some run may find no tile for a window of `T`.
pub(super) const fn may_spill<T, W: Window>() -> bool {
    match W::FORM.size {
        Some([d, h, w]) => (d * 2 - 1) * (h * 2 + 2) * (w * 2 + 64) * size_of::<T>() > 32 << 10,
        None => true,
    }
}

impl<O: Op<Item: Send + Sync>, W: Window, D: Sink<Rank = O::Rank>> Kernel for Tiled<O, W, D> {
    fn shared_bytes(&self) -> usize {
        self.room.bytes
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.spills == 1 { "gathering" } else { "window" };
        write!(f, "{what} kernel of {}, in tiles of {:?}", W::NAME, self.tiles.size())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        if const { is_light::<O::Item, W>() } {
            thread.leave_room_for(5);
        }
        let (tile, window) = (self.tiles.locate(thread), &self.finish.window);
        let (raw, mid) = (self.room.raw.at::<W::In>(thread), self.room.mid.at::<W::Tap>(thread));
        let ([_, height, width], columns) = (window.size(), shared(thread).cast::<W::Weight>());
        let rows = columns.wrapping_add(small(width) as usize);
        let spills = const { may_spill::<O::Item, W>() } && small(self.spills) == 1;
        // SAFETY: the room has a place for each step's results, and a barrier comes before each step that
        // reads those of other threads.
        unsafe {
            let (skew, rows_loaded) = self.load.run::<W>(thread, &tile, &self.room.raw);
            weigh(thread, window, [if spills { 0 } else { small(height) }, small(width)], columns);
            thread.finish_copies();
            // A thread that has panicked has left its elements unwritten.
            if thread.sync_threads_count() < BLOCK_THREADS {
                return;
            }
            let (planes, skew) = if const { W::FORM.is_separable } {
                let from = (raw, skew, columns.cast_const());
                across::run::<O::Item, W, _>(
                    thread,
                    window,
                    &tile,
                    (&self.rows, rows_loaded),
                    from,
                    mid,
                );
                thread.sync_threads();
                (mid, 0)
            } else {
                (self.room.raw.at(thread), skew)
            };
            if spills {
                return self.spill(thread, &tile, planes.along(skew as usize, 1));
            }
            self.finish.run::<true>(thread, &tile, planes, skew, rows);
        }
    }
}

impl<O: Op, W: Window, D: Sink> Tiled<O, W, D> {
    /// Copies a tile to the temporary.
    ///
    /// # Safety
    /// `from` holds it.
    #[inline(always)]
    unsafe fn spill(&self, thread: impl Thread, tile: &Tile<O::Rank>, from: Planes<W::Tap>) {
        let to = self.temporary.at::<W::Tap, _>(tile, tile.first);
        tile.each(thread, [1, 1], |[slice, row, column]| {
            let (slice, row, column) = (slice as usize, row as usize, column as usize);
            let mut part = 0;
            while part < Finish::<O::Item, W, D>::PARTS {
                // SAFETY: the place is within the tile, which is this block's alone.
                unsafe {
                    let tap: W::Tap = from.part(part).down(slice, row).get(column, false);
                    to.part(part).down(slice, row).put(column, tap);
                }
                part = part.wrapping_add(1);
            }
        });
    }
}

/// The kernel that reads the temporary.
pub(super) struct Direct<T, W, D: Sink> {
    pub tiles: Tiles<D::Rank>,
    pub finish: Finish<T, W, D>,
    pub temporary: Temporary,
}

impl<T: Copy, W: Window, D: Sink> Kernel for Direct<T, W, D> {
    fn shared_bytes(&self) -> usize {
        size_of::<W::Weight>() * self.finish.window.size()[1]
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "window kernel of {}, from the temporary", W::NAME)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let (tile, weights) = (self.tiles.locate(thread), shared(thread).cast::<W::Weight>());
        let [slice, row, column] = tile.first;
        let planes = self.temporary.at(&tile, [slice, row.wrapping_mul(W::FORM.step), 0]);
        // SAFETY: the temporary holds the windows of every result.
        unsafe {
            weigh(thread, &self.finish.window, [small(self.finish.window.size()[1]), 0], weights);
            thread.sync_threads();
            let planes = planes.along(column, Finish::<T, W, D>::PACKET);
            self.finish.run::<false>(thread, &tile, planes, 0, weights);
        }
    }
}
