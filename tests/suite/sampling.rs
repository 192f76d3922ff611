//! Samplers, and the operators built on them.

use matx::imaging::*;
use matx::prelude::*;
use matx::{Rank, Tolerance, assert_close, f16};

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};

pub const FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Linear, Filter::Cubic];
const BORDERS: [Border<f32>; 5] =
    [Border::Constant(7.0), Border::Clamp, Border::Wrap, Border::Reflect, Border::Mirror];

/// Sampling as the definitions have it, in `f64`.
fn reference(
    shape: &[usize],
    value: &dyn Fn(&[usize]) -> f64,
    filter: Filter,
    border: Border<f32>,
    at: &[f32],
) -> f64 {
    let Some((&len, inner)) = shape.split_first() else { return value(&[]) };
    let (x, len) = (f64::from(at[0]), len as i64);
    let weight = |d: f64| match filter {
        Filter::Nearest => f64::from(-0.5 < d && d <= 0.5),
        Filter::Linear => (1.0 - d.abs()).max(0.0),
        Filter::Cubic if d.abs() <= 1.0 => 1.25 * d.abs().powi(3) - 2.25 * d * d + 1.0,
        Filter::Cubic => -0.75 * (d.abs() - 1.0) * (d.abs() - 2.0).powi(2),
    };
    let tap = |mut k: i64| {
        while !(0..len).contains(&k) {
            k = match border {
                Border::Constant(fill) => return f64::from(fill),
                Border::Wrap => k.rem_euclid(len),
                Border::Reflect => (if k < 0 { -1 } else { 2 * len - 1 }) - k,
                Border::Mirror if len > 1 => (if k < 0 { 0 } else { 2 * len - 2 }) - k,
                _ => k.clamp(0, len - 1),
            };
        }
        reference(inner, &|rest| value(&[&[k as usize], rest].concat()), filter, border, &at[1..])
    };
    (-1..=2).map(|d| x.floor() as i64 + d).map(|k| weight(k as f64 - x) * tap(k)).sum()
}

/// Points within and around a small array, some of them on pixels and halfway between.
pub fn points<const N: usize>() -> Vec<[f32; N]> {
    let coordinate = |k: usize, axis: usize| (mix([k, axis]) % 24_000) as f32 / 1000.0 - 9.0;
    table([300], |[k]| {
        std::array::from_fn(|axis| {
            if k % 3 == 0 { (coordinate(k, axis) * 2.0).round() / 2.0 } else { coordinate(k, axis) }
        })
    })
}

#[test]
fn each_filter_and_border_follows_its_definition_in_one_to_three_axes() -> Result {
    fn check<const N: usize>(shape: [usize; N]) -> Result
    where
        [usize; N]: Rank,
    {
        let value = |at: [usize; N]| (mix(at) % 256) as f32;
        let (source, points) = (tensor(shape, value), points::<N>());
        for (filter, border) in
            FILTERS.into_iter().flat_map(|filter| BORDERS.map(|border| (filter, border)))
        {
            let sampler = Sampler::new(&source, filter, border)?;
            let found = apply(move |at| sampler.sample(at), &row(&points)).to_vec()?;
            for (found, at) in found.into_iter().zip(&points) {
                let expected = reference(
                    &shape,
                    &|at| value(at.try_into().unwrap()).into(),
                    filter,
                    border,
                    at,
                );
                assert!(
                    (f64::from(found) - expected).abs() < 1e-3,
                    "{filter:?} {border:?} at {at:?}: {found}, not {expected}"
                );
            }
        }
        Ok(())
    }
    check([5])?;
    check([1])?;
    check([4, 7])?;
    check([1, 2])?;
    check([3, 2, 4])
}

#[test]
fn any_coordinate_is_safe_and_has_its_documented_value() -> Result {
    let wild = row([f32::NAN, f32::NEG_INFINITY, -2.5e38, f32::INFINITY, 2.5e38].map(|x| [x]));
    // -2^24 and 2^24 are 2 and 1 in a period of 3, 2 and 4 in one of 6, and both 0 in one of 4.
    for (border, ends) in
        BORDERS.into_iter().zip([[7., 7.], [10., 30.], [30., 20.], [30., 20.], [10., 10.]])
    {
        for filter in FILTERS {
            for (source, [low, high]) in [
                (row([10., 20., 30.]), ends),
                (row([5.]), [if ends[0] == 7. { 7. } else { 5. }; 2]),
            ] {
                let sampler = Sampler::new(&source, filter, border)?;
                let found = apply(move |at| sampler.sample(at), &wild).to_vec()?;
                assert_eq!(found, [low, low, low, high, high], "{filter:?} {border:?}");
            }
        }
    }
    assert_error(Sampler::new(&row([0u8; 0]), Linear, Clamp), &["[0]", "1 to 16777216"]);
    assert_error(
        Sampler::new(matx::zeros::<u8, 1>([(1 << 24) + 1]), Linear, Clamp),
        &["[16777217]"],
    );
    Ok(())
}

