//! Sorting and searching, against `std`'s stable sort.

use matx::prelude::*;
use matx::{Side, f16, interp, searchsorted, sort_by_key, sort_by_key_descending, take_along_axis};

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};
use crate::ties::{LINES, Number, by_lines, compare, exactly, numbers, order};

pub fn check_sort<T: Number>() -> Result {
    for (k, &(shape, axis)) in LINES.iter().enumerate() {
        let (host, x) = numbers::<T>(shape, true);
        let found = if k % 2 == 1 { x.sort(axis).descending() } else { x.sort(axis) }.to_vec()?;
        let places = by_lines(&host, (shape, axis), shape[axis], |line| {
            order(&line, k % 2 == 1).into_iter().map(|at| line[at]).collect()
        });
        assert!(
            found.iter().zip(&places).all(|(a, b)| compare(a, b).is_eq()),
            "{shape:?} along {axis}"
        );
        let negatives = |items: &[T]| exactly(items).iter().filter(|item| item.1).count();
        assert_eq!(negatives(&found), negatives(&host), "a sign was lost in {shape:?}");
    }
    Ok(())
}

pub fn check_argsort<T: Number>() -> Result {
    for (k, &(shape, axis)) in LINES.iter().enumerate() {
        let (host, x) = numbers::<T>(shape, true);
        let found =
            if k % 2 == 0 { x.argsort(axis).descending() } else { x.argsort(axis) }.to_vec()?;
        let expected = by_lines(&host, (shape, axis), shape[axis], |line| {
            order(&line, k % 2 == 0).into_iter().map(|at| at as i64).collect()
        });
        assert_same(&found, &expected, (shape, axis));
    }
    Ok(())
}

pub fn check_by_key<T: Number, V: Element + PartialEq + std::fmt::Debug>(
    value: fn(u32) -> V,
) -> Result {
    for (k, &(shape, axis)) in LINES.iter().enumerate() {
        let ((host, keys), values) =
            (numbers::<T>(shape, true), tensor(shape, |at| value(mix(at) >> 7)));
        let pairs = Vec::from_iter(host.into_iter().zip(values.to_vec()?));
        let sort = |line: Vec<(T, V)>| {
            order(&Vec::from_iter(line.iter().map(|pair| pair.0)), k % 2 == 1)
                .into_iter()
                .map(|at| line[at])
                .collect()
        };
        let expected: (Vec<_>, Vec<_>) =
            by_lines(&pairs, (shape, axis), shape[axis], sort).into_iter().unzip();
        let both = if k % 2 == 1 {
            sort_by_key_descending(&keys, &values, axis)?
        } else {
            sort_by_key(&keys, &values, axis)?
        };
        let together = both.to_tensor()?;
        for (keys, values) in
            [(together.0.to_vec()?, together.1.to_vec()?), (both.0.to_vec()?, both.1.to_vec()?)]
        {
            assert_same(&exactly(&keys), &exactly(&expected.0), (shape, axis));
            assert_same(&values, &expected.1, (shape, axis));
        }
    }
    Ok(())
}

#[test]
fn sorts_of_each_length_along_each_axis() -> Result {
    check_sort::<f32>()?;
    check_sort::<u8>()
}

#[test]
fn argsorts_are_stable_both_ways() -> Result {
    let x =
        Tensor::from_vec([1, 1, 6], vec![3.0, f32::NAN, -0.0, 0.0, f32::NEG_INFINITY, -f32::NAN])?;
    assert_eq!(x.argsort(-1).to_vec()?, [4, 2, 3, 0, 1, 5]);
    check_argsort::<f32>()?;
    check_argsort::<i64>()
}

#[test]
fn values_follow_their_keys() -> Result {
    check_by_key::<f16, _>(|bits| [bits, !bits, 7])
}

#[test]
fn a_sort_is_an_operand_and_takes_any_view() -> Result {
    for len in [50, 9000] {
        let (_, x) = numbers::<f32>([2, len, 2], false);
        let view = x.flip(1)?.t();
        let (sorted, mut wide) =
            (view.to_tensor()?.sort(1).to_tensor()?, Tensor::zeros([2, len, 4])?);
        wide.view_mut().slice(s![.., .., ..;2])?.assign(view.sort(1)).run()?;
        assert_eq!(wide.slice(s![.., .., ..;2])?.to_vec()?, sorted.to_vec()?);
        assert_eq!(take_along_axis(view, view.argsort(1), 1)?.to_vec()?, sorted.to_vec()?);
        assert_eq!(x.slice(s![.., ..0])?.sort(1).to_vec()?, []);
        assert_error(x.sort(3).to_vec(), &["axis 3", "rank 3"]);
        assert_error(take_along_axis(view, sorted.slice(s![.., ..1])?.argsort(1), 5), &["axis 5"]);
    }
    Ok(())
}

