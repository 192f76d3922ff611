//! Reductions and scans.

use matx::prelude::*;
use matx::{Complex, Rank, Tolerance, assert_close, f16, shape};

use crate::model::{Model, for_random_views};
use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

const NAN: f32 = f32::NAN;

/// `f` of the items of each output, in row-major order.
fn grouped<T>(model: &Model, axes: &[usize], f: impl Fn(Vec<u32>) -> T) -> Vec<T> {
    let part = |reduced| {
        <[usize; 3]>::from_fn(|k| if axes.contains(&k) == reduced { model.shape[k] } else { 1 })
    };
    table(part(false), |kept| {
        f(table(part(true), |at| model.at(Rank::from_fn(|k| kept[k] + at[k]))))
    })
}

fn check_axes(view: View<u32, 3>, model: &Model, axes: &[usize], seed: u64) {
    macro_rules! over {
        ($reduction:expr) => {
            match *axes {
                [] => $reduction.axes([0; 0]).to_vec(),
                [a] => $reduction.axis(a).keepdims().to_vec(),
                [a, b] => $reduction.axes([a, b]).keepdims().to_vec(),
                _ => $reduction.keepdims().to_vec(),
            }
        };
    }
    let context = (seed, model.shape, axes);
    let sums = grouped(model, axes, |items| items.into_iter().map(u64::from).sum::<u64>());
    assert_same(&over!(view.sum()).unwrap(), &sums, context);
    // Few values, so that there are many ties.
    let first_greatest =
        |items: Vec<u32>| (0..items.len()).rev().max_by_key(|&k| items[k] % 50).map(|k| k as i64);
    match over!((view % 50).argmax()) {
        Ok(found) => assert_same(
            &found.into_iter().map(Some).collect::<Vec<_>>(),
            &grouped(model, axes, first_greatest),
            context,
        ),
        Err(_) => assert!(axes.iter().any(|&k| model.shape[k] == 0)),
    }
}

#[test]
fn any_axes_of_any_view_match_a_plain_loop() {
    for_random_views(300, |view, model, rng, seed| {
        let mask = rng.u8(..8);
        check_axes(view, model, &(0..3).filter(|k| mask >> k & 1 == 1).collect::<Vec<_>>(), seed);
    });
}

#[test]
fn long_and_awkward_shapes_match_a_plain_loop() {
    for shape in [
        [1, 1, 300_007],
        [1, 100_003, 3],
        [3, 1, 100_000],
        [1, 1030, 516],
        [70, 33, 130],
        [40_000, 2, 4],
        [2, 4201, 8],
    ] {
        let (source, model) = (tensor(shape, mix), Model::new(shape, mix));
        for axes in [&[0, 1][..], &[1], &[2], &[0, 2], &[0, 1, 2]] {
            check_axes(source.view(), &model, axes, 0);
        }
        (0..3).for_each(|axis| check_scan(source.view(), &model, axis, 0));
    }
}

fn check_scan(view: View<u32, 3>, model: &Model, axis: usize, seed: u64) {
    // Composing `x -> a * x + b` is associative, but not commutative.
    let compose =
        |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)];
    let mut expected: Vec<_> = model.values.iter().map(|&x| [x | 1, x >> 5]).collect();
    let stride: usize = model.shape[axis + 1..].iter().product();
    for k in (0..expected.len()).filter(|&k| shape::unravel(k, model.shape)[axis] > 0) {
        expected[k] = compose(expected[k - stride], expected[k]);
    }
    let found = apply(|x| [x | 1, x >> 5], view).scan(axis, [1, 0], compose).to_vec().unwrap();
    assert_same(&found, &expected, (seed, model.shape, axis));
}

#[test]
fn scans_keep_their_order_along_any_axis_of_any_view() {
    for_random_views(200, |view, model, rng, seed| check_scan(view, model, rng.usize(..3), seed));
}

