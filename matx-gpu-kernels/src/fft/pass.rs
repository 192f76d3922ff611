//! The passes of Stockham's transform, by a team of threads that trade their points through shared memory.
//!
//! In a pass of radix `R` over `n` points, butterfly `j` takes the points `j + r n / R`. After the passes so far,
//! which make up transforms of `span` points, it gives the points `j / span * span * R + j % span + r * span`.
//! So the first pass takes neighbouring points in neighbouring threads, and the last gives them so.
//!
//! A tailored kernel has a copy of each slot of each pass, in which all is a constant but the thread's own number.

use core::mem::MaybeUninit;
use core::num::{NonZero, Wrapping};

use matx_core::fft::{Position, Precision, Turns, product};
use matx_core::{Complex, repeat};

use super::butterflies::{Points, SLOTS};
use crate::grid::element;
use crate::intrinsics::{afresh, unroll};

/// A number that cannot overflow, or that is not used if it has.
pub(super) type Small = Wrapping<u32>;

pub(super) const ZERO: Small = Wrapping(0);
pub(super) const ONE: Small = Wrapping(1);

/// A word of the parameter, to which the kernel is tailored.
#[inline(always)]
pub(super) fn small(word: usize) -> Small {
    Wrapping(crate::tailored::small(word))
}

/// The quotient and the remainder by a divisor that is not 0.
#[inline(always)]
pub(super) fn div_rem(n: Small, divisor: Small) -> (Small, Small) {
    // SAFETY: every divisor here is a length, a radix or a number of threads.
    let quotient = Wrapping(n.0 / unsafe { NonZero::new_unchecked(divisor.0) });
    (quotient, n - quotient * divisor)
}

/// A condition that tailoring makes a constant. The optimiser would mix it with others that it does not.
#[inline(always)]
pub(super) fn decided(condition: bool) -> bool {
    afresh(u32::from(condition)) != 0
}

/// Point `own + constant` of shared memory, in a form that leaves the constant to the instruction.
#[inline(always)]
pub(super) fn past<T>(room: *mut T, own: Small, constant: Small) -> *mut T {
    let bytes =
        |points: Small| afresh(points.0.wrapping_mul(size_of::<T>() as u32)) as i32 as isize;
    room.wrapping_byte_offset(bytes(own)).wrapping_byte_offset(bytes(constant))
}

/// The same for a table in global memory.
#[inline(always)]
pub(super) fn entry<T>(table: usize, Position { own, constant }: Position) -> *mut T {
    element(table.wrapping_add(own.wrapping_mul(size_of::<T>())), constant)
}

/// The position `own + constant`.
#[inline(always)]
pub(super) fn sum(own: Small, constant: Small) -> Position {
    Position { own: own.0 as usize, constant: constant.0 as usize }
}

/// A copy that is made a word at a time. What is only ever copied whole would stay in memory.
#[inline(always)]
fn by_words<U: Copy>(value: &U) -> U {
    #[inline(never)]
    fn copy<U: Copy, Word: Copy>(value: &U) -> U {
        let (from, mut copy) =
            (core::ptr::from_ref(value).cast::<MaybeUninit<Word>>(), MaybeUninit::new(*value));
        // SAFETY: each word lies within both, and goes to its own place.
        unsafe {
            repeat!(size_of::<U>() / size_of::<Word>(), |k| {
                let to = copy.as_mut_ptr().cast::<MaybeUninit<Word>>().wrapping_add(k);
                to.write_unaligned(from.wrapping_add(k).read_unaligned());
            });
            copy.assume_init()
        }
    }
    if const { size_of::<U>() <= 8 } {
        *value
    } else if const { align_of::<U>() >= 8 } {
        copy::<U, u64>(value)
    } else {
        copy::<U, u32>(value)
    }
}

/// The radices of a transform's passes, in order. Each is a digit of four bits, less one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Radices(pub usize);

