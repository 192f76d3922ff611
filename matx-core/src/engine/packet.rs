//! Moving packets in the widest words that their size allows.

use core::mem::MaybeUninit;

use super::{Access, Mode};

/// The bytes in the widest load or store.
const WIDEST: usize = 16;

/// The largest word that divides `bytes`.
pub(crate) const fn word_bytes(bytes: usize) -> usize {
    1 << (bytes | WIDEST).trailing_zeros()
}

/// The fewest elements of this size that fill a whole number of the widest words.
pub const fn packet_len(element_bytes: usize) -> usize {
    WIDEST / word_bytes(element_bytes)
}

/// Gives the value of each lane. A closure does, but nodes with operands use structs, since
/// closures that hold closures soon nest deeper than rustc will follow.
pub trait ByLane {
    /// The type of the values.
    type Item;

    /// The value of one lane.
    fn at(&self, lane: usize) -> Self::Item;
}

impl<T, F: Fn(usize) -> T> ByLane for F {
    type Item = T;

    #[inline(always)]
    fn at(&self, lane: usize) -> T {
        self(lane)
    }
}

/// One value for each lane of mode `M`.
pub struct Lanes<T: Copy, M: Mode>(MaybeUninit<M::Array<T>>);

impl<T: Copy, M: Mode> Lanes<T, M> {
    #[inline(always)]
    pub(crate) fn uninit() -> Self {
        Lanes(MaybeUninit::uninit())
    }

    /// Fills every lane.
    #[inline(always)]
    pub fn from_fn(f: impl FnMut(usize) -> T) -> Self {
        let mut lanes = Self::uninit();
        lanes.fill(f);
        lanes
    }

    /// Holds every lane's value.
    #[inline(always)]
    pub(crate) fn of(values: impl ByLane<Item = T>) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| values.at(lane),
        )
    }

    /// Fills every lane in place, which saves the CPU a copy.
    #[inline(always)]
    pub(crate) fn fill(&mut self, mut f: impl FnMut(usize) -> T) {
        M::each(
            #[inline(always)]
            // SAFETY: `Mode` promises room for each lane that it visits.
            |lane| unsafe {
                let (value, slot) = (f(lane), self.slot(lane));
                // A CPU's vectoriser stores whole words well, and interleaved bytes badly.
                if const {
                    matches!(M::ACCESS, Access::Host) && size_of::<T>() == 4 && align_of::<T>() < 4
                } {
                    slot.cast::<Part>().write_unaligned(core::mem::transmute_copy(&value));
                } else {
                    slot.write(value);
                }
            },
        );
    }

    /// Replaces each lane's value by `f` of the lane and that value.
    #[inline(always)]
    pub(crate) fn update(&mut self, mut f: impl FnMut(usize, T) -> T) {
        M::each(
            #[inline(always)]
            // SAFETY: `Mode` promises room for each lane that it visits, and all are filled.
            |lane| unsafe { self.slot(lane).write(f(lane, self.get(lane))) },
        );
    }

    /// For each lane, the value of the even lane of its pair, and that of the odd one.
    #[inline(always)]
    pub(crate) fn paired(&self) -> [Self; 2] {
        assert!(M::LANES.is_multiple_of(2));
        // SAFETY: the lanes make whole pairs.
        unsafe {
            [Self::from_fn(|lane| self.get(lane & !1)), Self::from_fn(|lane| self.get(lane | 1))]
        }
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, lane: usize) -> *mut T {
        self.0.as_mut_ptr().cast::<T>().wrapping_add(lane)
    }

    #[inline(always)]
    pub(crate) fn at(&self, lane: usize) -> *const T {
        self.0.as_ptr().cast::<T>().wrapping_add(lane)
    }

    /// Writes the values to memory.
    ///
    /// # Safety
    /// That has room for them, and nothing else uses it.
    #[inline(always)]
    pub unsafe fn copy_to(&self, to: *mut T) {
        // SAFETY: promised by the caller.
        unsafe {
            self.at(0).cast::<u8>().copy_to_nonoverlapping(to.cast(), M::LANES * size_of::<T>())
        }
    }

    /// The value of a lane.
    ///
    /// # Safety
    /// `lane` is below `M::LANES`.
    #[inline(always)]
    pub unsafe fn get(&self, lane: usize) -> T {
        // SAFETY: whatever hands out `Lanes` has filled them all.
        unsafe { self.at(lane).read() }
    }
}

/// Stores a run of 3-byte values on the CPU, whose vectoriser would take them one by one. They are
/// computed as words, and then closed up.
///
/// # Safety
/// `T` has 3 bytes, and `to` has room for every lane.
#[inline(always)]
pub(crate) unsafe fn store_triples<T, M: Mode>(to: *mut T, value: impl Fn(usize) -> T) {
    let mut words = Lanes::<Part, M>::uninit();
    words.fill(
        #[inline(always)]
        |lane| {
            let mut word = Part::zeroed();
            // SAFETY: the value fits a word.
            unsafe { word.as_mut_ptr().cast::<T>().write(value(lane)) };
            word
        },
    );
    // SAFETY: promised by the caller.
    unsafe { M::close_up(words.at(0).cast(), to.cast()) };
}

