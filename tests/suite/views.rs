//! Views of tensors and of expressions, and the shape algebra under them.

use matx::prelude::*;
use matx::{Rank, shape};

use crate::model::{Model, Rearrangement, for_random_views};
use crate::support::{Result, assert_error, assert_same, mix, row, tensor};

#[test]
fn random_chains_of_views_and_operators_match_a_model() {
    for_random_views(400, |view, model, rng, seed| {
        model.check(view, seed);
        let (step, flips) = (Rearrangement::random(rng, model.shape), rng.bool());
        let mixed = Model::new(model.shape, |at| {
            model.at(at) >> 3 ^ model.at(at.with(2, model.shape[2] - 1 - at[2]))
        });
        let expression = (view >> 3) ^ view.flip(-1).unwrap();
        mixed.check(expression, seed);
        step.of_model(&mixed, flips).check(step.of(expression, flips), seed);
    });
}

#[test]
fn any_view_or_expression_can_be_reshaped() {
    for_random_views(300, |view, model, rng, seed| {
        let len = model.values.len();
        let rows = (1..=rng.usize(1..=40)).rfind(|&rows| len.is_multiple_of(rows)).unwrap();
        let reshaped = Model { shape: [rows, len / rows], values: model.values.clone() };
        reshaped.check(view.reshape([rows as i64, -1]).unwrap(), seed);
        reshaped.check((view ^ 0).reshape(reshaped.shape).unwrap(), seed);
        if let Ok(restrided) = view.restride(reshaped.shape) {
            reshaped.check(restrided, seed);
        }
    });
}

#[test]
fn random_mutable_views_are_written_and_nothing_else_is() {
    for_random_views(200, |view, model, rng, seed| {
        let (step, flips) = (Rearrangement::random(rng, model.shape), rng.bool());
        let places = Model::new(model.shape, |at| shape::ravel(at, model.shape) as u32);
        let (mut target, mut expected) = (view.to_tensor().unwrap(), model.clone());
        step.of_model(&places, flips)
            .values
            .iter()
            .for_each(|&k| expected.values[k as usize] = !model.values[k as usize]);
        step.of(target.view_mut(), flips).assign(!step.of(view, flips)).run().unwrap();
        expected.check(&target, seed);
    });
}

#[test]
fn slices_mean_what_they_do_in_numpy() -> Result {
    let b = row([0u32, 1, 2, 3, 4]);
    assert_eq!(b.slice(s![-2..])?.to_vec()?, [3, 4]);
    assert_eq!(b.slice(s![..;-2])?.to_vec()?, [4, 2, 0]);
    assert_eq!(b.slice(s![3..0;-1])?.to_vec()?, [3, 2, 1]);
    assert_eq!(b.slice(s![-99..99])?.shape(), [5]);
    assert_eq!(b.slice(s![4..1])?.shape(), [0]);
    assert_eq!(b.slice(s![1..=-1])?.to_vec()?, [1, 2, 3, 4]);
    assert_eq!(b.slice(s![-1])?.to_tensor()?.item()?, 4);
    assert_eq!(b.slice(s![2])?.unsqueeze(0)?.squeeze(-1)?.to_vec()?, [2]);
    Ok(())
}

#[test]
fn bad_axes_ranges_and_shapes_are_errors_with_the_values() -> Result {
    let b = Tensor::<u32, 2>::zeros([2, 3])?;
    assert_error(b.flip(2), &["axis 2", "rank 2"]);
    assert_error(b.permute([0, -2]), &["[0, -2]", "twice"]);
    assert_error(b.slice(s![2]), &["index 2", "length 2"]);
    assert_error(b.slice(s![..;0]), &["step of 0"]);
    assert_error(b.slice(s![.., .., ..]), &["3 slices", "[2, 3]"]);
    assert_error(b.squeeze(1), &["axis 1", "[2, 3]"]);
    assert_error(b.unsqueeze(3), &["at 3", "rank 2"]);
    assert_error(b.windows(1, 4, 1), &["length 4", "[2, 3]"]);
    assert_error(b.broadcast_to([2, 4]), &["[2, 3]", "[2, 4]"]);
    assert_error(b.reshape([4, -1]), &["6 elements", "[4, -1]"]);
    assert_error(b.t().restride([6]), &["[3, 2]", "without a copy"]);
    Ok(())
}

