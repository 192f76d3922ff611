//! Scatters, against a loop.

use matx::Complex;
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};
use crate::ties::{compare, exactly, number};

/// Items and elements: bins in shared memory, a cache, and a hash.
const SIZES: [(usize, usize); 6] =
    [(0, 3), (1, 1), (70_000, 5), (70_001, 3000), (90_000, 40_000), (900, 100_000)];

/// Half go to a few elements, and some count from the end.
fn indices(items: usize, elements: usize) -> Vec<i32> {
    table([items], |[k]| {
        (mix([k]) as usize % if k % 2 == 0 { elements } else { elements.min(3) }) as i32
            - if k % 5 == 0 { elements as i32 } else { 0 }
    })
}

fn looped<T: Copy, U: Copy>(
    mut old: Vec<U>,
    indices: &[i32],
    values: &[T],
    merge: impl Fn(U, T) -> U,
) -> Vec<U> {
    for (&index, &value) in indices.iter().zip(values) {
        let at = index.rem_euclid(old.len() as i32) as usize;
        old[at] = merge(old[at], value);
    }
    old
}

#[test]
fn the_last_value_wins_and_integers_wrap() -> Result {
    let mut two = row([0i16; 2]);
    two.scatter(&row([1, 1, 0]), &row([5, 7, 9])).run()?;
    assert_eq!(two.to_vec()?, [9, 7]);
    for (items, elements) in SIZES {
        let (at, values, old) = (
            indices(items, elements),
            table([items], |k| (mix(k) >> 9) as i16),
            table([elements], |k| mix(k) as i16),
        );
        let (mut last, mut sums, mut wide) =
            (row(&old), row(&old), Tensor::<i64, 1>::zeros([elements])?);
        last.scatter(&row(&at), &row(&values)).run()?;
        sums.scatter_add(&row(&at), &row(&values)).run()?;
        wide.scatter_add(&row(&at), row(&values).cast::<i64>() * 0x1234_5678).run()?;
        let mut latest = wide.to_tensor()?;
        latest.scatter(&row(&at), row(&values).cast::<i64>()).run()?;
        assert_same(
            &latest.to_vec()?,
            &looped(wide.to_vec()?, &at, &values, |_, new| new.into()),
            items,
        );
        assert_same(&last.to_vec()?, &looped(old.clone(), &at, &values, |_, new| new), items);
        assert_same(&sums.to_vec()?, &looped(old, &at, &values, i16::wrapping_add), items);
        let expected =
            looped(vec![0; elements], &at, &values, |sum, new| sum + i64::from(new) * 0x1234_5678);
        assert_same(&wide.to_vec()?, &expected, items);
    }
    Ok(())
}

