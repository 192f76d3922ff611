//! Closures, operators and destinations.

use matx::Rank;
use matx::prelude::*;

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

#[test]
fn the_front_door() -> Result {
    let b = Tensor::from_vec([2, 3], vec![1.0f32, 2., 3., 4., 5., 6.])?;
    let row = Tensor::from_vec([3], vec![10.0f32, 20., 30.])?;
    let mut a = Tensor::<f32, 2>::zeros([2, 3])?;

    a.assign(apply!(|x, i, j| x + (i + j) as f32, &b, index(0), index(1))).run()?;
    assert_eq!(a.to_vec()?, [1., 3., 5., 5., 7., 9.]);
    a.assign(apply(|(x, i, j)| x - (i + j) as f32, (&b, index(0), index(1)))).run()?;
    assert_eq!(a.to_vec()?, [1., 1., 1., 3., 3., 3.]);
    a.assign(2.0 * &b + &row).run()?;
    assert_eq!(a.to_vec()?, [12., 24., 36., 18., 30., 42.]);
    let src = b.view();
    a.assign(apply_idx(move |[i, j]| src[[i, 2 - j]])).run()?;
    assert_eq!(a.to_vec()?, [3., 2., 1., 6., 5., 4.]);
    a.update(|old, x| old * 0.5 + x, &b).run()?;
    assert_eq!(a.to_vec()?, [2.5, 3., 3.5, 7., 7.5, 8.]);
    a.map_inplace(|x| -x).run()?;
    assert_eq!(a.to_vec()?, [-2.5, -3., -3.5, -7., -7.5, -8.]);

    a.assign(b.flip(1)?).run()?;
    assert_eq!(a.to_vec()?, [3., 2., 1., 6., 5., 4.]);
    let t = b.t().to_tensor()?;
    assert_eq!((t.shape(), t.to_vec()?), ([3, 2], vec![1., 4., 2., 5., 3., 6.]));
    assert_eq!(b.slice(s![.., 1..;2])?.to_vec()?, [2., 5.]);
    assert_eq!(b.reshape([-1, 2])?.shape(), [3, 2]);
    Ok(())
}

#[test]
fn apply_takes_one_operand_or_eight_or_only_indices() -> Result {
    let b = row([1, 2, 3]);
    assert_eq!(apply!(|x| x * x, &b).to_vec()?, [1, 4, 9]);
    let eight = apply!(
        |a, b, c, d, e, f, g, h| a + b * c + i32::from(d) + e as i32 + f + g as i32 + i32::from(h),
        &b,
        &b,
        10,
        3u8,
        0.5f64,
        &b * 100,
        index(-1),
        true
    );
    assert_eq!(eight.to_vec()?, [115, 227, 339]);
    let mut a = Tensor::zeros([2, 2])?;
    a.assign(apply!(|j, i| 10 * i + j, index(1), index(0))).run()?;
    assert_eq!(a.to_vec()?, [0, 1, 10, 11]);
    Ok(())
}

#[test]
fn index_follows_the_destination_and_index_of_its_tensor() -> Result {
    let like = Tensor::<u8, 1>::zeros([72])?;
    let mut a = Tensor::zeros([3, 5, 72])?;
    for axis in 0..3 {
        a.assign(index(axis) * 1000 + index_of(&like, 0)).run()?;
        assert_same(&a.to_vec()?, &table([3, 5, 72], |at| at[axis] * 1000 + at[2]), axis);
    }
    assert_error(a.assign(index(3) * 1000 + index_of(&like, 0)).run(), &["axis 3", "rank 3"]);
    assert_error(a.assign(index(0) * 1000 + index_of(&like, 1)).run(), &["axis 1", "rank 1"]);
    Ok(())
}

#[test]
fn every_rank_works() -> Result {
    fn check<R: Rank>(shape: R) -> Result {
        let (b, mut a) = (tensor(shape, mix), matx::TensorOf::zeros(shape)?);
        a.assign(b.t().t() ^ 5).run()?;
        assert_same(&a.to_vec()?, &table(shape, |at| mix(at) ^ 5), shape);
        let reversed = |at: R| R::from_fn(|k| at[R::N - 1 - k]);
        let c = tensor(reversed(shape), mix);
        a.assign(c.t() ^ 5).run()?;
        assert_same(&a.to_vec()?, &table(shape, |at| mix(reversed(at)) ^ 5), shape);
        Ok(())
    }
    check([])?;
    check([77])?;
    check([300, 260])?;
    check([3, 5, 8])?;
    check([2, 3, 4, 5])?;
    check([2, 3, 1, 5, 4])?;
    check([2, 3, 4, 3, 2, 12])?;
    check([2, 3, 2, 1, 2, 3, 2, 4])
}

