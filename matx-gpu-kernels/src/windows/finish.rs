//! The last step of a window: each thread computes a small block of results, and stores it.

use core::marker::PhantomData;

use matx_core::Rank;
use matx_core::engine::{Cursor, Mode, Single, Sink};
use matx_core::windows::{Job, Planes, Taps, Window, last_three, unit_bytes, with_last};

use super::tiles::Tile;
use crate::intrinsics::Thread;
use crate::tailored::{Block, Lengths, small};

/// The window `W` over elements of type `T`, and where its results go.
#[derive(Clone, Copy)]
pub(super) struct Finish<T, W, D> {
    pub window: W,
    pub sink: D,
    /// 1 if the sink takes packets as aligned words.
    takes_words: usize,
    /// 1 if a thread's packets are all in one row, as there are too few rows to stack them.
    is_flat: usize,
    input: PhantomData<fn(T)>,
}

impl<T: Copy, W: Window, D: Sink> Lengths for Finish<T, W, D> {
    const PACKET: usize = Self::PACKET;
    const GROUPS: usize = Self::GROUPS;
}

impl<T: Copy, W: Window, D: Sink> Finish<T, W, D> {
    pub const PARTS: usize = Job::<T, (), W>::PARTS;
    /// Whether neighbours share their loads. If not, a warp's lanes should be one bank apart.
    const IS_UNROLLED: bool = W::FORM.is_unrolled() || W::FORM.is_separable || W::FORM.slides;
    pub const PACKET: usize = match unit_bytes::<W::Tap>() {
        _ if Self::IS_UNROLLED && size_of::<W::Tap>() <= 16 => 4,
        1 if W::FORM.is_total => 4,
        2 if W::FORM.is_total => 2,
        _ => 1,
    };
    pub const GROUPS: usize = {
        let mut groups = W::FORM.groups;
        while groups > 1
            && groups * Self::PACKET * size_of::<D::Item>()
                > if Self::PARTS > 1 && W::FORM.groups > 4 { 64 } else { 128 }
        {
            groups /= 2;
        }
        groups
    };

    pub fn new(window: W, sink: D) -> Self {
        let takes_words = sink.takes_words(sink.shape(), Self::PACKET, 0).into();
        let is_flat =
            usize::from(W::FORM.axes == 1 && last_three(sink.shape())[1] < 4 * Self::GROUPS);
        Finish { window, sink, takes_words, is_flat, input: PhantomData }
    }

    /// The results of one thread.
    pub fn smallest_tile(&self) -> [usize; 3] {
        match self.is_flat {
            0 => [1, Self::GROUPS, Self::PACKET],
            _ => [1, 1, Self::GROUPS * Self::PACKET],
        }
    }

    /// Computes a tile's results from `planes`, in which the first window starts at the column `skew`.
    ///
    /// # Safety
    /// The whole block calls this. The planes hold the tile's windows, and start on a packet. With `IS_SHARED`,
    /// they have slack.
    #[inline(always)]
    pub unsafe fn run<const IS_SHARED: bool>(
        &self,
        thread: impl Thread,
        tile: &Tile<D::Rank>,
        planes: Planes<W::Tap>,
        skew: u32,
        weights: *const W::Weight,
    ) {
        let (packet, groups) = (Self::PACKET as u32, Self::GROUPS as u32);
        let is_flat = W::FORM.axes == 1 && (D::Rank::N == 1 || small(self.is_flat) == 1);
        // The rows and the columns from each of a thread's packets to the next.
        let stride =
            if is_flat { [0, 1u32.wrapping_shl(tile.size_log2[2]) / groups] } else { [1, 0] };
        let cell = if is_flat { [1, packet * groups] } else { [groups, packet] };
        let len = if is_flat { [tile.len[0], tile.len[1], u32::MAX] } else { tile.len };
        Tile { len, ..*tile }.each(thread, cell, |[slice, row, column]| {
            let column = if is_flat { column / groups } else { column } / packet * packet;
            let place = |group: u32, within: u32| {
                let (down, along) = (stride[0].wrapping_mul(group), stride[1].wrapping_mul(group));
                [slice, row.wrapping_add(down), column.wrapping_add(along).wrapping_add(within)]
            };
            let is_inside =
                |[_, row, column]: [u32; 3]| (row < tile.len[1]) & (column < tile.len[2]);
            let index = |at: [u32; 3]| {
                tile.index(Rank::from_fn(|k| tile.first[k].wrapping_add(at[k] as usize)))
            };
            // Tiles start on even rows and columns, unless a thread has just one.
            let is_odd = |at: [u32; 3], cell: [u32; 2]| {
                <[usize; 2]>::each(|k| {
                    cell[k] == 1 && (tile.first[k + 1] as u32).wrapping_add(at[k + 1]) % 2 == 1
                })
            };
            let window_at = |[slice, row, column]: [u32; 3], multiple: usize| {
                planes
                    .down(slice as usize, (row as usize).wrapping_mul(W::FORM.step))
                    .along(column as usize, multiple)
            };
            let taps = Taps {
                skew: skew as usize,
                has_slack: IS_SHARED,
                ..Taps::new(planes, [W::FORM.step, 1], [false; 2])
            };
            if is_inside(place(groups - 1, packet - 1)) {
                let at = place(0, 0);
                let taps = Taps::<_, Block<Self>> {
                    planes: window_at(at, Self::PACKET),
                    abreast: is_flat.then_some(stride[1] as usize),
                    by_words: Self::IS_UNROLLED
                        && Self::PACKET == 4
                        && (IS_SHARED || W::FORM.is_separable),
                    is_odd: is_odd(at, cell),
                    ..taps
                };
                let step = with_last(Rank::ZERO, [0, stride[0] as usize, stride[1] as usize]);
                // SAFETY: the results are within the tile, and are this thread's alone.
                return unsafe {
                    let results = Job::<T, D::Item, W>::results(&self.window, taps, weights);
                    match small(self.takes_words) {
                        1 => self.store::<Block<Self>>(index(at), step, results),
                        _ => self.store::<Block<Self, false>>(index(at), step, results),
                    }
                };
            }
            // A window that does not exist might make a closure panic, so the edge goes one result at a time.
            let mut lane = 0;
            while lane < groups * packet && Self::GROUPS * Self::PACKET > 1 {
                let at = place(lane / packet, lane % packet);
                if is_inside(at) {
                    let taps = Taps {
                        skew: taps.skew,
                        ..Taps::new(window_at(at, 1), [1; 2], is_odd(at, [1; 2]))
                    };
                    // SAFETY: as above.
                    unsafe {
                        let result =
                            Job::<T, D::Item, W>::results::<Single>(&self.window, taps, weights);
                        self.store::<Single>(index(at), Rank::ZERO, result);
                    }
                }
                lane = lane.wrapping_add(1);
            }
        });
    }

    /// # Safety
    /// As for [`Sink::store`].
    #[inline(always)]
    unsafe fn store<M: Mode<Team = matx_core::engine::Alone>>(
        &self,
        start: D::Rank,
        step: D::Rank,
        results: impl Fn(usize) -> D::Item,
    ) {
        // SAFETY: promised by the caller.
        unsafe {
            self.sink
                .store(Cursor::<_, M>::grouped(start, step, M::GROUPS - 1, usize::MAX), results)
        }
    }
}
