//! Expressions that read no memory.

use std::f64::consts::TAU;

use matx::prelude::*;
use matx::{Tolerance, assert_close};

use crate::support::{Result, assert_error, assert_same, tensor};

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
    assert_eq!(matx::logspace(-1.0f32, 2.0, 4).to_vec()?, [0.1, 1.0, 10.0, 100.0]);
    let (x, y) = matx::meshgrid(matx::arange(1, 4, 1)?, matx::arange(10, 30, 10)?)?;
    assert_eq!((x.shape()?, (x + y).to_vec()?), ([2, 3], vec![11, 12, 13, 21, 22, 23]));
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
