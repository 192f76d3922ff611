//! The frequencies of a transform's results, and the lengths that are fastest.

use super::Precision;
use crate::error::Result;
use crate::mixing::{Reals, reals};
use crate::nodes::{Apply, gather};
use crate::{Expr, Op, ensure};

/// The first `count` frequencies of `len` samples. Those from `negative` on are negative.
fn frequencies<T: Precision>(
    (len, spacing): (usize, f64),
    count: usize,
    negative: usize,
) -> Result<Expr<Apply<Reals, impl Op<Item = T, Rank = [usize; 1]>>>> {
    ensure!(len > 0, "a transform cannot have a length of 0");
    ensure!(spacing != 0.0 && spacing.is_finite(), "samples cannot have a spacing of {spacing}");
    let step = 1.0 / (len as f64 * spacing);
    Ok(reals(gather("fftfreq", (), [count], move |(), [k]| {
        T::of(k.wrapping_sub(if k < negative { 0 } else { len }) as isize as f64 * step)
    })))
}

/// The frequency of each result of [`fft`](super::fft) of `len` samples, in cycles per unit of their `spacing`.
///
/// ```
/// use matx::prelude::*;
///
/// assert_eq!(matx::fft::fftfreq::<f32>(4, 0.125)?.to_vec()?, [0., 2., -4., -2.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If either is 0.
pub fn fftfreq<T: Precision>(
    len: usize,
    spacing: f64,
) -> Result<Expr<Apply<Reals, impl Op<Item = T, Rank = [usize; 1]>>>> {
    frequencies((len, spacing), len, len.div_ceil(2))
}

/// The same for [`rfft`](super::rfft). None is negative.
///
/// # Errors
/// As there.
pub fn rfftfreq<T: Precision>(
    len: usize,
    spacing: f64,
) -> Result<Expr<Apply<Reals, impl Op<Item = T, Rank = [usize; 1]>>>> {
    frequencies((len, spacing), len / 2 + 1, usize::MAX)
}

/// The least length from `len` on that has no prime factor above 7, or `len` if a `usize` holds none.
///
/// ```
/// assert_eq!(matx::fft::next_fast_len(1009), 1024);
/// assert_eq!(matx::fft::next_fast_len(6001), 6048);
/// ```
pub fn next_fast_len(len: usize) -> usize {
    let multiples = |first: usize, factor: usize| {
        core::iter::successors(Some(first), move |&last| {
            last.checked_mul(factor).filter(|_| last < len)
        })
    };
    let odd = multiples(1, 7).flat_map(|n| multiples(n, 5)).flat_map(|n| multiples(n, 3));
    let doubled = |n: usize| len.div_ceil(n).checked_next_power_of_two()?.checked_mul(n);
    odd.filter_map(doubled).min().unwrap_or(len)
}
