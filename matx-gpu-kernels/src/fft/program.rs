//! What one launch is to do.

use matx_core::Complex;
use matx_core::engine::fixed;
use matx_core::fft::{Position, Precision, Turns, product};

use super::butterflies::Points;
use super::pass::{Aligned, Pass, Radices, Slot, decided, entry, small};
use super::real::twiddle;
use super::seats::{Seat, Seats, Spread, Stretch, Temporary};

/// The steps that a launch may take, as bits, in their order.
pub(super) mod step {
    /// It loads from a temporary, and not from the input.
    pub const FROM_TEMPORARY: usize = 1;
    /// Each point stands for two real ones.
    pub const HALVED: usize = 1 << 1;
    /// It conjugates the points, as an inverse does at both ends.
    pub const CONJUGATE_FIRST: usize = 1 << 2;
    /// It multiplies their conjugates by a table.
    pub const WEIGH_FIRST: usize = 1 << 3;
    /// It multiplies them by the twiddles between two launches.
    pub const TWIST: usize = 1 << 4;
    /// It transforms them twice, and multiplies their conjugates by a table in between.
    pub const CONVOLVE: usize = 1 << 5;
    /// It multiplies the conjugates of the results by a table.
    pub const WEIGH_LAST: usize = 1 << 6;
    /// It conjugates them.
    pub const CONJUGATE_LAST: usize = 1 << 7;
    /// It scales what it stores.
    pub const SCALE: usize = 1 << 8;
    /// It scales the results of the forward transform of a pair.
    pub const SCALE_BETWEEN: usize = 1 << 9;
    /// It stores to a temporary, and not to the destination.
    pub const TO_TEMPORARY: usize = 1 << 10;
    /// A team has positions past the line's end, which hold zeros.
    pub const PADDED: usize = 1 << 11;
    /// It loads the sum of the line's halves for its even results, or their difference for the odd ones.
    pub const FOLD: usize = 1 << 12;
    /// It has no passes, and sums the definition of each result.
    pub const SUM: usize = 1 << 13;
}

/// All of a launch but its trees. Tables are given by their addresses.
#[derive(Clone, Copy)]
pub(super) struct Program<T> {
    pub steps: usize,
    pub seats: Seats,
    /// The points of a part.
    pub len: usize,
    /// Those of a line, as far as this launch loads, weighs or stores them.
    pub line_len: usize,
    /// For the odd transforms that it does, and for the even ones, which go back through them.
    pub radices: [Radices; 2],
    pub twiddles: [usize; 2],
    /// Where it loads, and where it stores.
    pub spreads: [Spread; 2],
    pub temporaries: [Temporary; 2],
    /// For the first step that weighs, the convolution or the sums, and the last.
    pub weights: [usize; 3],
    pub twist: Turns,
    /// What unpicks real points: a table, or if that is 0, the turns.
    pub real: (usize, Turns),
    /// For `SCALE_BETWEEN` and `SCALE`.
    pub scales: [T; 2],
    pub registers: usize,
    pub names: [&'static str; 2],
}

impl<T: Precision> Program<T> {
    #[inline(always)]
    pub fn has(&self, step: usize) -> bool {
        decided(fixed(self.steps) & step != 0)
    }

    /// A slot's position on the line, and whether it is within that, unless it is past the end in all threads.
    /// Past the end, the position is 0.
    #[inline(always)]
    pub fn locate(&self, stretch: &Stretch, slot: &Slot) -> Option<(Position, bool)> {
        let (position, len, is_padded) =
            (stretch.position(slot), small(self.line_len).0, self.has(step::PADDED));
        let is_sure = decided(!is_padded | (stretch.end(slot) <= len));
        let is_inside = is_sure | (position.get() < len);
        decided(!is_padded | (stretch.least(slot) < len))
            .then_some((position.or_first(is_sure, is_inside), is_inside))
    }

    /// Replaces each point by `f` of its position on the line and itself, or past the end, by 0.
    #[inline(always)]
    pub fn map(
        &self,
        (pass, seat, stretch): (&Pass, &Seat, &Stretch),
        points: &mut Points<T>,
        f: impl Fn(Position, Complex<T>) -> Complex<T>,
    ) {
        pass.each(seat.member, points, |slot, point| {
            *point = match self.locate(stretch, &slot) {
                Some((position, is_inside)) => {
                    let value = f(position, *point);
                    if is_inside { value } else { Complex::default() }
                }
                None => Complex::default(),
            };
        });
    }

    /// Multiplies the conjugate of each point by one of the tables.
    ///
    /// # Safety
    /// That has an entry for each position of the line.
    #[inline(always)]
    pub unsafe fn weigh(&self, table: usize, at: (&Pass, &Seat, &Stretch), points: &mut Points<T>) {
        self.map(at, points, |position, z| {
            // SAFETY: promised by the caller.
            product(z.conj(), unsafe { Aligned::read(entry(table, position)) })
        });
    }

    /// What unpicks a position of real points.
    ///
    /// # Safety
    /// The transform is halved, and has that position.
    #[inline(always)]
    pub unsafe fn real_twiddle(&self, position: Position, may_be_long: bool) -> Complex<T> {
        match may_be_long && self.has(step::TO_TEMPORARY) {
            true => twiddle(self.real.1, position.get()),
            // SAFETY: the table of a transform in one launch has each position.
            false => unsafe { Aligned::read(entry(self.real.0, position)) },
        }
    }
}
