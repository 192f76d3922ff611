//! Expressions that read no memory.

use std::f64::consts::TAU;

use matx::prelude::*;
use matx::{Tolerance, assert_close};

use crate::support::{Result, assert_error, assert_same, table, tensor};

#[test]
fn constants_and_ranges() -> Result {
    assert_eq!(
        (matx::zeros([2, 1]) + matx::ones([2]) + matx::eye::<i32>(2)).to_vec()?,
        [2, 1, 1, 2]
    );
    assert_eq!(matx::full([], 7u8).to_vec()?, [7]);
    assert_eq!(matx::arange(-128i8, 127, 100)?.to_vec()?, [-128, -28, 72]);
    assert_eq!(matx::arange(5i8, 0, 1)?.shape()?, [0]);
    assert_eq!(matx::arange(0.0f32, 0.3, 0.1)?.to_vec()?, [0.0, 0.1, 0.2]);
    assert_eq!(matx::arange(1.0f32, 0.0, -0.75)?.to_vec()?, [1.0, 0.25]);
    assert_error(matx::arange(0, 5, 0), &["from 0 to 5", "steps of 0"]);
    assert_error(matx::arange(0.0, f64::NAN, 1.0), &["NaN"]);
    assert_error(matx::arange(0.0, 1e300, 1.0), &["overflows"]);
    for (len, expected) in [(0, &[][..]), (1, &[0.1]), (2, &[0.1, 0.7])] {
        assert_eq!(matx::linspace(0.1, 0.7, len).to_vec()?, expected);
    }
    assert_eq!(matx::linspace(-f64::MAX, f64::MAX, 3).to_vec()?, [-f64::MAX, 0.0, f64::MAX]);
    let big = 1.5 * 2f64.powi(1023);
    assert_eq!(matx::linspace(-big, big, 5).to_vec()?[3], big / 2.0);
    assert_eq!(matx::linspace(0.0, 1e-323, 9).to_vec()?[4], 5e-324);
    assert_eq!(matx::logspace(-1.0f32, 2.0, 4).to_vec()?, [0.1, 1.0, 10.0, 100.0]);
    let (x, y) = matx::meshgrid(matx::arange(1, 4, 1)?, matx::arange(10, 30, 10)?)?;
    assert_eq!((x.shape()?, (x + y).to_vec()?), ([2, 3], vec![11, 12, 13, 21, 22, 23]));
    Ok(())
}

#[test]
fn a_range_starts_at_its_start_and_never_reaches_its_stop() -> Result {
    let (inf, big) = (f32::INFINITY, 2f64.powi(1023));
    assert_eq!(matx::arange(100.0f32, 100.3, 0.1)?.to_vec()?, [100.0, 100.1, 100.2]);
    assert_eq!(matx::arange(0.0, 1.0, inf)?.to_vec()?, [0.0]);
    assert_eq!(matx::arange(0.0, 1.0, -inf)?.to_vec()?, []);
    assert_eq!(matx::arange(0.0, 1e-300, 1e300)?.to_vec()?, [0.0]);
    assert_eq!(matx::arange(-big, 1.5 * big, big)?.to_vec()?, [-big, 0.0, big]);
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        // Decimals, as a person would write them, so the count is known.
        let (start, step, count) = (
            random.i32(-99_999..99_999),
            random.i32(1..40) * [1, -1][random.usize(..2)],
            random.i32(0..50),
        );
        let [from, to, by] =
            [start, start + count * step, step].map(|hundredths| hundredths as f32 / 100.0);
        let found = matx::arange(from, to, by)?.to_vec()?;
        // The last may fall just short of the stop, by the rounding of those decimals.
        assert!((count..=count + 1).contains(&(found.len() as i32)), "{from} to {to} by {by}");
        assert!(found.iter().all(|&x| (to - x) * by > 0.0));
    }
    Ok(())
}

#[test]
fn evenly_spaced_integers_are_exact_and_rounded_down() -> Result {
    assert_eq!(matx::linspace(-1i64, 1, 4).to_vec()?, [-1, -1, 0, 1]);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let ([start, stop], len) =
            ([(); 2].map(|()| random.i64(..) >> random.u32(..64)), random.usize(..60));
        let point = |k| {
            start as i128
                + ((stop as i128 - start as i128) * k as i128).div_euclid(len.max(2) as i128 - 1)
        };
        assert_same(
            &matx::linspace(start, stop, len).to_vec()?,
            &table([len], |[k]| point(k) as i64),
            (start, stop),
        );
    }
    let long = matx::linspace(0, u64::MAX - 9, (1 << 62) + 1);
    assert_eq!(long.slice(s![-2..])?.to_vec()?, [u64::MAX - 13, u64::MAX - 9]);
    Ok(())
}

#[test]
fn a_length_of_all_ones_is_too_long_rather_than_any() -> Result {
    let mut a = Tensor::zeros([3])?;
    assert_error(
        a.assign(matx::full([usize::MAX], 5)).run(),
        &["[18446744073709551615] overflows"],
    );
    assert_error(a.assign(matx::full([usize::MAX], 5).t()).run(), &["overflows"]);
    assert!(a.assign(matx::linspace(0, 5, usize::MAX)).run().is_err());
    Ok(())
}

#[test]
fn windows_follow_their_definitions() {
    for len in [0, 1, 2, 9, 64] {
        let expected = tensor([len], |[k]| {
            let x = if len == 1 { 0.5 } else { k as f64 / (len - 1) as f64 };
            let (once, twice) = ((TAU * x).cos(), (2.0 * TAU * x).cos());
            [
                0.5 - 0.5 * once,
                0.54 - 0.46 * once,
                0.42 - 0.5 * once + 0.08 * twice,
                1.0 - (2.0 * x - 1.0).abs(),
            ]
            .map(|w| w as f32)
        });
        let windows =
            (matx::hann(len), matx::hamming(len), matx::blackman(len), matx::bartlett(len));
        assert_close!(apply(<[f32; 4]>::from, windows), &expected, Tolerance::new(0.0, 3e-7));
    }
}

#[test]
fn random_numbers_are_the_same_on_every_device_and_have_their_distribution() -> Result {
    fn check<O: Op<Item = f64, Rank = [usize; 2]>>(numbers: Expr<O>, moments: [f64; 3]) -> Result {
        let values = numbers.to_vec()?;
        assert_same(
            &values,
            &crate::support::table(numbers.shape()?, |at| numbers.0.eval(at)),
            "host",
        );
        let mean =
            |f: &dyn Fn(usize) -> f64| (1..values.len()).map(f).sum::<f64>() / values.len() as f64;
        let found = [
            mean(&|k| values[k]),
            mean(&|k| values[k].powi(4)),
            mean(&|k| values[k] * values[k - 1]),
        ];
        assert!(
            (0..3).all(|k| (found[k] - moments[k]).abs() < 0.01 + 0.02 * moments[k]),
            "{found:?}"
        );
        Ok(())
    }
    let shape = [300, 1001];
    check(matx::uniform::<f32, _>(shape, 1).cast(), [0.5, 0.2, 0.25])?;
    check(matx::uniform(shape, 2), [0.5, 0.2, 0.25])?;
    check(matx::normal::<f32, _>(shape, 3).cast(), [0.0, 3.0, 0.0])?;
    check(matx::normal(shape, 4), [0.0, 3.0, 0.0])?;
    let first = |seed| matx::uniform::<f64, _>([1], seed).0.eval([0]);
    assert_ne!(first(1), first(1 << 32 | 1));
    Ok(())
}
