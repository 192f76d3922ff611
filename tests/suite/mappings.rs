//! Operators that move elements about.

use matx::prelude::*;
use matx::{Pad, Rank};

use crate::model::{Model, for_random_views};
use crate::support::{Result, assert_error, mix, row, tensor};

#[test]
fn rolls_tiles_and_resampling_match_a_model() {
    for_random_views(100, |view, model, rng, seed| {
        let (shape, axis, shift, factor) =
            (model.shape, rng.usize(..3), rng.i64(-2000..2000), rng.usize(1..4));
        let back = |at: [usize; 3], by: i64| {
            at.with(axis, (at[axis] as i64 - by).rem_euclid(shape[axis] as i64) as usize)
        };
        model.read(shape, |at| back(at, shift)).check(matx::roll(view, shift, axis).unwrap(), seed);
        let shifted = matx::fftshift(view, [axis]).unwrap();
        model.read(shape, |at| back(at, shape[axis] as i64 / 2)).check(shifted, seed);
        model.check(matx::ifftshift(shifted, [axis]).unwrap(), seed);

        let tiled = [shape[0], shape[1] * 2, shape[2] * factor];
        model
            .read(tiled, |at| Rank::from_fn(|k| at[k] % shape[k]))
            .check(matx::tile(view, [2, factor]).unwrap(), seed);

        let longer = shape.with(axis, shape[axis] * factor);
        let repeated = model.read(longer, |at| at.with(axis, at[axis] / factor));
        repeated.check(matx::repeat(view, factor, axis).unwrap(), seed);
        let sparse = matx::upsample(view, factor, axis).unwrap();
        Model::new(longer, |at| if at[axis] % factor == 0 { repeated.at(at) } else { 0 })
            .check(sparse, seed);
        model.check(matx::downsample(sparse, factor, axis).unwrap(), seed);
    });
}

#[test]
fn joins_takes_and_products_match_a_model() {
    for_random_views(100, |view, model, rng, seed| {
        let (shape, axis) = (model.shape, rng.usize(..3));
        let len = shape[axis];
        let joined = Model::new(shape.with(axis, 3 * len), |at| {
            model.at(at.with(axis, at[axis] % len)) ^ u32::from(at[axis] / len == 1)
        });
        joined.check(matx::concat((view, view ^ 1, view), axis).unwrap(), seed);
        let stacked = Model::new([shape[0], 2, shape[1], shape[2]], |[i, part, j, k]| {
            model.at([i, j, k]) ^ part as u32
        });
        stacked.check(matx::stack([view ^ 0, view ^ 1], 1).unwrap(), seed);

        let picks: Vec<i32> = (0..len.min(9)).map(|_| rng.i32(-(len as i32)..len as i32)).collect();
        let taken = model.read(shape.with(axis, picks.len()), |at| {
            at.with(axis, picks[at[axis]].rem_euclid(len as i32) as usize)
        });
        taken.check(matx::take(view, &row(&picks), axis).unwrap(), seed);

        let small = tensor([2, 1, 3], |at| mix(at) % 7);
        let product = Model::new([2 * shape[0], shape[1], 3 * shape[2]], |[i, j, k]| {
            (model.at([i / 2, j, k / 3]) >> 4) * (mix([i % 2, 0, k % 3]) % 7)
        });
        product.check(matx::kron(view >> 4, &small).unwrap(), seed);
    });
}

#[test]
fn each_padding_matches_numpy() -> Result {
    let b = row([1, 2, 3]);
    for (mode, expected) in [
        (Pad::Constant(9), [9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9]),
        (Pad::Edge, [1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3]),
        (Pad::Reflect, [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]),
        (Pad::Symmetric, [2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1]),
        (Pad::Wrap, [2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]),
    ] {
        assert_eq!(matx::pad(&b, [(5, 4)], mode)?.to_vec()?, expected, "{mode:?}");
        let column = matx::pad(b.reshape([3, 1])?, [(5, 4), (0, 1)], mode)?.to_vec()?;
        let beside = |x| if mode == Pad::Constant(9) { [x, 9] } else { [x, x] };
        assert_eq!(column, expected.map(beside).as_flattened(), "{mode:?}");
    }
    assert_eq!(matx::pad(&row([0; 0]), [(1, 1)], Pad::Constant(4))?.to_vec()?, [4, 4]);
    Ok(())
}

#[test]
fn mappings_broadcast_like_any_operand() -> Result {
    let (column, line) = (tensor([3, 1], |[i, _]| i as i32), row([10, 20]));
    assert_eq!((matx::roll(&column, 1, 0)? + &line).to_vec()?, [12, 22, 10, 20, 11, 21]);
    assert_eq!(matx::outer(&column, &line)?.shape()?, [3, 1, 2]);
    assert_eq!(matx::outer(&column, &line)?.to_vec()?, [0, 0, 10, 20, 20, 40]);
    Ok(())
}

#[test]
fn a_bad_index_of_take_names_its_line_and_the_next_run_works() -> Result {
    let values = Tensor::from_vec([10], (0..10).collect())?;
    let (take, line) = (|k: i64| matx::take(&values, matx::full([1], k), 0)?.to_vec(), line!());
    for bad in [20, -11, i64::MIN] {
        assert_error(
            take(bad),
            &[&format!("index {bad} is out"), "length 10", &format!("mappings.rs:{line}:")],
        );
        assert_eq!(take(-1)?, [9]);
    }
    Ok(())
}

#[test]
fn bad_arguments_are_errors_with_the_values() -> Result {
    let (b, c) = (Tensor::<i32, 2>::zeros([2, 3])?, Tensor::<i32, 2>::zeros([0, 4])?);
    assert_error(matx::concat([&b, &c], 0), &["[2, 3]", "[0, 4]", "axis 0"]);
    assert_error(matx::stack([&b, &c], 0), &["[2, 3]", "[0, 4]"]);
    assert_error(matx::roll(&b, 1, -3), &["axis -3"]);
    assert_error(matx::pad(&b, [(1, 1)], Pad::Edge), &["[(1, 1)]", "[2, 3]"]);
    assert_error(matx::pad(&c, [(1, 1); 2], Pad::Edge), &["empty axis", "[0, 4]"]);
    assert_error(matx::pad(&b, [(usize::MAX, 1); 2], Pad::Edge), &["overflows"]);
    assert_error(matx::tile(&b, [usize::MAX]), &["overflows"]);
    assert_error(matx::upsample(&b, 0, 0), &["factor of 0"]);
    assert_error(matx::roll(apply_idx(|[i]| i), 1, 0), &["broadcast_to"]);
    Ok(())
}
