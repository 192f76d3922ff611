//! Selection, against a full sort.

use matx::math::Cast;
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, tensor};
use crate::ties::{LINES, Number, by_lines, compare, exactly, is_nan, numbers, order};

pub fn check_top<T: Number>() -> Result {
    for &(shape, axis) in LINES {
        let (host, x) = numbers::<T>(shape, true);
        let all = [false, true].map(|down| {
            by_lines(&host, (shape, axis), shape[axis], |line| {
                order(&line, down).into_iter().map(|at| (line[at], at as i64)).collect()
            })
        });
        for (turn, k) in
            [0, 1, 5, 100, 700, shape[axis]].into_iter().filter(|&k| k <= shape[axis]).enumerate()
        {
            let (items, indices) =
                if turn % 2 == 1 { x.top_k(k, axis)? } else { x.bottom_k(k, axis)? }.to_tensor()?;
            let expected: (Vec<_>, Vec<_>) =
                by_lines(&all[turn % 2], (shape, axis), k, |line| line).into_iter().unzip();
            assert_same(&indices.to_vec()?, &expected.1, (shape, axis, k));
            assert_same(&exactly(&items.to_vec()?), &exactly(&expected.0), (shape, axis, k));
        }
    }
    Ok(())
}

pub fn check_quantiles<T: Number<Middle: Number>>() -> Result {
    for (turn, &(shape, axis)) in
        LINES.iter().enumerate().flat_map(|(k, lines)| [(0, lines), (1 + k, lines)])
    {
        let (host, x) = numbers::<T>(shape, turn % 4 == 1);
        let fraction = if turn == 0 { 0.5 } else { [0.0, 0.93, 0.15, 1.0, 0.8][turn % 5] };
        let expected = by_lines(&host, (shape, axis), 1, |mut line| {
            line.sort_by(compare);
            let place = fraction * (line.len() - 1) as f64;
            let ([a, b], t) = (
                [place.floor(), place.ceil()].map(|k| Cast::<f64>::convert(line[k as usize])),
                place.fract(),
            );
            let value = if a == b { a } else { a * (1.0 - t) + b * t };
            vec![Cast::<f64>::convert(T::Middle::of(if line.iter().any(is_nan) {
                f64::NAN
            } else {
                value
            }))]
        });
        for (found, expected) in x
            .quantile(fraction)
            .axis(axis)
            .to_vec()?
            .into_iter()
            .map(Cast::<f64>::convert)
            .zip(expected)
        {
            let is_close = compare(&found, &expected).is_eq()
                || (found - expected).abs() <= 2e-7 * expected.abs();
            assert!(is_close, "{found} is not {expected}, at {fraction} of {shape:?} along {axis}");
        }
    }
    Ok(())
}

#[test]
fn the_first_few_are_those_of_a_stable_sort() -> Result {
    let x = tensor([1, 1, 9000], |_| 1.0f32);
    let (items, indices) = x.top_k(3, -1)?;
    assert_eq!((items.to_vec()?, indices.to_vec()?), (vec![1.0; 3], vec![0, 1, 2]));
    let both = items * indices.cast::<f32>();
    assert_eq!(both.to_vec()?, [0.0, 1.0, 2.0]);
    assert_eq!(both.describe()?.matches("temporary").count(), 2, "they are found together");
    assert_error(x.top_k(9001, 2), &["9001", "9000"]);
    check_top::<f32>()
}

#[test]
fn quantiles_are_numpys() -> Result {
    let of = |items: &[f32], fraction| {
        tensor([1, 1, items.len()], |[.., k]| items[k]).quantile(fraction).item()
    };
    assert_eq!((of(&[4., 1., 3., 2.], 0.5)?, of(&[1., 2., 3., 4.], 0.25)?), (2.5, 1.75));
    assert!(of(&[1., f32::NAN, 3.], 0.5)?.is_nan());
    assert_eq!(of(&[f32::MAX, f32::MAX / 2.0], 0.5)?, 0.75 * f32::MAX);
    assert_error(of(&[1.0], 1.5), &["quantile 1.5"]);
    assert_error(of(&[1.0], f64::NAN), &["quantile NaN"]);
    assert_error(of(&[], 0.5), &["no items"]);
    // The two middle keys part at the first digit, and no sample of the items lies between them.
    assert_eq!(tensor([2, 1, 40_000], |[half, ..]| [-1e9f32, 3e9][half]).median().item()?, 1e9);
    assert_error(tensor([2, 2, 2], |_| 0.0f32).median().axes([0, 2]).to_vec(), &["neighbours"]);
    check_quantiles::<f32>()?;
    check_quantiles::<i64>()
}

#[test]
fn a_panic_in_the_input_is_an_error_each_time() -> Result {
    for len in [100, 5000, 100_000] {
        let bad = matx::from_fn([2, len], move |[i, k]| {
            if (i, k) == (1, len / 2) { panic!("no such level") } else { k as f32 }
        });
        assert_error(bad.sort(1).to_vec(), &["no such level"]);
        assert_error(bad.median().axis(1).to_vec(), &["no such level"]);
        assert_error(bad.top_k(3, 1)?.1.to_vec(), &["no such level"]);
        assert_error(matx::histogram(bad, 4, 0..=4)?.to_vec(), &["no such level"]);
    }
    Ok(())
}
