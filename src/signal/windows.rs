//! Window functions, by name.

use std::f64::consts::PI;

use matx_core::fft::Precision;
use matx_core::generators::{Reals, tabled};
use matx_core::math::Analytic;
use matx_core::nodes::Apply;
use matx_core::{Expr, Op, ensure};

use crate::device::recent::Recent;
use crate::error::Result;

/// A window function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// All ones.
    Boxcar,
    /// A triangle.
    Bartlett,
    /// A raised cosine.
    Hann,
    /// One with a lower first side lobe.
    Hamming,
    /// Three cosines.
    Blackman,
    /// Five, so that a tone has the same height wherever it lies between two frequencies.
    Flattop,
    /// With its beta, from 0 to 700. A greater one has lower side lobes.
    Kaiser(f64),
    /// Flat, but for this fraction, from 0 to 1, that is tapered by a cosine.
    Tukey(f64),
}

/// The modified Bessel function of order 0, of twice the root of `square`.
fn bessel(square: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 0.0);
    while term > sum * 1e-17 {
        k += 1.0;
        term *= square / (k * k);
        sum += term;
    }
    sum
}

impl Window {
    /// Its value at each position, if it has a length of `len`.
    pub(super) fn function(
        self,
        len: usize,
        is_periodic: bool,
    ) -> Result<impl Fn(usize) -> f64 + Copy + Send + Sync> {
        let (mut cosines, mut peak) = ([1.0, 0.0, 0.0, 0.0, 0.0], 1.0);
        match self {
            Window::Hann => cosines[..2].fill(0.5),
            Window::Hamming => cosines[..2].copy_from_slice(&[0.54, 0.46]),
            Window::Blackman => cosines[..3].copy_from_slice(&[0.42, 0.5, 0.08]),
            Window::Flattop => {
                cosines = [0.215_578_95, 0.416_631_58, 0.277_263_158, 0.083_578_947, 0.006_947_368]
            }
            Window::Kaiser(beta) => {
                ensure!(
                    (0.0..=700.0).contains(&beta),
                    "a Kaiser window cannot have a beta of {beta}: it is from 0 to 700"
                );
                peak = bessel(beta * beta / 4.0);
            }
            Window::Tukey(part) => {
                ensure!(
                    (0.0..=1.0).contains(&part),
                    "a Tukey window cannot taper {part} of itself: that is from 0 to 1"
                );
            }
            Window::Boxcar | Window::Bartlett => {}
        }
        let last = if is_periodic { len as f64 } else { len as f64 - 1.0 };
        Ok(move |k: usize| {
            // It runs from 1 at either end to 0 at the centre.
            let x = (2.0 * k as f64 - last).abs() / last;
            match self {
                _ if len == 1 => 1.0,
                Window::Bartlett => 1.0 - x,
                Window::Kaiser(beta) => bessel(beta * beta / 4.0 * (1.0 - x) * (1.0 + x)) / peak,
                Window::Tukey(part) if 1.0 - x < part => {
                    0.5 - 0.5 * Analytic::cos(PI * (1.0 - x) / part)
                }
                _ => {
                    // Clenshaw's recurrence.
                    let c = Analytic::cos(PI * x);
                    let (a, b) = cosines[1..]
                        .iter()
                        .rfold((0.0, 0.0), |(a, b), weight| (weight + 2.0 * c * a - b, a));
                    cosines[0] + c * a - b
                }
            }
        })
    }

    /// The sum of its periodic form, and that of the squares. They are remembered, as they take longer than a
    /// short signal's spectra do.
    pub(super) fn sums(self, len: usize) -> Result<[f64; 2]> {
        static SUMS: Recent<(Window, usize), [f64; 2]> = Recent::new();
        SUMS.get((self, len), 0, || {
            let values = (0..len).map(self.function(len, true)?);
            Ok((
                values
                    .fold([0.0; 2], |[sum, squares], value| [sum + value, squares + value * value]),
                0,
            ))
        })
    }

    /// The function as an expression.
    fn lazy<T: Precision>(
        self,
        len: usize,
        is_periodic: bool,
    ) -> Result<Weights<impl Op<Item = T, Rank = [usize; 1]>>> {
        let (kind, parameter) = match self {
            Window::Boxcar => (0, 0.0),
            Window::Bartlett => (1, 0.0),
            Window::Hann => (2, 0.0),
            Window::Hamming => (3, 0.0),
            Window::Blackman => (4, 0.0),
            Window::Flattop => (5, 0.0),
            Window::Kaiser(beta) => (6, beta),
            Window::Tukey(part) => (7, part),
        };
        let (name, value) = (
            [2 * kind + u64::from(is_periodic), parameter.to_bits()],
            self.function(len, is_periodic)?,
        );
        Ok(tabled(("window", len), name, move |k| T::of(value(k))))
    }

    /// Its symmetric form, as for designing a filter.
    ///
    /// # Errors
    /// If its parameter is out of range.
    pub fn symmetric<T: Precision>(
        self,
        len: usize,
    ) -> Result<Weights<impl Op<Item = T, Rank = [usize; 1]>>> {
        self.lazy(len, false)
    }
}

/// Real numbers, which may multiply complex ones.
type Weights<O> = Expr<Apply<Reals, O>>;

/// The periodic form of a window, as for a spectrum: the symmetric one of `len + 1`, less its last value.
///
/// ```
/// use matx::prelude::*;
/// use matx::signal::{Window, get_window};
///
/// assert_eq!(get_window::<f32>(Window::Hann, 4)?.to_vec()?, [0., 0.5, 1., 0.5]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If its parameter is out of range.
pub fn get_window<T: Precision>(
    window: Window,
    len: usize,
) -> Result<Weights<impl Op<Item = T, Rank = [usize; 1]>>> {
    window.lazy(len, true)
}

/// The symmetric Kaiser window.
///
/// # Errors
/// Unless `beta` is from 0 to 700.
pub fn kaiser<T: Precision>(
    len: usize,
    beta: f64,
) -> Result<Weights<impl Op<Item = T, Rank = [usize; 1]>>> {
    Window::Kaiser(beta).symmetric(len)
}

/// The symmetric flat-top window.
pub fn flattop<T: Precision>(len: usize) -> Weights<impl Op<Item = T, Rank = [usize; 1]>> {
    Window::Flattop.symmetric(len).unwrap_or_else(|_| unreachable!("it has no parameter"))
}