// Words are moved as 32-bit parts of an aligned struct. The GPU's code generator joins those into
// one instruction, whereas it would move an array of bytes one byte at a time. The parts may be
// uninitialised, since an element may have padding.
type Part = MaybeUninit<u32>;

#[repr(C, align(16))]
struct Quad(Part, Part, Part, Part);

#[repr(C, align(8))]
struct Pair(Part, Part);

#[repr(C)]
struct One<T>(MaybeUninit<T>);

/// Whether parts can straddle elements of type `T`. The optimiser keeps lanes in registers only if
/// no two accesses partly overlap, so such parts go through single bytes.
const fn straddles<T>() -> bool {
    size_of::<T>() > 2 && !size_of::<T>().is_multiple_of(4)
}

/// # Safety
/// Both are valid for a `P`, which has at most 4 bytes.
#[inline(always)]
unsafe fn copy_bytes<P>(from: *const P, to: *mut P) {
    let (from, to) = (from.cast::<MaybeUninit<u8>>(), to.cast::<MaybeUninit<u8>>());
    for k in 0..size_of::<P>() {
        // SAFETY: `k` is within a `P`.
        unsafe { *to.wrapping_add(k) = *from.wrapping_add(k) };
    }
}

/// # Safety
/// `from` is readable.
#[inline(always)]
unsafe fn read_part<T, P>(from: *const MaybeUninit<P>) -> MaybeUninit<P> {
    let mut part = MaybeUninit::uninit();
    // SAFETY: promised by the caller.
    unsafe {
        if const { straddles::<T>() } {
            copy_bytes(from, &raw mut part)
        } else {
            part = from.read_unaligned()
        }
    }
    part
}

/// # Safety
/// `to` is writable.
#[inline(always)]
unsafe fn write_part<T, P>(to: *mut MaybeUninit<P>, part: MaybeUninit<P>) {
    // SAFETY: promised by the caller.
    unsafe {
        if const { straddles::<T>() } {
            copy_bytes(&raw const part, to)
        } else {
            to.write_unaligned(part)
        }
    }
}

/// Copies a packet of `M::PACKET` elements between aligned memory and lanes.
///
/// # Safety
/// Both pointers are valid for the packet, and `memory` is aligned to its [`word_bytes`].
#[inline(always)]
pub(crate) unsafe fn copy_words<T, M: Mode, const STORE: bool>(memory: *mut u8, lanes: *mut T) {
    // SAFETY: promised by the caller.
    unsafe { copy_parts::<T, M, STORE, true>(memory, lanes) }
}

/// The same, for lanes that are used as `ELEMENTS` or only as words.
///
/// # Safety
/// As there.
#[inline(always)]
pub(crate) unsafe fn copy_parts<T, M: Mode, const STORE: bool, const ELEMENTS: bool>(
    memory: *mut u8,
    lanes: *mut T,
) {
    macro_rules! copy {
        ($word:ty: $($part:tt)*) => {{
            let mut k = 0;
            while k < const { M::PACKET * size_of::<T>() / size_of::<$word>() } {
                let word = memory.cast::<$word>().wrapping_add(k);
                let lane = lanes.cast::<$word>().wrapping_add(k);
                // SAFETY: both lie within the packet, and `word` is aligned, as the caller promises.
                unsafe {$(
                    if STORE {
                        (*word).$part = read_part::<T, _>(&raw const (*lane).$part);
                    } else if ELEMENTS {
                        write_part::<T, _>(&raw mut (*lane).$part, (*word).$part);
                    } else {
                        (*lane).$part = (*word).$part;
                    }
                )*}
                k = k.wrapping_add(1);
            }
        }};
    }
    match const { word_bytes(M::PACKET * size_of::<T>()) } {
        16 => copy!(Quad: 0 1 2 3),
        8 => copy!(Pair: 0 1),
        4 => copy!(One<u32>: 0),
        2 => copy!(One<u16>: 0),
        _ => copy!(One<u8>: 0),
    }
}

/// `value`, with each of its 32-bit words replaced by `f` of that word and its number.
#[inline(always)]
pub fn map_words<T: Copy>(value: T, mut f: impl FnMut(u32, usize) -> u32) -> MaybeUninit<T> {
    /// A `T`, with room for a whole number of words.
    #[repr(C)]
    union Words<T: Copy> {
        value: MaybeUninit<T>,
        word: u32,
    }
    let mut words = Words { value: MaybeUninit::new(value) };
    // SAFETY: each word lies within the union, and kernels are built on x86-64 or Arm.
    unsafe {
        for k in 0..const { size_of::<T>().div_ceil(4) } {
            let word = (&raw mut words).cast::<Part>().wrapping_add(k);
            *word = MaybeUninit::new(f(super::frozen(*word), k));
        }
        words.value
    }
}
