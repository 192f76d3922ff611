//! Elements that are kept word by word, so that neighbours lie side by side whatever their type.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::repeat;
use crate::engine::{Lanes, Mode, copy_words};

/// The bytes of the words that a `P` is cut into.
pub const fn unit_bytes<P>() -> usize {
    if align_of::<P>() < 8 { align_of::<P>() } else { 8 }
}

/// Runs `$body` with `$unit` as the type of those words. They may be padding.
macro_rules! by_unit {
    ($unit:ident => $body:expr) => {
        by_unit!($unit => $body; 1 u8 2 u16 4 u32 8 u64)
    };
    ($unit:ident => $body:expr; $($bytes:literal $word:ty)*) => {$(
        if const { unit_bytes::<P>() == $bytes } {
            type $unit = MaybeUninit<$word>;
            $body
        }
    )*};
}

/// A place among slices of rows of `P`, or of something made of several `P`. Each word of an element is in a
/// plane of its own. Rows start on 16 bytes.
///
/// It is only a description. Whoever reads or writes through it vouches for the memory.
pub struct Planes<P> {
    start: *mut u8,
    /// The bytes from one plane, slice and row to the next.
    pitches: [usize; 3],
    /// Whether every distance fits 32 bits. Known at compile time.
    is_narrow: bool,
    /// If rows are reused in turn: this one's number, and how many there are. `start` is in the first.
    ring: Option<[usize; 2]>,
    part: PhantomData<P>,
}

impl<P> Clone for Planes<P> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Planes<P> {}

impl<P: Copy> Planes<P> {
    const UNIT: usize = unit_bytes::<P>();

    /// The first place of some memory.
    #[inline(always)]
    pub fn new(start: *mut u8, pitches: [usize; 3], is_narrow: bool) -> Self {
        Planes { start, pitches, is_narrow, ring: None, part: PhantomData }
    }

    /// The place in row `first` of memory that has `rows` of them, the first of which follows the last.
    #[inline(always)]
    #[must_use]
    pub fn in_ring(self, first: usize, rows: usize) -> Self {
        Planes { ring: Some([first, rows]), ..self }
    }

    /// The masks change nothing, but let a GPU's compiler join neighbouring loads.
    #[inline(always)]
    fn moved(self, count: usize, bytes: usize, alignment: usize) -> Self {
        let offset = match self.is_narrow {
            true => ((count as u32).wrapping_mul(bytes as u32) & !(alignment as u32 - 1)) as usize,
            false => count.wrapping_mul(bytes) & !(alignment - 1),
        };
        Planes { start: self.start.wrapping_add(offset), ..self }
    }

    /// The same place for a later one of the `P` that make an element.
    #[inline(always)]
    #[must_use]
    pub fn part(self, part: usize) -> Self {
        self.moved(part.wrapping_mul(size_of::<P>() / Self::UNIT), self.pitches[0], 16)
    }

    /// The place so many slices and rows on. In a ring, that is less than one turn, and ends the ring.
    #[inline(always)]
    #[must_use]
    pub fn down(self, slices: usize, rows: usize) -> Self {
        let row = match self.ring {
            Some([first, len]) => {
                let row = first.wrapping_add(rows);
                if row < len { row } else { row.wrapping_sub(len) }
            }
            None => rows,
        };
        Planes { ring: None, ..self }.moved(slices, self.pitches[1], 16).moved(
            row,
            self.pitches[2],
            16,
        )
    }

    /// The place so many columns on, a multiple of the power of two `multiple`.
    #[inline(always)]
    #[must_use]
    pub fn along(self, columns: usize, multiple: usize) -> Self {
        self.moved(columns, Self::UNIT, (multiple * Self::UNIT).min(16))
    }

    #[inline(always)]
    fn word<W>(self, plane: usize, column: usize) -> *mut W {
        self.moved(plane, self.pitches[0], 16).start.cast::<W>().wrapping_add(column)
    }

    /// The element so many columns on. With `by_words`, small words are cut from those of 32 bits, which
    /// neighbours share.
    ///
    /// # Safety
    /// A `T` is there, and this is no ring. With `by_words`, this is on a multiple of four columns, and all
    /// four around the element are readable.
    #[inline(always)]
    pub unsafe fn get<T: Copy>(self, column: usize, by_words: bool) -> T {
        let mut element = MaybeUninit::<T>::uninit();
        // SAFETY: each word lies within the element, and the caller promises the rest.
        unsafe {
            if const { size_of::<T>() == Self::UNIT && Self::UNIT >= 4 } {
                return self.word::<T>(0, column).read();
            }
            by_unit!(Unit => repeat!(size_of::<T>() / unit_bytes::<P>(), |plane| {
                let word = if const { Self::UNIT < 4 } && by_words {
                    let byte = column.wrapping_mul(Self::UNIT);
                    let whole = self.word::<u32>(plane, byte / 4).read();
                    MaybeUninit::new(whole.wrapping_shr(byte as u32 % 4 * 8) as _)
                } else {
                    self.word::<Unit>(plane, column).read()
                };
                element.as_mut_ptr().cast::<Unit>().wrapping_add(plane).write_unaligned(word);
            }));
            element.assume_init()
        }
    }

    /// Writes the element so many columns on.
    ///
    /// # Safety
    /// There is room for a `T`, which nothing else uses, and this is no ring.
    #[inline(always)]
    pub unsafe fn put<T: Copy>(self, column: usize, element: T) {
        // SAFETY: each word lies within the element, and the caller promises the rest.
        unsafe {
            if const { size_of::<T>() == Self::UNIT } {
                return self.word::<T>(0, column).write(element);
            }
            by_unit!(Unit => repeat!(size_of::<T>() / unit_bytes::<P>(), |plane| {
                let word = (&raw const element).cast::<Unit>().wrapping_add(plane).read_unaligned();
                self.word::<Unit>(plane, column).write(word);
            }));
        }
    }

    /// Writes a GPU's packet, in the widest words that it fills.
    ///
    /// # Safety
    /// As for [`put`](Self::put) of each. `M` has one group, and this is on a multiple of its length.
    #[inline(always)]
    pub unsafe fn put_packet<T: Copy, M: Mode>(self, packet: &Lanes<T, M>) {
        // SAFETY: each word lies within its element, and the caller promises the rest.
        unsafe {
            by_unit!(Unit => repeat!(size_of::<T>() / unit_bytes::<P>(), |plane| {
                let mut words = Lanes::<Unit, M>::from_fn(|lane| {
                    packet.at(lane).cast::<Unit>().wrapping_add(plane).read_unaligned()
                });
                copy_words::<Unit, M, true>(self.word(plane, 0), words.slot(0));
            }));
        }
    }
}