#[test]
fn long_thin_shapes_are_filled() -> Result {
    for shape in [[70000, 1, 1], [1, 70000, 1], [65, 1, 1], [1, 1, 70001]] {
        let mut a = Tensor::zeros(shape)?;
        a.assign(7usize).run()?;
        assert_same(&a.to_vec()?, &table(shape, |_| 7), shape);
        a.assign(index(0) + index(1) + index(2)).run()?;
        assert_same(&a.to_vec()?, &table(shape, |[i, j, k]| i + j + k), shape);
    }
    Ok(())
}

#[test]
fn an_empty_destination_evaluates_nothing() -> Result {
    let mut a = Tensor::<i32, 2>::zeros([0, 3])?;
    a.assign(apply!(|x| -> i32 { panic!("{x} was evaluated") }, &row([1, 2, 3]))).run()?;
    assert_eq!(a.to_vec()?, []);
    Ok(())
}

#[test]
fn operands_broadcast_along_any_axes() -> Result {
    let shape = [5, 3, 68];
    let mut a = Tensor::zeros(shape)?;
    for ones in 0..64 {
        let [first, second] = [0, 3].map(|bit| {
            <[usize; 3]>::from_fn(|k| if ones >> (bit + k) & 1 == 1 { 1 } else { shape[k] })
        });
        a.assign(&tensor(first, mix) ^ (&tensor(second, mix) >> 3)).run()?;
        let at =
            |index: [usize; 3], own: [usize; 3]| mix(<[usize; 3]>::from_fn(|k| index[k] % own[k]));
        assert_same(
            &a.to_vec()?,
            &table(shape, |index| at(index, first) ^ (at(index, second) >> 3)),
            (first, second),
        );
    }
    Ok(())
}

#[test]
fn slices_at_any_offset_and_pitch_are_copied_exactly() -> Result {
    fn check<T: Element + PartialEq + std::fmt::Debug>(value: fn(u32) -> T) -> Result {
        let mut paths = String::new();
        for (pitch, width) in [(96, 80), (96, 71), (101, 64), (101, 3)] {
            let source = tensor([5, pitch], |at| value(mix(at)));
            for (from, to) in
                (0..=16).flat_map(|offset| [(offset, 0), (0, offset), (offset, offset)])
            {
                let mut target = tensor([5, pitch], |_| value(0));
                let part = source.slice(s![.., from..from + width])?;
                let mut window = target.view_mut().slice(s![.., to..to + width])?;
                paths += &window.assign(part).describe()?;
                window.assign(part).run()?;
                let expected = |[i, j]: [usize; 2]| {
                    value(if (to..to + width).contains(&j) { mix([i, j - to + from]) } else { 0 })
                };
                assert_same(
                    &target.to_vec()?,
                    &table([5, pitch], expected),
                    (size_of::<T>(), pitch, width, from, to),
                );
            }
        }
        let expected: &[_] = match Device::global()?.is_gpu() {
            // Elements of 16 bytes are whole words wherever they lie.
            true if size_of::<T>() == 16 => &["wide kernel"],
            true => &["wide kernel", "strided kernel"],
            false => &["elements a step", "scalar loop"],
        };
        assert!(expected.iter().all(|path| paths.contains(path)), "{}", size_of::<T>());
        Ok(())
    }
    check(|x| x as u8)?;
    check(|x| x as u16)?;
    check(|x| [x as u8, (x >> 8) as u8, (x >> 16) as u8])?;
    check(|x| x as f32)?;
    check(|x| x as f64)?;
    check(|x| [x, x ^ 1, x ^ 2])?;
    check(|x| [x, x / 2, x / 3, x / 4])
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded<T> {
    tag: u8,
    value: T,
    seen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(512))]
struct Aligned(u32);

