//! `nonzero` and `select`.

use matx::prelude::*;
use matx::shape;

use crate::model::{Model, for_random_views};
use crate::support::{Result, assert_error, assert_same, mix, row, tensor};

fn check(view: View<u32, 3>, model: &Model, below: u32, seed: u64) {
    let kept: Vec<usize> =
        (0..model.values.len()).filter(|&k| model.values[k] % 100 < below).collect();
    let coordinates = [0, 1, 2].map(|axis| {
        kept.iter().map(|&k| shape::unravel(k, model.shape)[axis] as i64).collect::<Vec<_>>()
    });
    let (mask, context) = ((view % 100).lt(below), (seed, model.shape, below));
    let found = mask.nonzero().unwrap();
    assert_eq!(found.shape(), [3, kept.len()], "{context:?}");
    assert_same(&found.to_vec().unwrap(), &coordinates.concat(), context);
    let values: Vec<_> = kept.iter().map(|&k| model.values[k]).collect();
    assert_same(&view.select(mask).unwrap().to_vec().unwrap(), &values, context);
}

#[test]
fn any_view_at_any_density_matches_a_plain_loop() {
    for_random_views(200, |view, model, rng, seed| {
        check(view, model, rng.choice([0, 1, 50, 100]).unwrap(), seed)
    });
    let shape = [3, 517, 701];
    [1, 10, 100]
        .into_iter()
        .for_each(|below| check(tensor(shape, mix).view(), &Model::new(shape, mix), below, 0));
}

#[test]
fn items_are_tested_in_their_own_type() -> Result {
    assert_eq!(row([1e-50, 0.0, -0.0, f64::NAN]).nonzero()?.to_vec()?, [0, 3]);
    assert_eq!(row([1u8, 0, 0, 1]).slice(s![2..])?.nonzero()?.to_vec()?, [1]);
    assert_eq!(tensor([], |_| 3u8).nonzero()?.shape(), [0, 1]);
    Ok(())
}

#[test]
fn a_fixed_capacity_keeps_the_first_and_counts_all() -> Result {
    let (b, mut count) = (tensor([40_000], |[k]| u8::from(k % 10_000 == 7)), Tensor::zeros([])?);
    for (capacity, expected) in
        [(0, &[][..]), (3, &[7, 10_007, 20_007]), (5, &[7, 10_007, 20_007, 30_007, -1])]
    {
        let mut found = tensor([1, capacity], |_| -1);
        b.nonzero_into(&mut found, &mut count)?;
        assert_eq!((count.item()?, &found.to_vec()?[..]), (4, expected));
    }
    assert_error(b.nonzero_into(&mut Tensor::zeros([2, 3])?, &mut count), &["[2, 3]", "[40000]"]);
    Ok(())
}

#[test]
fn select_broadcasts_its_mask_and_evaluates_only_what_it_keeps() -> Result {
    let b = Tensor::from_vec([2, 3], vec![1i32, 0, 2, 3, 0, 6])?;
    assert_eq!((6i32 / &b).select(&row([true, false, true]))?.to_vec()?, [6, 3, 2, 1]);
    assert_error((6i32 / &b).select(&row([true, false])), &["[2]", "[2, 3]"]);
    Ok(())
}