#[test]
fn shape_algebra() -> Result {
    assert_eq!(shape::broadcast([0], [1])?, [0]);
    assert_eq!(shape::broadcast([100, 200, 2, 3, 4], [2, 1, 4])?, [100, 200, 2, 3, 4]);
    assert!(shape::can_broadcast([4, 1], [3]) && !shape::can_broadcast([0], [2]));
    assert!(shape::broadcasts_to([1], [0]) && !shape::broadcasts_to([4, 1], [3]));
    assert_error(shape::infer([-1, 0], 0), &["any length"]);
    assert_error(shape::infer([-1, -1], 4), &["more than one -1"]);
    assert_error(shape::infer([-2, 2], 4), &["below -1"]);
    assert_error(shape::infer([2, 3], 1), &["1 elements", "[2, 3]"]);
    assert_error(shape::count([1 << 32, 1 << 32]), &["overflows"]);
    for axes in [[0, 0], [1, -1]] {
        assert_error(shape::reduced([2, 3], axes), &["twice"]);
        assert_error(shape::reduced_kept([2, 3], axes), &["twice"]);
    }
    assert_eq!(shape::reduced_kept([4, 5, 6], [-1, 0])?, [1, 5, 1]);
    assert_eq!((shape::insert_position(-1, 3)?, shape::insert_position(0, 0)?), (3, 0));
    assert_eq!((shape::join([2], [3, 4])?, shape::all_axes()), ([2, 3, 4], [0, 1, 2]));
    assert_eq!(shape::default_strides([2, 0, 3])?, [3, 3, 1]);
    assert_eq!(shape::restride([4, 6], [12, 2], [2, 12]), Some([24, 2]));
    assert_eq!(shape::restride([4, 6], [13, 2], [2, 12]), None);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Rgb(u8, u8, u8);

#[test]
fn bytes_are_read_as_pixels_and_back() -> Result {
    let mut bytes = tensor([2, 6], |[i, j]| (10 * i + j) as u8);
    let pixels = bytes.view().reinterpret::<Rgb>()?;
    assert_eq!(
        pixels.flip(1)?.to_vec()?,
        [Rgb(3, 4, 5), Rgb(0, 1, 2), Rgb(13, 14, 15), Rgb(10, 11, 12)]
    );
    assert_eq!(pixels.reinterpret::<u8>()?.shape(), [2, 6]);
    assert_error(bytes.view().reinterpret::<u32>(), &["6 bytes", "u32"]);
    assert_error(bytes.slice(s![.., 1..5])?.reinterpret::<u16>(), &["alignment"]);
    assert_error(bytes.flatten()?.pitched::<Rgb>([2, 2], 7), &["13 bytes", "12"]);
    assert_error(bytes.flatten()?.pitched::<Rgb>([2, 2], 5), &["pitch of 5", "6 bytes"]);
    bytes.view_mut().flatten()?.pitched([2, 1], 7)?.assign(Rgb(7, 8, 9)).run()?;
    assert_eq!(bytes.to_vec()?, [7, 8, 9, 3, 4, 5, 10, 7, 8, 9, 14, 15]);
    Ok(())
}

#[test]
fn the_parts_of_a_split_are_separate_destinations() -> Result {
    let mut a = tensor([3, 8, 1], mix);
    let (left, mut right) = a.view_mut().split_at(1, 4)?;
    right.assign(left.view()).run()?;
    assert_same(
        &a.to_vec()?,
        &Model::new([3, 8, 1], |[i, j, k]| mix([i, j % 4, k])).values,
        "halves",
    );
    assert_error(a.view_mut().split_at(0, 4), &["[3, 8, 1]", "at 4"]);
    assert_error(a.view_mut().unstack::<2>(), &["[3, 8, 1]", "2 parts"]);
    Ok(())
}