#[test]
fn floats_are_rounded_once_and_extremes_keep_nan() -> Result {
    for (items, elements) in SIZES {
        let (at, old) =
            (indices(items, elements), table([elements], |k| number::<f32>(mix(k), false)));
        // In an `f64`, these add up with no rounding.
        let plain =
            table([items], |[k]| (mix([k, 1]) as i32 >> 8) as f32 * 0.5f32.powi(k as i32 % 11));
        for (values, start) in [
            (plain, vec![0.0; elements]),
            (table([items], |[k]| number::<f32>(mix([k, 2]), true)), old),
        ] {
            let ([mut sums, mut least, mut greatest], (i, v)) =
                ([(); 3].map(|()| row(&start)), (row(&at), row(&values)));
            sums.scatter_add(&i, &v).run()?;
            least.scatter_min(&i, &v).run()?;
            greatest.scatter_max(&i, &v).run()?;
            let extreme = |pick: fn(f32, f32) -> f32| {
                looped(start.clone(), &at, &values, |a, b| {
                    if a.is_nan() || b.is_nan() { f32::NAN } else { pick(a, b) }
                })
            };
            let total =
                looped(start.iter().map(|&x| f64::from(x)).collect(), &at, &values, |sum, x| {
                    sum + f64::from(x)
                });
            let numbers =
                |items: &[f32]| Vec::from_iter(exactly(items).into_iter().map(|item| item.0));
            assert_same(&numbers(&least.to_vec()?), &numbers(&extreme(f32::min)), items);
            assert_same(&numbers(&greatest.to_vec()?), &numbers(&extreme(f32::max)), items);
            for (found, sum) in sums.to_vec()?.into_iter().zip(total) {
                assert!(
                    compare(&found, &(sum as f32)).is_eq()
                        || (f64::from(found) - sum).abs() < 1e-40,
                    "{found} is not {sum}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn sums_neither_stall_nor_lose_small_values() -> Result {
    let mut one = row([0.0f32]);
    one.scatter_add(row([0]).broadcast_to([1 << 25])?, row([1.0]).broadcast_to([1 << 25])?)
        .run()?;
    assert_eq!(one.to_vec()?, [33_554_432.0]);
    let parts = [
        (1e300, 5e-324),
        (1e285, 1e-323),
        (-1e300, -0.0),
        (f64::MAX, 0.1),
        (f64::MAX, 0.2),
        (-f64::MAX, 0.3),
    ];
    let mut sums = row([Complex::new(0.0, 0.0); 2]);
    sums.scatter_add(
        &row([0u128, 0, 0, 1, 1, 1]),
        &row(parts.map(|(re, im)| Complex::new(re, im))),
    )
    .run()?;
    let [small, large] = sums.to_vec()?[..] else { unreachable!() };
    assert!(
        (small.re / 1e285 - 1.0).abs() < 1e-15
            && small.im == 1.5e-323
            && large == Complex::new(f64::MAX, 0.6),
        "{small} {large}"
    );
    Ok(())
}

#[test]
fn coordinates_axes_and_masks_reach_any_view() -> Result {
    let (shape, mut wide) = ([40, 30], Tensor::<i32, 2>::zeros([6, 5])?);
    let (ys, xs) = (tensor(shape, |at| (mix(at) % 7) as u8), tensor([30], |[k]| k as i64 % 3 - 1));
    wide.view_mut().slice(s![..;-2])?.t().scatter_add((&ys, &xs), 1).mask(ys.lt(5)).run()?;
    let mut expected = vec![0; 30];
    for (k, y) in ys.to_vec()?.into_iter().enumerate().filter(|item| item.1 < 5) {
        expected[(5 - 2 * ((k % 30 + 2) % 3)) * 5 + usize::from(y)] += 1;
    }
    assert_eq!(wide.to_vec()?, expected);

    let values = tensor(shape, |at| mix(at) as i32);
    for (axis, labels) in [(0, ys.slice(s![.., ..1])?), (0, ys.view()), (1, ys.view())] {
        let to = [[7, 30], [40, 7]][axis];
        let (mut greatest, mut expected) = (Tensor::zeros(to)?, vec![0; to[0] * to[1]]);
        greatest.scatter_max(labels, &values).axis(axis).run()?;
        for (k, label) in
            labels.broadcast_to(shape)?.to_vec()?.into_iter().map(usize::from).enumerate()
        {
            let at = [label * 30 + k % 30, k / 30 * 7 + label][axis];
            expected[at] = expected[at].max(mix([k / 30, k % 30]) as i32);
        }
        assert_eq!(greatest.to_vec()?, expected);
    }
    assert_error(wide.scatter_max(&ys, &values).axis(0).run(), &["[40, 30]", "[6, 5]"]);
    Ok(())
}

#[test]
fn a_bad_index_fails_the_destination_until_it_is_overwritten() -> Result {
    let mut sums = row([0i16; 3]);
    for bad in [3, -4] {
        _ = sums.scatter_add(&row([0, bad]), &row([1, 1])).run();
        assert_error(
            sums.to_vec(),
            &[&format!("index {bad} is out of bounds for a length of 3"), "suite/scatter.rs"],
        );
        _ = sums.scatter(&row([0, 1, 2]), &row([1, 1, 1])).run();
        assert_error(sums.to_vec(), &[&format!("index {bad}")]);
        sums.assign(0).run()?;
        assert_eq!(sums.to_vec()?, [0; 3]);
    }
    assert_error(sums.scatter(&row([0, 1]), &row([1, 1, 1])).run(), &["[2]", "[3]"]);
    Ok(())
}

#[test]
fn scatters_sorts_and_selections_are_replayed_on_new_inputs() -> Result {
    let (shape, labels) = ([1, 1, 70_000], tensor([70_000], |[k]| k as i32 % 2));
    let state = (
        Tensor::<f32, 3>::zeros(shape)?,
        Tensor::zeros(shape)?,
        Tensor::zeros([2])?,
        Tensor::zeros([])?,
    );
    let mut graph = Device::global()?.record(state, |(x, sorted, sums, middle)| {
        sorted.assign(x.sort(2)).run()?;
        sums.scatter_add(&labels, sorted.flatten()?).run()?;
        middle.assign(x.median()).run()
    })?;
    for turn in 1..4 {
        graph
            .state_mut()
            .0
            .copy_from(&tensor(shape, |[.., k]| if k < 4 { turn as f32 } else { 0.0 }))?;
        graph.replay()?;
        let (.., sums, middle) = graph.state();
        assert_eq!((sums.to_vec()?, middle.item()?), (vec![(turn * (turn + 1)) as f32; 2], 0.0));
    }
    Ok(())
}
