//! Seeded numbers that are full of ties, and plain references for their order.

use std::cmp::Ordering;
use std::fmt::Debug;

use matx::math::Cast;
use matx::prelude::*;
use matx::{Ordered, shape};

use crate::support::{mix, table};

pub type Shape = [usize; 3];

pub trait Number: Ordered + PartialOrd + Debug + Cast<f64> {
    fn of(value: f64) -> Self;
}

impl<T: Ordered + PartialOrd + Debug + Cast<f64>> Number for T
where
    f64: Cast<T>,
{
    fn of(value: f64) -> T {
        value.convert()
    }
}

/// A third are special, a third are small and whole, and the rest use all their digits.
pub fn number<T: Number>(seed: u32, has_nan: bool) -> T {
    let special = [
        0.0,
        -0.0,
        0.0,
        -0.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1e-42,
        -1e300,
        f64::NAN,
        -f64::NAN,
    ];
    T::of(match seed % 3 {
        0 => special[seed as usize / 3 % if has_nan { 10 } else { 8 }],
        1 => f64::from(seed / 3 % 9) - 3.0,
        _ => (f64::from(seed) / 4e9 - 0.4) * 2f64.powi((seed / 3 % 66) as i32),
    })
}

pub fn numbers<T: Number>(shape: Shape, has_nan: bool) -> (Vec<T>, Tensor<T, 3>) {
    let host = table(shape, |at| number(mix(at), has_nan));
    (host.clone(), Tensor::from_vec(shape, host).unwrap())
}

pub fn is_nan<T: PartialOrd>(x: &T) -> bool {
    x.partial_cmp(x).is_none()
}

/// NumPy's order.
pub fn compare<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// Tells apart both zeros, and NaNs of either sign.
pub fn exactly<T: Number>(items: &[T]) -> Vec<(Option<T>, bool)> {
    items
        .iter()
        .map(|&x| ((!is_nan(&x)).then_some(x), Cast::<f64>::convert(x).is_sign_negative()))
        .collect()
}

/// Replaces each line along an axis by `len` results of its items.
pub fn by_lines<T: Copy, U: Copy>(
    items: &[T],
    (shape, axis): (Shape, usize),
    len: usize,
    f: impl Fn(Vec<T>) -> Vec<U>,
) -> Vec<U> {
    let on = |mut index: Shape, k| {
        index[axis] = k;
        index
    };
    let lines = table(on(shape, 1), |at| {
        f((0..shape[axis]).map(|k| items[shape::ravel(on(at, k), shape)]).collect())
    });
    table(on(shape, len), |at| lines[shape::ravel(on(at, 0), on(shape, 1))][at[axis]])
}

/// A stable `argsort`.
pub fn order<T: PartialOrd>(line: &[T], is_descending: bool) -> Vec<usize> {
    let mut order = Vec::from_iter(0..line.len());
    order.sort_by(|&a, &b| {
        if is_descending { compare(&line[b], &line[a]) } else { compare(&line[a], &line[b]) }
    });
    order
}

/// Shapes and axes that reach each way of sorting and of selecting, on either side of its limits.
pub const LINES: &[(Shape, usize)] = &[
    ([1, 1, 1], 2),
    ([5, 300, 3], 2),
    ([3, 7, 33], 2),
    ([9, 4, 70], 0),
    ([1, 5, 1000], 2),
    ([2, 1025, 3], 1),
    ([1, 2, 2048], 2),
    ([1, 2, 4096], 2),
    ([1, 3, 4097], 2),
    ([1, 1, 8192], 2),
    ([2, 8193, 2], 1),
    ([1, 1, 70_001], 2),
    ([66_000, 1, 2], 0),
];
