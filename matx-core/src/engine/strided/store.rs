//! Strided memory as a destination.

use super::Strided;
use super::narrow::{keeps_words, store_unaligned};
use crate::engine::packet::{copy_words, store_triples, word_bytes};
use crate::engine::prefetch::prefetch_lines;
use crate::engine::{Access, Binder, Cursor, Lanes, Mode, RowTeam, Sink, packet_len};
use crate::error::Result;
use crate::views::Layout;
use crate::{Element, Rank};

impl<T: Element, R: Rank> Strided<T, R> {
    /// Stores the packet that starts with the lane `first`.
    ///
    /// # Safety
    /// As for [`Sink::store`], and the packet's lanes are filled.
    #[inline(always)]
    unsafe fn store_packet<M: Mode>(
        address: impl Fn(usize, usize) -> *mut u8,
        stride: usize,
        first: usize,
        values: &mut Lanes<T, M>,
    ) {
        // SAFETY: promised by the caller, who has checked `takes_words` if they are used.
        unsafe {
            if const { matches!(M::ACCESS, Access::Words) } {
                copy_words::<T, M, true>(address(first, 0), values.slot(first));
            } else if const { keeps_words::<T, M>() && T::PLAIN } && stride == size_of::<T>() {
                store_unaligned::<T, M>(address(first, 0), values.slot(first));
            } else {
                for lane in (0..M::PACKET).map(|k| first | k) {
                    address(lane, stride).cast::<T>().write(values.get(lane));
                }
            }
        }
    }
}

// SAFETY: `store` writes the lanes' own elements and nothing else.
unsafe impl<T: Element, R: Rank> Sink for Strided<T, R> {
    type Item = T;
    type Rank = R;
    const PACKET: usize = packet_len(size_of::<T>());

    fn bind(&mut self, binder: &mut Binder<R>) -> Result<()> {
        let (own, shape) = (self.layout.shape, binder.shape);
        crate::ensure!(own == shape, "destinations of shapes {shape:?} and {own:?} differ");
        // A launch must not take the destination for something that it reads.
        self.key = 0;
        self.bind_at(Some(self.home), binder)
    }

    fn shape(&self) -> R {
        self.layout.shape
    }

    fn each_part(&self, visit: &mut impl FnMut(usize, &Layout<[usize; 1], R>, usize)) {
        visit(self.key, &self.layout, size_of::<T>());
    }

    fn takes_words(&self, shape: R, packet: usize, head: usize) -> bool {
        let first = self.layout.origin[0].wrapping_add(head * size_of::<T>());
        let row_starts = (0..R::N.saturating_sub(1))
            .filter(|&k| shape[k] > 1)
            .fold(first, |bits, k| bits | self.layout.strides[k][0]);
        self.last_stride() == size_of::<T>()
            && row_starts.is_multiple_of(word_bytes(packet * size_of::<T>()))
    }

    #[inline(always)]
    unsafe fn store<M: Mode>(&self, mut cursor: Cursor<R, M>, value: impl Fn(usize) -> T) {
        let mut sink = *self;
        if const { M::IS_TAILORED } {
            // Groups that do not count are skipped, so those that do are at constant distances.
            cursor.last_group = usize::MAX;
            if const { matches!(M::ACCESS, Access::Words) } {
                sink = self.with_packed_rows(true);
            }
        }
        let (address, stride) =
            (sink.lane_addresses(self.layout.origin[0], cursor), self.last_stride());
        if const { matches!(M::ACCESS, Access::Host) } {
            let (first, bytes) = (address(0, 0), M::LANES * size_of::<T>());
            // A store that misses the cache holds up all later ones, those to the stack too.
            prefetch_lines(first.wrapping_add(3 * bytes), bytes);
            // SAFETY: the row is packed, since a destination's is never constant.
            return unsafe {
                if const { size_of::<T>() == 3 } {
                    store_triples::<T, M>(first.cast(), value);
                } else {
                    let mut values = Lanes::<T, M>::uninit();
                    values.fill(value);
                    values.at(0).copy_to_nonoverlapping(first.cast(), M::LANES);
                }
            };
        }
        if const { M::IS_TAILORED && matches!(M::ACCESS, Access::Words) } {
            // Each packet goes as soon as it is ready, which frees its registers. Narrow stores stay
            // together, as those to one sector then merge.
            let mut values = Lanes::<T, M>::uninit();
            // SAFETY: as below.
            return M::each(|lane| unsafe {
                let first = lane / M::PACKET * M::PACKET;
                if !cursor.team.has_group(lane / M::PACKET) {
                    return;
                }
                values.slot(lane).write(value(lane));
                if lane + 1 - first == M::PACKET && cursor.team.counts(lane / M::PACKET) {
                    Self::store_packet(&address, stride, first, &mut values);
                }
            });
        }
        let mut values = Lanes::<T, M>::from_fn(value);
        M::each(|lane| {
            if lane % M::PACKET == 0 && cursor.team.counts(lane / M::PACKET) {
                // SAFETY: promised by the caller.
                unsafe { Self::store_packet(&address, stride, lane, &mut values) };
            }
        });
    }
}