impl Radices {
    /// The most that there can be.
    pub const MOST: usize = 8;

    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        let count = (usize::BITS - self.0.leading_zeros()).div_ceil(4).max(1);
        (0..count).map(move |k| (self.0 >> (4 * k) & 15) + 1)
    }

    pub fn reversed(self) -> Radices {
        self.iter().rev().collect()
    }

    /// Each pass of a transform by them.
    fn passes(self) -> impl Iterator<Item = Pass> {
        let len = Wrapping(self.iter().product::<usize>() as u32);
        let first = Pass::first(len, Wrapping(self.0 as u32));
        core::iter::successors(Some(first), |pass| (!pass.is_last()).then(|| pass.next()))
    }

    /// The points of shared memory that a line needs.
    pub fn room(self) -> usize {
        let room = |pass: Pass| (pass.len / (pass.span * pass.radix) * pass.pitch()).0 as usize;
        self.passes().filter(|pass| !pass.is_last()).map(room).max().unwrap_or(0)
    }

    /// What the passes after the first multiply their points by.
    pub fn twiddles<T: Precision>(self) -> impl Iterator<Item = Complex<T>> {
        self.passes().skip(1).flat_map(
            |Pass { radix: Wrapping(radix), span: Wrapping(span), .. }| {
                let turns = Turns::of((span * radix) as usize);
                let row = move |r: u32| (0..span).map(move |k| turns.power::<f64>((r * k).into()));
                (1..radix).flat_map(row).map(matx_core::fft::Sample::to_complex)
            },
        )
    }
}

impl FromIterator<usize> for Radices {
    fn from_iter<I: IntoIterator<Item = usize>>(radices: I) -> Self {
        Radices(radices.into_iter().enumerate().map(|(k, radix)| (radix - 1) << (4 * k)).sum())
    }
}

/// One pass.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub len: Small,
    pub radix: Small,
    span: Small,
    /// The digits of the radices that follow.
    rest: Small,
    /// The twiddles of the passes before it.
    twiddles_before: Small,
}

/// A thread's place in its line's team.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub number: Small,
    pub team: Small,
}

/// One of a thread's points in a pass. Only `butterfly` and `is_own` differ from thread to thread.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// Whether it is no repeat. A thread that has no butterfly left repeats the last.
    pub is_own: bool,
    pub butterfly: Small,
    /// Which point of that it is.
    pub rank: Small,
    /// From the butterfly's number to its position.
    pub offset: Small,
    /// The least position that it has in any thread, and the greatest.
    pub bounds: [Small; 2],
}

impl Slot {
    /// Its position, as the first pass takes it or as the last gives it.
    #[inline(always)]
    pub fn position(&self) -> Small {
        self.butterfly + self.offset
    }
}

impl Pass {
    #[inline(always)]
    pub fn first(len: Small, radices: Small) -> Pass {
        let radix = (radices & Wrapping(15)) + ONE;
        Pass { len, radix, span: ONE, rest: radices >> 4, twiddles_before: ZERO }
    }

    #[inline(always)]
    pub fn is_last(&self) -> bool {
        self.rest == ZERO
    }

    #[inline(always)]
    pub fn next(&self) -> Pass {
        let own = if self.span == ONE { ZERO } else { (self.radix - ONE) * self.span };
        let (span, twiddles_before) = (self.span * self.radix, self.twiddles_before + own);
        Pass { span, twiddles_before, ..Pass::first(self.len, self.rest) }
    }

    /// From one transform that this pass makes to the next, in shared memory. The gap puts what sixteen
    /// neighbouring threads write in different banks.
    #[inline(always)]
    fn pitch(&self) -> Small {
        let len = self.span * self.radix;
        if self.span == ONE { len | ONE } else { len + ((self.span - len) & Wrapping(15)) }
    }