#[test]
fn nan_ties_and_nothing_behave_as_in_numpy() -> Result {
    assert!(row([NAN, 1.0]).max().item()?.is_nan() && row([1.0, NAN]).min().item()?.is_nan());
    for (values, greatest, least) in [
        ([1.0, NAN, 3.0], 1, 1),
        ([-3.0, -1.0, -7.0], 1, 2),
        ([f32::NEG_INFINITY; 3], 0, 0),
        ([2.0, NAN, NAN], 1, 1),
    ] {
        assert_eq!((row(values).argmax().item()?, row(values).argmin().item()?), (greatest, least));
    }
    let nothing = row([0f32; 0]);
    assert_eq!((nothing.sum().item()?, nothing.prod().item()?), (0.0, 1.0));
    assert_eq!((nothing.any().item()?, nothing.all().item()?), (false, true));
    assert!(nothing.mean().item()?.is_nan() && nothing.var().item()?.is_nan());
    assert_error(nothing.max().item(), &["max of no items", "[0]"]);

    let b = row([0.0, -0.0, NAN, 2.0]);
    assert_eq!((b.any().item()?, b.all().item()?, b.count_nonzero().item()?), (true, false, 2));
    assert_eq!(tensor([], |_| 5.0f32).sum().item()?, 5.0);
    assert_eq!(row([2.0f32, 3., 4.]).cumprod(-1).to_vec()?, [2., 6., 24.]);
    Ok(())
}

#[test]
fn small_types_accumulate_in_wider_ones() -> Result {
    assert_eq!(row([f16::ONE; 4096]).sum().item()?.to_f32(), 4096.0);
    assert_eq!(row([f16::from_f32(60000.0); 2]).mean().item()?.to_f32(), 60000.0);
    assert_eq!(tensor([64, 1000], |_| 255u8).sum().axis(0).to_vec()?, [64 * 255; 1000]);
    assert_eq!(row([[255u8, 1, 0], [255, 2, 1]]).mean().item()?, [255.0, 1.5, 0.5]);
    Ok(())
}

#[test]
fn float_sums_are_accurate_and_repeatable_along_any_axis() -> Result {
    let (len, tolerance) = (3_000_000, Tolerance::new(2e-6, 0.0));
    let tenths = matx::full([len, 4], 0.1f32).to_tensor()?;
    assert_close!(&tenths.sum().axis(0).to_tensor()?, &row([3e5; 4]), tolerance);
    assert_close!(&tenths.t().sum().axis(1).to_tensor()?, &row([3e5; 4]), tolerance);
    assert_close!(
        &tenths.reshape([-1, 100])?.sum().axis(0).to_tensor()?,
        &row([12e3; 100]),
        tolerance
    );
    assert_close!(tenths.cumsum(0).to_tensor()?.slice(s![-1])?, &row([3e5; 4]), tolerance);

    let noise = tensor([1_000_003], |at| mix(at) as i32 as f32);
    let first = noise.sum().item()?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    assert!(
        (0..5).all(|_| noise.sum().item() == Ok(first))
            && one_thread.install(|| noise.sum().item()) == Ok(first)
    );
    Ok(())
}

#[test]
fn variance_survives_a_large_offset() -> Result {
    let b = tensor([200_000], |[k]| 1e6 + (k % 4) as f32);
    assert!((b.var().item()? - 1.25).abs() < 1e-5);
    assert_eq!(row([1i32, 2, 3]).std().ddof(1).item()?, 1.0);
    assert!(
        row([1.0, f32::INFINITY]).var().item()?.is_nan()
            && row([2.0f32]).var().ddof(1).item()?.is_nan()
    );
    Ok(())
}

#[test]
fn results_are_assigned_to_any_destination() -> Result {
    let b = Tensor::from_vec([2, 3], vec![1i64, 1, 0, 1, 0, 0])?;
    let kept = b.sum().axis(0).keepdims().to_tensor()?;
    assert_eq!((kept.shape(), kept.to_vec()?), ([1, 3], vec![2, 1, 0]));
    let mut a = Tensor::zeros([2, 3])?;
    a.assign(b.sum().axis(-1).keepdims()).run()?;
    assert_eq!(a.to_vec()?, [2, 2, 2, 1, 1, 1]);
    a.view_mut().flip(1)?.assign(b.cumsum(1)).run()?;
    assert_eq!(a.to_vec()?, [2, 2, 1, 1, 1, 1]);
    a.view_mut().slice(s![1])?.assign(b.sum().axis(0)).run()?;
    assert_eq!(a.to_vec()?, [2, 2, 1, 2, 1, 0]);
    assert_error(a.assign(b.sum().axis(1)).run(), &["[2]", "[2, 3]"]);
    assert_error(b.sum().axes([1, -1]).keepdims().shape(), &["twice"]);
    assert_error(b.sum().axis(2).shape(), &["axis 2", "rank 2"]);
    assert_error(b.cumsum(2).shape(), &["axis 2", "rank 2"]);
    Ok(())
}