#[test]
fn a_sort_takes_one_more_copy_and_a_tenth() -> Result {
    let x = Tensor::<f32, 3>::zeros([1, 1, 1 << 20])?;
    let scratch = |text: String| -> usize {
        let lines = text
            .lines()
            .filter_map(|line| line.split_once("temporary of ").or(line.split_once("scratch of ")));
        lines.map(|(_, rest)| rest.split(' ').next().unwrap().parse::<usize>().unwrap()).sum()
    };
    for view in [x.view(), x.flip(2)?] {
        assert!(scratch(view.sort(2).describe()?) <= 4 * x.len() * 11 / 10);
        assert!(scratch(view.argsort(2).describe()?) <= 12 * x.len() * 11 / 10);
    }
    Ok(())
}

#[test]
fn distinct_items_with_counts_and_inverse() -> Result {
    let small = Tensor::from_vec([1, 1, 5], vec![2.0, f32::NAN, 1.0, f32::NAN, 2.0])?;
    assert_eq!(format!("{:?}", small.unique()?.to_vec()?), "[1.0, 2.0, NaN]");
    for shape in [[0, 1, 1], [1, 1, 1], [3, 50, 70]] {
        let (host, x) = numbers::<f32>(shape, true);
        let mut sorted = host.clone();
        sorted.sort_by(compare);
        let runs = Vec::from_iter(sorted.chunk_by(|a, b| compare(a, b).is_eq()));
        let ((values, counts), inverse) = (x.unique_counts()?, x.unique_inverse()?.1);
        assert_eq!(counts.to_vec()?, Vec::from_iter(runs.iter().map(|run| run.len() as i64)));
        let (values, inverse) = (values.to_vec()?, inverse.to_vec()?);
        assert!(values.iter().zip(&runs).all(|(value, run)| compare(value, &run[0]).is_eq()));
        assert!(
            inverse.iter().zip(&host).all(|(&k, item)| compare(&values[k as usize], item).is_eq())
        );
    }
    Ok(())
}

#[test]
fn searches_find_either_side_of_equals() -> Result {
    let (values, x) = numbers::<f32>([2, 3, 70], true);
    for len in [0, 1, 2, 37, 64] {
        let mut sorted = numbers::<f32>([1, 1, len], true).0;
        sorted.sort_by(compare);
        for (side, limit) in [(Side::Left, 0), (Side::Right, 1)] {
            let expected = values.iter().map(|value| {
                sorted.partition_point(|own| (compare(own, value) as i32) < limit) as i64
            });
            assert_same(
                &searchsorted(&row(&sorted), &x, side)?.to_vec()?,
                &Vec::from_iter(expected),
                (len, side),
            );
        }
    }
    Ok(())
}

#[test]
fn interpolation_is_numpys() -> Result {
    let x = row([-5.0f32, 0.0, 0.5, 1.0, 2.0, 3.0, 3.5, 4.0, f32::INFINITY, f32::NAN]);
    let at = |xp: &[f32], fp: &[f32]| {
        Ok::<_, matx::Error>(format!("{:?}", interp(&x, &row(xp), &row(fp))?.to_vec()?))
    };
    assert_eq!(
        at(&[0., 1., 1., 3., 4.], &[2., 4., 10., 0., f32::INFINITY])?,
        "[2.0, 2.0, 3.0, 10.0, 5.0, 0.0, inf, inf, inf, NaN]"
    );
    assert_eq!(at(&[1.], &[7.])?, "[7.0, 7.0, 7.0, 7.0, 7.0, 7.0, 7.0, 7.0, 7.0, NaN]");
    assert_error(at(&[0.0, 0.7, 0.3], &table([3], |_| 0.0)), &["number 2 is 0.3", "sorting.rs"]);
    assert_error(at(&[0.0, f32::NAN, 1.0], &[0.0; 3]), &["number 1 is NaN"]);
    assert_error(at(&[0.0, 1.0], &[0.0]), &["2 points", "1 values"]);
    Ok(())
}