    /// Calls `visit` with each slot that any member uses, and with its one of `items`.
    ///
    /// Registers cannot be indexed, so each round takes the first and then turns them all by one. Once the loop is
    /// written out, that costs nothing.
    #[inline(always)]
    pub fn each<U: Copy>(
        &self,
        Member { number, team }: Member,
        items: &mut [U; SLOTS],
        mut visit: impl FnMut(Slot, &mut U),
    ) {
        let (count, mut k) = (div_rem(self.len, self.radix).0, ZERO);
        while decided(k.0 < SLOTS as u32) {
            unroll();
            let ((group, rank), mut item) = (div_rem(k, self.radix), by_words(&items[0]));
            let (first, offset) = (group * team, rank * count);
            if decided(first < count) {
                let is_own = decided(first + team <= count) | (first + number < count);
                let butterfly = if is_own { first + number } else { count - ONE };
                let bounds = [first + offset, (first + team).min(count) - ONE + offset];
                visit(Slot { is_own, butterfly, rank, offset, bounds }, &mut item);
            }
            repeat!(SLOTS - 1, |k| items[k] = by_words(&items[k.wrapping_add(1)]));
            (items[SLOTS - 1], k) = (by_words(&item), k + ONE);
        }
    }

    /// Leaves this pass's results in the line's room.
    ///
    /// # Safety
    /// That has [`Radices::room`], and no thread is reading it.
    #[inline(always)]
    pub unsafe fn write<T: Precision>(
        &self,
        member: Member,
        room: *mut Aligned<T>,
        mut points: Points<T>,
    ) {
        self.each(member, &mut points, |slot, point| {
            let (transform, k) = div_rem(slot.butterfly, self.span);
            if slot.is_own {
                let place = past(room, transform * self.pitch() + k, slot.rank * self.span);
                // SAFETY: each point has a place of its own.
                unsafe { Aligned::write(place, *point) };
            }
        });
    }

    /// Takes the points that the pass `before` has left, times their twiddles.
    ///
    /// # Safety
    /// All have been written, and `twiddles` has [those of the radices](Radices::twiddles).
    #[inline(always)]
    pub unsafe fn read<T: Precision>(
        &self,
        (before, member): (&Pass, Member),
        (room, twiddles): (*mut Aligned<T>, usize),
        points: &mut Points<T>,
    ) {
        let apart = div_rem(self.len, self.span * self.radix).0 * before.pitch();
        // SAFETY: promised by the caller.
        self.each(member, points, |Slot { butterfly, rank, .. }, point| unsafe {
            let (transform, k) = div_rem(butterfly, self.span);
            *point = Aligned::read(past(room, transform * before.pitch() + k, rank * apart));
            if decided(rank > ZERO) {
                let row = self.twiddles_before + (rank - ONE) * self.span;
                *point = product(*point, Aligned::read(entry(twiddles, sum(k, row))));
            }
        });
    }
}

/// A complex number in memory that is aligned to its size, so that one instruction moves it.
#[repr(transparent)]
pub(super) struct Aligned<T>(Complex<T>);

#[repr(C, align(8))]
struct Single(f32, f32);

#[repr(C, align(16))]
struct Double(f64, f64);

impl<T: Precision> Aligned<T> {
    /// # Safety
    /// It can be read, and is aligned so.
    #[inline(always)]
    pub unsafe fn read(place: *const Self) -> Complex<T> {
        let (single, double) = (place.cast::<Single>(), place.cast::<Double>());
        // SAFETY: the one that is read has its size.
        unsafe {
            match size_of::<T>() {
                4 => Complex::new(T::of((*single).0.into()), T::of((*single).1.into())),
                _ => Complex::new(T::of((*double).0), T::of((*double).1)),
            }
        }
    }

    /// # Safety
    /// It can be written, and is aligned so.
    #[inline(always)]
    pub unsafe fn write(place: *mut Self, z: Complex<T>) {
        let (re, im) = (z.re.wide(), z.im.wide());
        // SAFETY: the one that is written has its size.
        unsafe {
            match size_of::<T>() {
                4 => *place.cast() = Single(re as f32, im as f32),
                _ => *place.cast() = Double(re, im),
            }
        }
    }
}