#[test]
fn a_panic_in_any_pass_is_an_error_and_never_a_hang() -> Result {
    // One element panics, then one in each warp, then all.
    for every in [1 << 30, 37, 1] {
        let ramp = Tensor::from_vec([300, 400], (0..120_000u32).collect())?;
        let risky = apply(move |x: u32| 7 / (x.abs_diff(60_000) % every), &ramp);
        let words = ["divide by zero", "reductions.rs"];
        assert_error(risky.sum().axes([0, 1]).keepdims().to_vec(), &words);
        assert_error(risky.sum().axis(0).to_vec(), &words);
        assert_error(risky.cumsum(1).to_vec(), &words);
        assert_error(risky.nonzero(), &words);
        assert_error(risky.find(99), &words);
        let (mut found, mut count) = (Tensor::zeros([2, 500])?, Tensor::zeros([])?);
        assert_error(
            risky.nonzero_into(&mut found, &mut count).and_then(|()| count.item()),
            &words,
        );
        assert_error(
            ramp.reduce(0, |a, b| a.checked_add(b).expect("too much")).item(),
            &["too much"],
        );
        assert_eq!(ramp.find(401)?, Some([1, 1]));
    }
    Ok(())
}

#[test]
fn a_product_is_spoilt_only_if_the_whole_overflows() -> Result {
    let zero_first = tensor([32], |[k]| if k == 0 { 0.0 } else { 1e10f32 });
    assert_eq!((zero_first.prod().item()?, zero_first.cumprod(0).to_vec()?), (0.0, vec![0.0; 32]));

    // Any lane, team or stretch that takes every other item overflows or underflows.
    let (len, large) = (200_000, 2f32.powi(120));
    let seesaw = tensor([len], |[k]| if k % 2 == 0 { large } else { -1.0 / large });
    assert_eq!(seesaw.prod().item()?, 1.0);
    assert_same(
        &seesaw.cumprod(0).to_vec()?,
        &table([len], |[k]| [large, -1.0, -large, 1.0][k % 4]),
        "seesaw",
    );
    let turning = seesaw.cast::<f64>().with_im(0.0) * Complex::new(0.0, 1.0);
    assert_eq!(turning.prod().item()?, Complex::new(1.0, 0.0));

    let (least, inf) = (f32::from_bits(1), f32::INFINITY);
    for (items, expected) in [
        ([large, large, -large], -inf),
        ([least, large, large], 2f32.powi(91)),
        ([least, 0.75, 2.0], 2.0 * least),
        ([least, least, -1.0], -0.0),
        ([inf, least, least], inf),
    ] {
        assert_eq!(row(items).prod().item()?.to_bits(), expected.to_bits(), "{items:?}");
    }
    // Six floats of any size have a product that an `f64` holds.
    let mut random = fastrand::Rng::with_seed(1);
    let items: Vec<f32> =
        (0..60_000).map(|_| f32::from_bits(random.u32(..inf.to_bits()))).collect();
    let rows = Tensor::from_vec([10_000, 6], items.clone())?;
    let (running, whole) = (rows.cumprod(1).to_vec()?, rows.prod().axis(1).to_vec()?);
    let ends = whole.iter().enumerate().map(|(k, found)| (6 * k + 5, found));
    for (k, &found) in running.iter().enumerate().chain(ends) {
        let exact = items[k / 6 * 6..=k].iter().map(|&x| f64::from(x)).product::<f64>() as f32;
        assert!(
            found.to_bits().abs_diff(exact.to_bits()) <= 5,
            "item {k}: {found:e}, not {exact:e}"
        );
    }
    assert!(row([0.0, 2.0, inf]).prod().item()?.is_nan());
    assert_eq!(row([[200u8, 3], [200, 5]]).prod().item()?, [40_000, 15]);
    Ok(())
}

/// The identity is copied out of the kernel's parameter, and is then one of two arrays to choose from.
#[test]
fn a_partial_result_may_be_a_whole_histogram() -> Result {
    use std::array::from_fn;
    let x = tensor([1000], |[k]| k as u32);
    let bins = apply(|v: u32| from_fn::<u32, 32, _>(|i| u32::from(v as usize % 32 == i)), &x);
    let counts = bins.reduce([0u32; 32], |a, b| from_fn(|i| a[i] + b[i])).item()?;
    assert_eq!(counts, from_fn(|i| if i < 8 { 32 } else { 31 }));
    Ok(())
}
