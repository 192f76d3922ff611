//! Loading a cursor's lanes from strided memory.

use core::cell::Cell;

use super::Strided;
use super::narrow::{AsMemory, keeps_words, load_unaligned};
use crate::engine::marker::{fence, issue_loads};
use crate::engine::packet::{copy_parts, copy_words, word_bytes};
use crate::engine::prefetch::{CACHE_LINE, prefetch_lines};
use crate::engine::{
    Access, Cursor, Fusion, HOST_RUN, HOST_RUN_ELEMENT_BYTES, Lanes, Mode, OnePacket, fixed,
    reading,
};
use crate::{Element, Rank};

impl<T: Element, R: Rank> Strided<T, R> {
    /// The function from a lane to its element.
    ///
    /// # Safety
    /// As for `Op::lanes`, the memory is readable, and it has this [`alignment`](Self::alignment).
    #[inline(always)]
    pub(crate) unsafe fn lanes<Q: Rank, M: Mode>(
        &self,
        cursor: Cursor<Q, M>,
        alignment: usize,
    ) -> impl Fn(usize) -> T + use<T, R, Q, M> {
        #[repr(align(256))]
        struct Zeros([u8; HOST_RUN * HOST_RUN_ELEMENT_BYTES]);
        static ZEROS: Zeros = Zeros([0; _]);

        // SAFETY: promised by the caller, who asks only for lanes of `M`. Zero is a valid element.
        unsafe {
            let (mut loaded, mut run, mut late) = (Lanes::<T, M>::uninit(), None, None);
            if const { matches!(M::ACCESS, Access::Host) } {
                // A constant row still reads a run of something, so that one loop with no branch
                // serves any mix of packed and constant rows.
                let (first, is_constant) = (
                    self.lane_addresses(self.layout.origin[0], cursor)(0, 0).cast_const(),
                    self.last_stride() == 0,
                );
                let row = if is_constant { ZEROS.0.as_ptr() } else { first };
                // A line of narrow elements is so much work that the next loads start late.
                if const { size_of::<T>() < 4 } {
                    prefetch_lines(first.wrapping_add(8 * CACHE_LINE), M::LANES * size_of::<T>());
                }
                run = Some((row.cast::<T>(), is_constant, Self::read(first.cast())));
            } else if const { Self::loads_late::<Q, M>() } {
                late = Some((
                    *self,
                    [const { Cell::new(false) }; 32],
                    Cell::new(Lanes::<T, M>::uninit()),
                ));
            } else if const { matches!(M::ACCESS, Access::Words) && keeps_words::<T, M>() } {
                loaded = self.load_as_words(cursor, alignment);
            } else if const { M::IS_TAILORED } {
                Self::tailored_loader()(self, cursor, alignment, 0, &mut loaded);
                if const { M::ISSUES_LOADS } {
                    issue_loads();
                }
            } else if const { M::GUESSES_WORDS } {
                let low_bits = const { word_bytes(M::PACKET * size_of::<T>()) - 1 };
                loaded = self.guessed(low_bits).load(cursor);
            } else {
                loaded = self.load(cursor);
            }
            #[inline(always)]
            move |lane| {
                if const { matches!(M::ACCESS, Access::Host) } {
                    let (row, is_constant, first) = run.unwrap_unchecked();
                    core::hint::select_unpredictable(
                        is_constant,
                        first,
                        Self::read(row.wrapping_add(lane)),
                    )
                } else if const { Self::loads_late::<Q, M>() } {
                    let ((view, held, lanes), group) =
                        (late.as_ref().unwrap_unchecked(), lane / M::PACKET);
                    let load = |group: usize| {
                        if group < M::GROUPS && !held[group].replace(true) {
                            let (first, lanes) =
                                (group.wrapping_mul(M::PACKET), &mut *lanes.as_ptr());
                            Self::tailored_loader()(view, cursor, alignment, first, lanes);
                        }
                    };
                    load(group);
                    if lane % M::PACKET == 0 {
                        load(group.wrapping_add(1));
                    }
                    (*lanes.as_ptr()).get(lane)
                } else {
                    loaded.get(lane)
                }
            }
        }
    }

    /// Whether each packet is loaded only one ahead of its use. A row's team has no registers to spare, and a
    /// view that lacks the outer axes comes from the cache.
    const fn loads_late<Q: Rank, M: Mode>() -> bool {
        M::IS_TAILORED && matches!(M::FUSION, Fusion::Rows) && R::N < Q::N
    }

    /// [`load_tailored`](Self::load_tailored), of a packet if loads are late, and otherwise of all lanes.
    #[inline(always)]
    fn tailored_loader<Q: Rank, M: Mode>()
    -> unsafe fn(&Self, Cursor<Q, M>, usize, usize, &mut Lanes<T, M>) {
        const {
            match Self::loads_late::<Q, M>() {
                true => Self::load_tailored::<Q, M, OnePacket<M>>,
                false => Self::load_tailored::<Q, M, M>,
            }
        }
    }

