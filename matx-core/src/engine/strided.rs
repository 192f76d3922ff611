//! Strided memory, with no lifetime: what views and destinations are made of.

use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::Range;

use super::marker::{fence, issue_loads};
use super::packet::{copy_words, store_triples, word_bytes};
use super::prefetch::{CACHE_LINE, prefetch};
use super::{Access, Binder, Cursor, Fusion, Home, Lanes, Mode, NARROW, RowTeam, Sink, fault};
use super::{HOST_RUN, HOST_RUN_ELEMENT_BYTES, fixed, global, here, on_gpu, reading, speculate};
use crate::element::Element;
use crate::error::Result;
use crate::rank::Rank;
use crate::views::Layout;

/// Elements of type `T`, at the byte addresses that a layout gives.
///
/// It is only a description. Whoever reads or writes through it vouches for the memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided<T, R: Rank> {
    /// From an index to an address.
    pub layout: Layout<[usize; 1], R>,
    /// Whose memory that is.
    pub home: Home,
    /// What the device knows it by, if a run that writes it fails. For 0 it keeps no record.
    /// It follows `home`, as [`reading`] needs.
    pub key: usize,
    element: PhantomData<T>,
}

impl<T: Element, R: Rank> Strided<T, R> {
    /// Describes memory that has no key.
    pub fn new(layout: Layout<[usize; 1], R>, home: Home) -> Self {
        Strided { layout, home, key: 0, element: PhantomData }
    }

    /// The same memory under a key.
    #[must_use]
    pub fn with_key(self, key: usize) -> Self {
        Strided { key, ..self }
    }

    /// Other elements of the same memory.
    pub fn with_layout<U: Element, Q: Rank>(self, layout: Layout<[usize; 1], Q>) -> Strided<U, Q> {
        Strided::new(layout, self.home).with_key(self.key)
    }

