//! What a thread holds, and how it trades that with its team.

use core::num::Wrapping;

use matx_core::Complex;
use matx_core::fft::{Precision, Sample, Turns};

use super::butterflies::Points;
use super::pass::{Aligned, ONE, Pass, Slot, ZERO, decided, entry, past, sum};
use super::seats::{Seat, Seats};
use crate::intrinsics::Thread;
use crate::tailored::shared;

/// A thread's points, and where they stand.
pub(super) struct State<T, H> {
    pub thread: H,
    pub points: Points<T>,
    pub pass: Pass,
    pub seat: Seat,
    pub has_used_room: bool,
}

impl<T: Precision, H: Thread> State<T, H> {
    #[inline(always)]
    pub fn room(&self) -> *mut Aligned<T> {
        shared(self.thread).cast::<Aligned<T>>().wrapping_add(self.seat.room.0 as usize)
    }

    /// Has every thread `write` shared memory. Returns false if one has panicked, and so has left a gap.
    #[inline(always)]
    pub fn trade(&mut self, seats: &Seats, write: impl FnOnce(&Self)) -> bool {
        if core::mem::replace(&mut self.has_used_room, true) {
            self.thread.sync_threads();
        }
        write(self);
        self.thread.sync_threads_count() == seats.threads()
    }

    /// Lets [`mirror`](Self::mirror) read the points of a line of `len`: all, or only those of its upper half.
    #[inline(always)]
    pub fn show(&mut self, seats: &Seats, len: usize, is_half: bool) -> bool {
        let (len, least) =
            (Wrapping(len as u32), if is_half { len.wrapping_add(1) >> 1 } else { 0 });
        self.trade(seats, |state| {
            state.pass.each(state.seat.member, &mut { state.points }, |slot, point| {
                if decided((slot.bounds[1].0 as usize >= least) & (slot.bounds[0] < len))
                    & slot.is_own
                {
                    let place = past(state.room(), slot.butterfly, slot.offset);
                    // SAFETY: the room has a place for each position.
                    unsafe { Aligned::write(place, *point) };
                }
            });
        })
    }

    /// The point as far from the end of a line of `len` as a slot, whose point is `own`, is from its start.
    ///
    /// # Safety
    /// That has been shown.
    #[inline(always)]
    pub unsafe fn mirror(&self, len: usize, slot: &Slot, own: Complex<T>) -> Complex<T> {
        if decided(slot.bounds[0] == ZERO) & (slot.butterfly == ZERO) {
            return own;
        }
        // SAFETY: promised by the caller.
        unsafe {
            Aligned::read(past(self.room(), -slot.butterfly, Wrapping(len as u32) - slot.offset))
        }
    }

    /// Replaces each point by the result at its position, from the definition. Each term pairs two points that are
    /// as far from either end.
    ///
    /// # Safety
    /// The line has been shown, and the table has its [`terms`].
    #[inline(always)]
    pub unsafe fn sum(&mut self, table: usize) {
        let (room, len) = (self.room(), self.pass.len);
        // SAFETY: promised by the caller.
        self.pass.each(self.seat.member, &mut self.points, |slot, point| unsafe {
            let (mut even, mut odd, mut j) = (Aligned::<T>::read(room), Complex::default(), ONE);
            while j <= len >> 1 {
                let [low, high] =
                    [j, len - j].map(|k| Aligned::read(room.wrapping_add(k.0 as usize)));
                let turn: Complex<T> =
                    Aligned::read(entry(table, sum(slot.position(), (j - ONE) * len)));
                (even, odd) =
                    (even.plus_scaled(low + high, turn.re), odd.plus_scaled(low - high, turn.im));
                j += ONE;
            }
            *point = even + Complex::new(-odd.im, odd.re);
        });
    }
}

/// For each term of [`State::sum`] but the first, its turn for each result. The middle point is paired with itself.
pub(super) fn terms<T: Precision>(len: usize) -> impl Iterator<Item = Complex<T>> {
    let term = move |j: usize, k: usize| {
        Turns::of(len).power::<f64>((j * k) as u64).scaled(if 2 * j == len { 0.5 } else { 1.0 })
    };
    (1..=len / 2).flat_map(move |j| (0..len).map(move |k| term(j, k).to_complex()))
}
