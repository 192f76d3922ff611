//! Reductions and scans.

use std::fmt::Debug;

use anyhow::Result;
use matx::Tolerance;
use matx::math::{Cast, Close};
use matx::prelude::*;
use matx::reducers::Widen;
use rayon::prelude::*;

use super::harness::{Workload, filled, random, unit};

const ROUNDING: Tolerance = Tolerance::new(1e-5, 0.0);

pub fn dot(shape: [usize; 2]) -> Result<Workload> {
    let (a, b) = (random(shape, 1)?, random(shape, 2)?);
    let total: f64 = (0..a.len()).into_par_iter().map(|k| f64::from(unit(1, k) * unit(2, k))).sum();
    Workload::checked(8 * a.len(), [], (ROUNDING, |_| total as f32), move |out| {
        out.assign((&a * &b).sum()).run()
    })
}

/// The positions of a line along `axis`.
fn line(shape: [usize; 2], axis: usize, line: usize) -> impl Iterator<Item = usize> {
    (0..shape[axis]).map(move |k| if axis == 0 { k * shape[1] + line } else { line * shape[1] + k })
}

pub fn sum<T>(shape: [usize; 2], axis: usize) -> Result<Workload>
where
    T: Element + Widen<Sum: Close + Debug> + Cast<f64>,
    f32: Cast<T>,
    f64: Cast<T::Sum>,
{
    let value = |k| Cast::<T>::convert(4.0 * unit(1, k));
    let (a, lines) = (filled(shape, value)?, shape[1 - axis]);
    let expected =
        |k| line(shape, axis, k).map(|k| Cast::<f64>::convert(value(k))).sum::<f64>().convert();
    let tolerance = if size_of::<T::Sum>() == 2 { Tolerance::new(1e-3, 0.0) } else { ROUNDING };
    // With short rows, the results are too many to leave out.
    let bytes =
        size_of::<T>() * a.len() + if shape[axis] <= 64 { size_of::<T::Sum>() * lines } else { 0 };
    Workload::checked(bytes, [lines], (tolerance, expected), move |out| {
        out.assign(a.sum().axis(axis)).run()
    })
}

pub fn argmax(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let a = random(shape, 1)?;
    let expected = |i: usize| {
        (0..width).rev().max_by_key(|j| unit(1, i * width + j).to_bits()).map_or(0, |j| j as i64)
    };
    Workload::checked(4 * a.len(), [height], (Tolerance::EXACT, expected), move |out| {
        out.assign(a.argmax().axis(1)).run()
    })
}

pub fn prod(shape: [usize; 2]) -> Result<Workload> {
    let value = |k| 0.99 + 0.02 * unit(1, k);
    let a = filled(shape, value)?;
    let expected = |i| line(shape, 1, i).map(|k| f64::from(value(k))).product::<f64>() as f32;
    Workload::checked(4 * a.len(), [shape[0]], (Tolerance::new(1e-4, 0.0), expected), move |out| {
        out.assign(a.prod().axis(1)).run()
    })
}

pub fn cumsum(shape: [usize; 2], axis: usize) -> Result<Workload> {
    let (a, sums) = (random(shape, 1)?, running_sums(shape, axis));
    Workload::checked(8 * a.len(), shape, (ROUNDING, |k| sums[k] as f32), move |out| {
        out.assign(a.cumsum(axis)).run()
    })
}

pub fn cumsum_flat(len: usize) -> Result<Workload> {
    let (a, sums) = (random([len], 1)?, running_sums([1, len], 1));
    Workload::checked(8 * len, [len], (ROUNDING, |k| sums[k] as f32), move |out| {
        out.assign(a.cumsum(0)).run()
    })
}

fn running_sums([height, width]: [usize; 2], axis: usize) -> Vec<f64> {
    let mut sums: Vec<_> =
        (0..height * width).into_par_iter().map(|k| f64::from(unit(1, k))).collect();
    for (i, j) in (1 - axis..height).flat_map(|i| (axis..width).map(move |j| (i, j))) {
        sums[i * width + j] += sums[i * width + j - [width, 1][axis]];
    }
    sums
}