#[test]
fn resize_uses_half_pixel_centres_and_weights_are_exact() -> Result {
    let resized =
        |values: &[f32], len| resize(Sampler::new(&row(values), Linear, Clamp)?, [len])?.to_vec();
    assert_eq!(resized(&[0., 10., 20., 30.], 2)?, [5., 25.]);
    assert_eq!(resized(&[0., 100.], 4)?, [0., 25., 75., 100.]);
    let ramp = row([0.0f32, 1000.0]);
    let sampler = Sampler::new(&ramp, Linear, Clamp)?;
    assert_eq!(apply(move |x| sampler.sample([x]), &row([0.001])).to_vec()?, [1.0]);
    Ok(())
}

#[test]
fn resize_finds_whole_positions_exactly() -> Result {
    let mut random = fastrand::Rng::with_seed(4);
    let sizes = [(10_000_000, 10_000_000), (4032, 480), (1 << 24, 999_983), (3, 300_007)];
    for (from, to) in
        sizes.into_iter().chain([(); 100].map(|()| (random.usize(1..5000), random.usize(1..5000))))
    {
        let ramp = matx::from_fn([from], |[x]| x as f32);
        let resized = |filter: Filter| resize(Sampler::new(ramp, filter, Clamp)?, [to])?.to_vec();
        let expected = table([to], |[x]| ((2 * x + 1) * from / (2 * to)) as f32);
        assert_same(&resized(Filter::Nearest)?, &expected, (from, to));
        for (x, found) in resized(Filter::Linear)?.into_iter().enumerate() {
            let exact =
                (((2 * x + 1) * from) as f64 / (2 * to) as f64 - 0.5).clamp(0.0, from as f64 - 1.0);
            let slack = if exact.fract() == 0.0 { 0.0 } else { 2.5e-7 * exact.max(1.0) };
            assert!(
                (f64::from(found) - exact).abs() <= slack,
                "{x} of {to} from {from} is {found}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_tap_of_weight_zero_adds_nothing() -> Result {
    let same = Tolerance::EXACT.equal_nan();
    let odd = [1.0, f32::NAN, f32::MAX, f32::MIN, f32::INFINITY, 2.0, f32::NEG_INFINITY];
    let picture = tensor([70, 70], |at| odd[mix(at) as usize % 7]);
    for picture in [Tensor::from_vec([2, 2], vec![1.0f32, 2., 3., 4.])?, picture] {
        let (shape, border) = (picture.shape(), Constant(f32::NAN));
        for filter in FILTERS {
            let source = Sampler::new(&picture, filter, border)?;
            let turned = |degrees| {
                warp_perspective(source, Homography::rotation(degrees, shape), shape)?.to_tensor()
            };
            assert_close!(&turned(0.0)?, &picture, same);
            assert_close!(&turned(90.0)?, picture.t().flip(0)?, same);
            assert_close!(&resize(source, shape)?.to_tensor()?, &picture, same);
            let texture = Texture::array(&picture, filter, border)?;
            assert_close!(&resize(texture.sampler(), shape)?.to_tensor()?, &picture, same);
        }
        assert_close!(&convolve(&picture, [[0.0, 1.0, 0.0]], border)?.to_tensor()?, &picture, same);
    }
    Ok(())
}

#[test]
fn a_linear_blend_keeps_flat_values_infinities_and_extremes() -> Result {
    let resized =
        |values: &[f32], len| resize(Sampler::new(&row(values), Linear, Clamp)?, [len])?.to_vec();
    for flat in (0..50).map(|k| f32::from_bits(mix([k]) >> 2)).chain([f32::MAX, f32::INFINITY]) {
        assert_same(&resized(&[flat; 3], 997)?, &[flat; 997], flat);
    }
    assert_eq!(resized(&[f32::INFINITY, 1.0], 1)?, [f32::INFINITY]);
    assert_eq!(resized(&[f32::MAX, f32::MIN], 1)?, [0.0]);
    Ok(())
}

#[test]
fn each_channel_type_is_rounded_and_saturates() -> Result {
    let edge = row([[0u8, 255, 3], [0, 255, 3], [255, 0, 4], [255, 0, 4]]);
    let found = resize(Sampler::new(&edge, Cubic, Clamp)?, [8])?.to_vec()?;
    assert_eq!(found[2..6], [[0, 255, 3], [58, 197, 3], [197, 58, 4], [255, 0, 4]]);
    assert_eq!(
        resize(Sampler::new(&row([[0u16, 9], [65535, 9]]), Linear, Clamp)?, [3])?.to_vec()?[1],
        [32768, 9]
    );
    let halves = row([[f16::ZERO; 4], [f16::ONE; 4]]);
    assert_eq!(
        resize(Sampler::new(&halves, Linear, Clamp)?, [3])?.to_vec()?[1],
        [f16::from_f32(0.5); 4]
    );
    Ok(())
}

#[test]
fn bytes_are_blended_to_within_their_stated_error() -> Result {
    fn check<const C: usize>(border: Border<f32>) -> Result
    where
        [u8; C]: Pixel<Channel = u8>,
    {
        let (shape, level) =
            ([9, 300], |y, x, k| [0, 255, mix([y, x, k]) as u8][mix([x, k, y]) as usize % 3]);
        let image = tensor(shape, |[y, x]| std::array::from_fn::<u8, C, _>(|k| level(y, x, k)));
        let own = if border == Border::Wrap { Border::Wrap } else { Border::Constant([7; C]) };
        let on_cpu = image.to_device(&Device::cpu())?;
        let (source, one_by_one) =
            (Sampler::new(&image, Linear, own)?, Sampler::new(&on_cpu, Linear, own)?);
        // Some runs of the output lie wholly inside the source, and some cross its edges.
        let matrix = Homography([[1.1, 0.3, 2.7], [0.02, 1.3, 0.4], [0.0, 0.0, 1.0]]);
        let (found, back) =
            (warp_perspective(source, matrix, [20, 400])?.to_vec()?, matrix.backward()?);
        for (index, found) in table([20, 400], |index| index).into_iter().zip(found) {
            let at = back.at(index);
            for (k, found) in found.into_iter().enumerate() {
                let value = |at: &[usize]| f64::from(level(at[0], at[1], k));
                let exact = reference(&shape, &value, Filter::Linear, border, &at);
                assert!(
                    (f64::from(found) - exact).abs() <= 0.53,
                    "{index:?}: {found}, not {exact}"
                );
            }
            assert_eq!(found, one_by_one.pixel(at), "{index:?}");
        }
        Ok(())
    }
    check::<3>(Border::Wrap)?;
    check::<3>(Border::Constant(7.0))?;
    check::<4>(Border::Constant(7.0))?;
    let halves = tensor([2, 2], |[_, x]| 2 + x as u8);
    assert_eq!(resize(Sampler::new(&halves, Linear, Clamp)?, [1, 1])?.to_vec()?, [3]);
    Ok(())
}

#[test]
fn warps_map_the_source_onto_the_output() -> Result {
    // Linear sampling is exact on a plane, so each pixel tells where it was read.
    let plane = tensor([90, 120], |[y, x]| [x as f32, y as f32]);
    let source = Sampler::new(&plane, Linear, Constant([f32::NAN; 2]))?;
    let m = [[0.9, 0.2, 3.0], [-0.1, 1.1, 5.0], [1e-3, -2e-3, 1.0]];
    let perspective = warp_perspective(
        source,
        Homography(m.map(|row| row.map(|entry| -4.0 * entry))),
        [70, 130],
    )?
    .to_vec()?;
    let affine = warp_affine(source, [m[0], m[1]], [70, 130])?.to_vec()?;
    for (found, last) in [(perspective, m[2]), (affine, [0.0, 0.0, 1.0])] {
        let seen: Vec<_> =
            found.into_iter().enumerate().filter(|(_, from)| !from[0].is_nan()).collect();
        assert!(seen.len() > 5000);
        for (k, [x, y]) in seen {
            let [u, v, w] = [m[0], m[1], last]
                .map(|row| row[0] * f64::from(x) + row[1] * f64::from(y) + row[2]);
            assert!((u / w - (k % 130) as f64).hypot(v / w - (k / 130) as f64) < 1e-3, "pixel {k}");
        }
    }
    let (x, y) = matx::meshgrid(matx::linspace(0.0f32, 100.0, 9), matx::linspace(80.0f32, 3.0, 5))?;
    assert_close!(remap(source, x, y), apply!(|x, y| [x, y], x, y), Tolerance::new(0.0, 1e-4));

    for singular in [
        [[1., 2., 3.], [2., 4., 6.], [0., 0., 1.]],
        [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]],
        [[0.; 3]; 3],
    ] {
        assert_error(warp_perspective(source, Homography(singular), [1, 1]), &["singular"]);
    }
    assert_error(warp_affine(source, [[f64::NAN; 3]; 2], [1, 1]), &["not finite"]);
    assert!(warp_affine(source, [[1e-6, 0.0, 1e6], [0.0, 1e-6, 1e6]], [1, 1]).is_ok());
    Ok(())
}

#[test]
fn convolve_matches_a_plain_loop() -> Result {
    let (value, kernel) =
        (|at: [usize; 2]| (mix(at) % 256) as f32, [[1., -2., 3.], [0.5, 4., -1.]]);
    for border in BORDERS {
        let pixel = |y: f32, x: f32| {
            reference(
                &[6, 70],
                &|at| value([at[0], at[1]]).into(),
                Filter::Nearest,
                border,
                &[y, x],
            )
        };
        let expected = table([6, 70], |[y, x]| {
            table([2, 3], |[i, j]| {
                kernel[i][j] * pixel((y + i) as f32 - 1.0, (x + j) as f32 - 1.0) as f32
            })
            .iter()
            .sum::<f32>()
        });
        assert_same(
            &convolve(&tensor([6, 70], value), kernel, border)?.to_vec()?,
            &expected,
            border,
        );
    }
    Ok(())
}