#[test]
fn structs_and_arrays_are_elements() -> Result {
    let make = |x: u32| Padded { tag: x as u8, value: [x as f32, 0.5], seen: x.is_multiple_of(3) };
    let b = tensor([1001], mix);
    let mut a = apply(make, &b).to_tensor()?;
    a.map_inplace(|p| Padded { seen: !p.seen, ..p }).run()?;
    assert_same(
        &a.to_vec()?,
        &table([1001], |at| Padded { seen: !make(mix(at)).seen, ..make(mix(at)) }),
        "padded",
    );

    let wide = apply(Aligned, &b).to_tensor()?;
    assert!(wide.view().address().is_multiple_of(512));
    assert_same(&apply(|x| x.0, &wide).to_vec()?, &table([1001], mix), "aligned");
    assert_eq!(apply(|_| [0u8; 0], &b).to_vec()?.len(), 1001);
    Ok(())
}

#[test]
fn casts_and_remainders_mean_what_they_do_in_rust() -> Result {
    assert_eq!(apply(|x| x as u8, &row([-1.5f32, 300.0, f32::NAN])).to_vec()?, [0, 255, 0]);
    assert_eq!((&row([1e10f32]) % 3.0).to_vec()?, [1.0]);
    assert_eq!((&row([1e22f64]) % 7.0).to_vec()?, [4.0]);
    Ok(())
}

#[test]
fn float_arithmetic_matches_the_host_bit_for_bit() -> Result {
    // Any bits at all, so subnormals and infinities are among them.
    let value = |k: usize, salt: usize| f32::from_bits(mix([k, salt]));
    let [a, b, c] = [0, 1, 2].map(|salt| tensor([100_000], |[k]| value(k, salt)));
    let f = |a: f32, b: f32, c: f32| {
        let near = a / (a.abs() + f32::MIN_POSITIVE) + b % 1.0;
        let results = [
            a * b + c,
            near * near - 1.0,
            a / b,
            a.abs().sqrt(),
            a.mul_add(b, c),
            (f64::from(a) * f64::from(b)) as f32,
        ];
        results.map(|x| if x.is_nan() { 0 } else { x.to_bits() })
    };
    let expected = table([100_000], |[k]| f(value(k, 0), value(k, 1), value(k, 2)));
    assert_same(&apply!(f, &a, &b, &c).to_vec()?, &expected, "bits");
    Ok(())
}

#[test]
fn several_destinations_are_written_by_one_kernel() -> Result {
    let b = tensor([9, 64], mix);
    let (mut low, mut all) = (Tensor::zeros([9, 64])?, Tensor::zeros([9, 64])?);
    (&mut low, &mut all.view_mut()).assign(apply(|x| (x as u8, f64::from(x)), &b)).run()?;
    (&mut low, &mut all.view_mut().flip(1)?).update(|(low, all), x| (!low, all + x), 0.5).run()?;
    assert_same(&low.to_vec()?, &table([9, 64], |at| !(mix(at) as u8)), "low");
    assert_same(&all.to_vec()?, &table([9, 64], |at| f64::from(mix(at)) + 0.5), "all");
    let mut other = Tensor::zeros([9, 63])?;
    assert_error(
        (&mut low, &mut other.view_mut()).assign(apply(|x| (x as u8, f64::from(x)), &b)).run(),
        &["[9, 64]", "[9, 63]"],
    );
    Ok(())
}

#[test]
fn shape_errors_show_both_shapes() -> Result {
    let (b, c) = (Tensor::<f32, 2>::zeros([4, 3])?, Tensor::<f32, 2>::zeros([4, 5])?);
    let mut a = Tensor::zeros([4, 5])?;
    assert_error(a.assign(&b + &c).run(), &["cannot add shapes [4, 3] and [4, 5]: axis 1 differs"]);
    assert_error(a.assign((&b + &c).t()).run(), &["cannot add shapes [4, 3] and [4, 5]"]);
    assert_error(a.assign(&b).run(), &["[4, 3]", "[4, 5]"]);
    assert_error(a.assign(apply_idx(|[i]| i as f32)).run(), &["rank 1", "[4, 5]"]);
    assert_error(apply_idx(|[i, j]| i + j).to_tensor(), &["[_, _]", "broadcast_to"]);
    assert_error(Tensor::from_vec([2, 2], vec![1, 2, 3]), &["[2, 2]", "4", "3"]);
    Ok(())
}

#[test]
fn host_slices_are_borrowed_in_place() -> Result {
    let (source, mut target) = ([1, 2, 3, 4, 5, 6], [0; 6]);
    ViewMut::from_slice([3, 2], &mut target)?
        .assign(View::from_slice([2, 3], &source)?.t() * 2)
        .run()?;
    assert_eq!(target, [2, 8, 4, 10, 6, 12]);
    Ok(())
}