    /// Whether the elements follow each other in row-major order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_packed(size_of::<T>())
    }

    /// The shape, guessed to be small. Panics if this code runs away from the memory.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn shape_here(&self) -> R {
        let shape = R::from_fn(|k| speculate(self.layout.shape[k], !NARROW, 0));
        if self.home != here() {
            fault::wrong_side(self.home);
        }
        shape
    }

    /// The same, guessing that rows are packed, and that the first is aligned to these low bits.
    #[inline(always)]
    fn guessed(&self, low_bits: usize) -> Self {
        let mut guessed = *self;
        guessed.layout.origin = [speculate(self.layout.origin[0], low_bits, 0)];
        guessed.layout.strides = R::each(|k| match self.layout.strides[k] {
            [stride] if k + 1 == R::N => [speculate(stride, !0, size_of::<T>())],
            stride => stride,
        });
        guessed
    }

    /// The function from an index to its element, guessing that rows are packed and aligned.
    #[inline(always)]
    pub(crate) fn locator(&self) -> impl Fn(R) -> *const T + use<T, R> {
        let low_bits = const { word_bytes(size_of::<T>()) - 1 };
        let Layout { origin: [origin], strides, .. } = self.guessed(low_bits).layout;
        let origin = global(reading(origin, self.key));
        let strides = R::from_fn(|k| match strides[k] {
            [stride] if k + 1 == R::N => stride,
            [stride] => speculate(stride, !NARROW | low_bits, 0),
        });
        #[inline(always)]
        move |index| {
            let mut element = origin;
            for k in 0..R::N {
                element = element.wrapping_add(index[k].wrapping_mul(strides[k]));
            }
            element.cast_const().cast()
        }
    }

    /// Reads an element as one word if it has the size of one, which a CPU's vectoriser handles better
    /// than its bytes.
    ///
    /// # Safety
    /// The element is readable.
    #[inline(always)]
    pub(crate) unsafe fn read(element: *const T) -> T {
        // SAFETY: a plain element is just its bytes.
        unsafe {
            if const { T::PLAIN && size_of::<T>() == 4 && align_of::<T>() < 4 } {
                return core::mem::transmute_copy(&element.cast::<u32>().read_unaligned());
            }
            if const { T::PLAIN && size_of::<T>() == 2 && align_of::<T>() < 2 } {
                return core::mem::transmute_copy(&element.cast::<u16>().read_unaligned());
            }
            element.read()
        }
    }

    /// [`read`](Self::read), for an element that shares no load with its neighbours.
    ///
    /// # Safety
    /// The element is readable.
    #[inline(always)]
    pub(crate) unsafe fn gather(element: *const T) -> T {
        // SAFETY: both parts lie within the element, which is just its bytes, and the half is aligned.
        unsafe {
            if const { T::PLAIN && size_of::<T>() == 3 } && on_gpu() {
                // A GPU has no unaligned loads, but of three bytes, two always make an aligned half.
                let (bytes, odd) = (element.cast::<u8>(), element.addr() & 1);
                let half = bytes.wrapping_add(odd).cast::<u16>().read();
                let byte = bytes.wrapping_add(2 ^ odd << 1).read();
                let order = if odd == 1 { 0x3104 } else { 0x3410 };
                let word =
                    crate::marker!(pure "nvvm.prmt", half.into(), b = byte.into(), s = order);
                return core::mem::transmute_copy(&(word as u32));
            }
            Self::read(element)
        }
    }

    /// The bytes from the origin to an index of a shape that this is bound to.
    #[inline(always)]
    fn offset<Q: Rank>(&self, index: Q) -> usize {
        let mut offset = 0usize;
        for k in 0..R::N {
            let position = index[Q::N.wrapping_sub(R::N).wrapping_add(k)];
            offset = offset.wrapping_add(position.wrapping_mul(self.layout.strides[k][0]));
        }
        offset
    }

    #[inline(always)]
    fn last_stride(&self) -> usize {
        if R::N == 0 { 0 } else { self.layout.strides[R::N.wrapping_sub(1)][0] }
    }

    /// The function from a lane and a stride along the last axis to the lane's address, for memory
    /// that starts at `origin`.
    #[inline(always)]
    fn lane_addresses<Q: Rank, M: Mode>(
        &self,
        origin: usize,
        cursor: Cursor<Q, M>,
    ) -> impl Fn(usize, usize) -> *mut u8 + use<T, R, Q, M> {
        let first = global(origin).wrapping_add(self.offset(cursor.start));
        let step = self.offset(cursor.step);
        #[inline(always)]
        move |lane, stride| {
            let packet = first.wrapping_add(cursor.steps(lane).wrapping_mul(step));
            packet.wrapping_add((lane % M::PACKET).wrapping_mul(stride))
        }
    }

    /// Binds memory that is at this home, or that is still to be found.
    pub(crate) fn bind_at<Q: Rank>(
        &mut self,
        home: Option<Home>,
        binder: &mut Binder<Q>,
    ) -> Result<()> {
        let mut strides = R::from_fn(|k| self.layout.strides[k][0]);
        binder.view(home, self.layout.shape.as_ref(), strides.as_mut())?;
        self.layout.strides = R::each(|k| [strides[k]]);
        binder.has_packed_rows &= [0, size_of::<T>()].contains(&self.last_stride());
        Ok(())
    }

    /// 0, or if its rows are packed, the widest word that they all start on, in bytes.
    pub(crate) fn alignment(&self) -> usize {
        let outer = &self.layout.strides.as_ref()[..R::N.saturating_sub(1)];
        let starts = outer.iter().fold(self.layout.origin[0], |bits, [stride]| bits | stride);
        if self.last_stride() == size_of::<T>() { word_bytes(starts) } else { 0 }
    }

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
                    for line in 0..M::LANES * size_of::<T>() / CACHE_LINE {
                        prefetch(first.wrapping_add((8 + line) * CACHE_LINE));
                    }
                }
                run = Some((row.cast::<T>(), is_constant, Self::read(first.cast())));
            } else if const { Self::loads_late::<Q, M>() } {
                late = Some((*self, Cell::new(0), Cell::new(Lanes::<T, M>::uninit())));
            } else if const { M::IS_TAILORED } {
                self.load_tailored(cursor, alignment, 0..M::GROUPS, &mut loaded);
                if const { M::GROUPS > 4 } {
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
                    let due = held.get()..M::GROUPS.min(group.wrapping_add(2));
                    if !due.is_empty() {
                        held.set(due.end);
                        view.load_tailored(cursor, alignment, due, &mut *lanes.as_ptr());
                    }
                    (*lanes.as_ptr()).get(lane)
                } else {
                    loaded.get(lane)
                }
            }
        }
    }

    /// The same, with a constant for the last stride if it `is_packed`.
    #[inline(always)]
    fn with_packed_rows(mut self, is_packed: bool) -> Self {
        let strides = self.layout.strides;
        self.layout.strides =
            R::each(|k| if k + 1 == R::N && is_packed { [size_of::<T>()] } else { strides[k] });
        self
    }

    /// Whether each packet is loaded only one ahead of its use. A row's team has no registers to spare, and a
    /// view that lacks the outer axes comes from the cache.
    const fn loads_late<Q: Rank, M: Mode>() -> bool {
        M::IS_TAILORED && matches!(M::FUSION, Fusion::Rows) && R::N < Q::N
    }

    /// Loads some groups of lanes, with no test of the layout that tailoring does not decide.
    ///
    /// # Safety
    /// As for [`lanes`](Self::lanes).
    #[inline(always)]
    unsafe fn load_tailored<Q: Rank, M: Mode>(
        &self,
        cursor: Cursor<Q, M>,
        alignment: usize,
        groups: Range<usize>,
        lanes: &mut Lanes<T, M>,
    ) {
        let alignment = fixed(alignment);
        let view = self.with_packed_rows(alignment != 0);
        let address = view.lane_addresses(reading(self.layout.origin[0], self.key), cursor);
        let is_chosen = |lane: usize| groups.contains(&(lane / M::PACKET));
        // SAFETY: every lane lies within the view. Each row starts on a word if they are used, and so
        // then does each packet.
        unsafe {
            if const { matches!(M::ACCESS, Access::Words) }
                && alignment >= const { word_bytes(M::PACKET * size_of::<T>()) }
            {
                // Without the fences, these loads are merged with the narrow ones below.
                fence();
                M::each(|lane| {
                    if lane % M::PACKET == 0 && is_chosen(lane) {
                        copy_words::<T, M, false>(address(lane, 0), lanes.slot(lane));
                    }
                });
                fence();
            } else {
                M::each(|lane| {
                    if is_chosen(lane) {
                        lanes
                            .slot(lane)
                            .write(address(lane, view.last_stride()).cast::<T>().read());
                    }
                });
            }
        }
    }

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
            } else {
                for lane in (0..M::PACKET).map(|k| first | k) {
                    address(lane, stride).cast::<T>().write(values.get(lane));
                }
            }
        }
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

// SAFETY: `store` writes the lanes' own elements and nothing else.
unsafe impl<T: Element, R: Rank> Sink for Strided<T, R> {
    type Item = T;
    type Rank = R;
    const PACKET: usize = super::packet_len(size_of::<T>());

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
            for line in 0..bytes / CACHE_LINE {
                prefetch(first.wrapping_add(3 * bytes + line * CACHE_LINE));
            }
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
