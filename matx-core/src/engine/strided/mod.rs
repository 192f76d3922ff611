//! Strided memory, with no lifetime: what views and destinations are made of.

mod load;
mod narrow;
mod store;

use core::marker::PhantomData;

use super::packet::word_bytes;
use super::{Binder, Cursor, Home, Mode, NARROW, fault, global, here, on_gpu, reading, speculate};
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

    /// Where an element is. A kernel that uses that fails if the tensor has.
    #[inline(always)]
    pub fn element(&self, index: R) -> *mut T {
        global(reading(self.layout.origin[0], self.key)).wrapping_add(self.offset(index)).cast()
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

    /// The same, with a constant for the last stride if it `is_packed`.
    #[inline(always)]
    fn with_packed_rows(mut self, is_packed: bool) -> Self {
        let strides = self.layout.strides;
        self.layout.strides =
            R::each(|k| if k + 1 == R::N && is_packed { [size_of::<T>()] } else { strides[k] });
        self
    }
}

impl<T, R: Rank> Strided<T, R> {
    #[inline(always)]
    fn last_stride(&self) -> usize {
        if R::N == 0 { 0 } else { self.layout.strides[R::N.wrapping_sub(1)][0] }
    }

    /// 0, or if its rows are packed, the widest word that they all start on, in bytes.
    pub fn alignment(&self) -> usize {
        self.alignment_over(R::N.saturating_sub(1))
    }

    /// The same, of the rows that only so many outer axes reach.
    pub(crate) fn alignment_over(&self, axes: usize) -> usize {
        let outer = &self.layout.strides.as_ref()[..axes];
        let starts = outer.iter().fold(self.layout.origin[0], |bits, [stride]| bits | stride);
        if self.last_stride() == size_of::<T>() { word_bytes(starts) } else { 0 }
    }
}
