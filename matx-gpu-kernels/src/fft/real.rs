//! A transform of `2h` real points as one of `h` complex ones, whose parts are the even and the odd points.

use matx_core::Complex;
use matx_core::fft::{Precision, Sample, Turns, product};

/// What frequency `k` is unpicked by, for the turns of `2h`.
#[inline(always)]
pub(super) fn twiddle<T: Precision>(turns: Turns, k: u32) -> Complex<T> {
    let turn = turns.power::<T>(k.into());
    Complex::new(turn.im, -turn.re).scaled(T::of(0.5))
}

/// The frequencies `k` and `h - k` of the real points, from the same of the complex ones.
///
/// With the twiddle's conjugate it goes the other way, to half of what an unscaled inverse needs.
#[inline(always)]
pub(super) fn unpick<T: Precision>(
    [own, mirror]: [Complex<T>; 2],
    twiddle: Complex<T>,
) -> [Complex<T>; 2] {
    let (sum, odd) = (own + mirror.conj(), product(own - mirror.conj(), twiddle));
    [odd.plus_scaled(sum, T::of(0.5)), (-odd).plus_scaled(sum, T::of(0.5)).conj()]
}