    /// Loads as many lanes as `N` has, from `first` on, with no test of the layout that tailoring does not decide.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes), and those are whole packets of `M`.
    #[inline(always)]
    unsafe fn load_tailored<Q: Rank, M: Mode, N: Mode>(
        &self,
        cursor: Cursor<Q, M>,
        alignment: usize,
        first: usize,
        lanes: &mut Lanes<T, M>,
    ) {
        let alignment = fixed(alignment);
        let view = self.with_packed_rows(alignment != 0);
        let address = view.lane_addresses(reading(self.layout.origin[0], self.key), cursor);
        // SAFETY: every lane lies within the view. Each row starts on a word if they are used, and so
        // then does each packet.
        unsafe {
            if const { matches!(M::ACCESS, Access::Words) }
                && alignment >= const { word_bytes(M::PACKET * size_of::<T>()) }
            {
                // Without the fences, these loads are merged with the narrow ones below.
                fence();
                N::each(|k| {
                    if k % M::PACKET == 0 {
                        copy_words::<T, M, false>(address(first | k, 0), lanes.slot(first | k));
                    }
                });
                fence();
            } else {
                N::each(|k| {
                    let element = address(first | k, view.last_stride()).cast::<T>();
                    lanes.slot(first | k).write(element.read());
                });
            }
        }
    }

    /// [`load_tailored`](Self::load_tailored) of narrow elements. If its two ways met as elements, each word would be
    /// taken apart first, even to be stored whole.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes), and each packet is whole words.
    #[inline(always)]
    unsafe fn load_as_words<Q: Rank, M: Mode>(
        &self,
        cursor: Cursor<Q, M>,
        alignment: usize,
    ) -> Lanes<T, M> {
        let alignment = fixed(alignment);
        let view = self.with_packed_rows(alignment != 0);
        let address = view.lane_addresses(reading(self.layout.origin[0], self.key), cursor);
        let (mut words, mut lanes) = (AsMemory(Lanes::<T, M>::uninit()), Lanes::<T, M>::uninit());
        // SAFETY: as there. The packets of `words` are as aligned as those of memory.
        unsafe {
            if alignment >= const { word_bytes(M::PACKET * size_of::<T>()) } {
                fence();
                crate::repeat!(M::GROUPS, |group| {
                    let first = group.wrapping_mul(M::PACKET);
                    copy_parts::<T, M, false, false>(address(first, 0), words.0.slot(first));
                });
                fence();
            } else if const { T::PLAIN } && alignment != 0 && self.has_margins(cursor) {
                fence();
                crate::repeat!(M::GROUPS, |group| {
                    let first = group.wrapping_mul(M::PACKET);
                    load_unaligned::<T, M>(address(first, 0), words.0.slot(first).cast());
                });
                fence();
            } else {
                let mut elements =
                    Lanes::<T, M>::from_fn(|k| address(k, view.last_stride()).cast::<T>().read());
                crate::repeat!(M::GROUPS, |group| {
                    let first = group.wrapping_mul(M::PACKET);
                    copy_words::<T, M, true>(words.0.slot(first).cast(), elements.slot(first));
                });
            }
            if const { M::GROUPS > 2 } {
                issue_loads();
            }
            crate::repeat!(M::GROUPS, |group| {
                let first = group.wrapping_mul(M::PACKET);
                copy_words::<T, M, false>(words.0.slot(first).cast(), lanes.slot(first));
            });
        }
        lanes
    }

    /// Whether the rows go on for four elements before and after each of a cursor's packets.
    #[inline(always)]
    fn has_margins<Q: Rank, M: Mode>(&self, cursor: Cursor<Q, M>) -> bool {
        let (last, width) = (Q::N.wrapping_sub(1), self.layout.shape.on(R::N.wrapping_sub(1)));
        let column = |lane: usize| {
            cursor
                .start
                .on(last)
                .wrapping_add(cursor.steps(lane).wrapping_mul(cursor.step.on(last)))
        };
        (column(0) >= 4) & (column(M::LANES - 1).wrapping_add(M::PACKET + 4) <= width)
    }

    /// Loads a cursor's lanes into a GPU's registers.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes).
    #[inline(always)]
    unsafe fn load<Q: Rank, M: Mode>(&self, cursor: Cursor<Q, M>) -> Lanes<T, M> {
        let origin = reading(self.layout.origin[0], self.key);
        let (address, stride) = (self.lane_addresses(origin, cursor), self.last_stride());
        // SAFETY: every lane lies within the view, whose elements are aligned for `T`.
        let read = |lane, stride| unsafe { address(lane, stride).cast::<T>().read() };
        if const { matches!(M::ACCESS, Access::Words) } {
            let low_bits = const { word_bytes(M::PACKET * size_of::<T>()) - 1 };
            let starts = address(0, 0).addr() | address(M::PACKET % M::LANES, 0).addr();
            if (M::PACKET == 1 || stride == size_of::<T>()) && starts & low_bits == 0 {
                let mut lanes = Lanes::<T, M>::uninit();
                // Without the fences, these loads are merged with the narrow ones below.
                fence();
                for first in (0..M::GROUPS).map(|group| group.wrapping_mul(M::PACKET)) {
                    // SAFETY: the packet is contiguous. It is aligned because the first two are,
                    // and packets are evenly spaced.
                    unsafe { copy_words::<T, M, false>(address(first, 0), lanes.slot(first)) };
                }
                fence();
                return lanes;
            }
        }
        Lanes::from_fn(|lane| read(lane, stride))
    }
}
