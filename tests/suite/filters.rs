//! The library's filters, against their definitions.

use std::fmt::Debug;

use matx::f16;
use matx::imaging::*;
use matx::prelude::*;

use crate::pictures::{Near, SHAPES, Shape, around, borders, check, picture, pixel, taps};
use crate::support::{Result, assert_error, assert_same, mix, table, tensor};

/// Each shape with each of some sizes, and the borders in turn.
fn cases<P: Pixel, S: Copy, const N: usize>(
    sizes: [S; N],
) -> impl Iterator<Item = (Tensor<P, 3>, S, (Shape, Border<P>))> {
    let all = SHAPES.into_iter().flat_map(move |shape| sizes.map(|size| (shape, size)));
    all.zip(borders(pixel([9; 3])).into_iter().cycle())
        .map(|((shape, size), border)| (picture(shape), size, (shape, border)))
}

fn weighted(down: &[f64], across: &[f64], near: Near) -> f64 {
    taps([down.len(), across.len()], near).iter().map(|&([i, j], x)| down[i] * across[j] * x).sum()
}

fn bell(len: usize, sigma: f64) -> Vec<f64> {
    let weights =
        table([len], |[k]| (-0.5 * ((k as f64 - (len / 2) as f64) / sigma).powi(2)).exp());
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn gaussians<P: Pixel + Debug>(tolerance: f64) -> Result {
    for (x, size @ [height, width], case) in
        cases::<P, _, 6>([[1, 3], [5, 5], [7, 3], [19, 19], [3, 33], [301, 5]])
    {
        let (down, across) = (bell(height, 9.0), bell(width, 1.7));
        check(gaussian_blur_sized(&x, size, [9.0, 1.7], case.1)?, case, tolerance, &|near| {
            weighted(&down, &across, near)
        })?;
    }
    Ok(())
}

#[test]
fn gaussians_of_each_size_match_the_formula() -> Result {
    gaussians::<f32>(1e-3)?;
    gaussians::<[u8; 3]>(0.501)
}

#[test]
fn a_sigma_gives_the_size_and_white_stays_white() -> Result {
    let (shape, white) = ([1, 40, 90], tensor([1, 30, 70], |_| [255u8; 3]));
    let (x, line) = (picture::<f32>(shape), bell(25, 3.0));
    check(gaussian_blur(&x, 3.0, Mirror)?, (shape, Border::<f32>::Mirror), 1e-3, &|near| {
        weighted(&line, &line, near)
    })?;
    assert_eq!(gaussian_blur(&x, 0.0, Mirror)?.to_vec()?, x.to_vec()?);
    for sigma in [1e-30, 0.4, 2.0, 341.0] {
        assert_eq!(gaussian_blur(&white, sigma, Wrap)?.to_vec()?, white.to_vec()?);
    }
    Ok(())
}

#[test]
fn box_filters_match_and_keep_a_wild_value_to_its_windows() -> Result {
    for (x, size, case) in cases::<[u16; 2], _, 4>([[2, 4], [15, 15], [1, 600], [90, 2]]) {
        let mean = |near: Near| {
            taps(size, near).iter().map(|tap| tap.1).sum::<f64>() / (size[0] * size[1]) as f64
        };
        check(box_blur(&x, size, case.1)?, case, 0.51, &mean)?;
    }
    let white = tensor([1, 3, 3], |_| [65535u16, 65531]);
    assert_eq!(box_blur(&white, [2047; 2], Clamp)?.to_vec()?, white.to_vec()?);
    for (wild, side) in [(f32::NAN, 3), (1e30, 15), (f32::NAN, 15)] {
        let x = tensor([50, 300], |at| if at == [20, 130] { wild } else { 255.0 });
        let changed: Vec<bool> =
            box_blur(&x, [side; 2], Mirror)?.to_vec()?.iter().map(|&mean| mean != 255.0).collect();
        assert_same(
            &changed,
            &table([50, 300], |[i, j]| i.abs_diff(20).max(j.abs_diff(130)) <= side / 2),
            wild,
        );
    }
    Ok(())
}

#[test]
fn given_weights_are_not_mirrored_and_zeros_add_nothing() -> Result {
    let weights = [0.5, 0.0, -0.25, 1.0, 0.125, 0.0, 0.25, -0.5, 0.25, 0.25];
    let wide = weights.map(f64::from);
    for (x, len, case) in cases::<f16, _, 3>([2, 4, 10]) {
        check(separable(&x, [0.25, 0.75], &weights[..len], case.1)?, case, 0.25, &|near| {
            weighted(&[0.25, 0.75], &wide[..len], near)
        })?;
    }
    let x = Tensor::from_vec([1, 1, 3], [1.0, f32::NAN, 4.0].map(f16::from_f32).to_vec())?;
    assert_eq!(
        separable(&x, [0.0, 1.0], &[1.0, 0.0, 1.0][..], Clamp)?.to_vec()?[1],
        f16::from_f32(5.0)
    );
    Ok(())
}

#[test]
fn derivatives_have_opencvs_weights() -> Result {
    let (smooth, first, second) =
        ([1., 4., 6., 4., 1.], [-1., -2., 0., 2., 1.], [1., 0., -2., 0., 1.]);
    for (x, (), case @ (_, border)) in cases::<u8, _, 1>([()]) {
        check(sobel(&x, [1, 2], 5, border)?, case, 0.0, &|near| weighted(&first, &second, near))?;
        check(sobel(&x, [0, 1], 1, border)?, case, 0.0, &|near| near(0, 1) - near(0, -1))?;
        check(scharr(&x, [1, 0], border)?, case, 0.0, &|near| {
            weighted(&[-1., 0., 1.], &[3., 10., 3.], near)
        })?;
        let cross =
            |near: Near| near(-1, 0) + near(0, -1) + near(0, 1) + near(1, 0) - 4.0 * near(0, 0);
        check(laplacian(&x, 1, border)?, case, 0.0, &cross)?;
        check(laplacian(&x, 5, border)?, case, 0.0, &|near| {
            weighted(&smooth, &second, near) + weighted(&second, &smooth, near)
        })?;
    }
    Ok(())
}

#[test]
fn erosion_and_dilation_ignore_what_is_outside() -> Result {
    for (x, size, (shape, _)) in cases::<u8, _, 4>([[3, 3], [2, 5], [9, 20], [130, 1]]) {
        let least = |near: Near| taps(size, near).iter().map(|tap| tap.1).fold(255.0, f64::min);
        check(erode(&x, size)?, (shape, Border::Constant(255u8)), 0.0, &least)?;
    }
    let has = |at: [usize; 2]| mix(at).is_multiple_of(3);
    for (x, size, (shape, _)) in cases::<[f32; 4], _, 2>([[4, 7], [41, 60]]) {
        let greatest = |near: Near| {
            taps(size, near).iter().filter(|tap| has(tap.0)).map(|tap| tap.1).fold(-1.0, f64::max)
        };
        let found = apply(
            |pixel: [f32; 4]| pixel.map(|k| k.max(-1.0)),
            &dilate(&x, Mask::from_fn(size, has)?)?.to_tensor()?,
        )
        .to_tensor()?;
        check(found.view().expr(), (shape, Border::Constant([-1.0f32; 4])), 0.0, &greatest)?;
    }
    let x = Tensor::from_vec(
        [1, 1, 4],
        vec![[-0.0, 0.0, 1.0, -f32::NAN], [0.0, -0.0, -2.0, 1.0], [-3.0; 4], [-4.0; 4]],
    )?;
    let found = dilate(&x, Mask::new([[1, 1]])?)?.to_vec()?;
    assert!(
        found[1][..3].iter().map(|k| k.to_bits()).eq([0, 0, 1f32.to_bits()])
            && found[1][3].is_nan()
            && found[3] == [-3.0; 4]
    );
    assert_eq!(format!("{:?}", Mask::ellipse([5, 5])?), "..#..\n#####\n#####\n#####\n..#..\n");
    Ok(())
}

#[test]
fn opening_and_closing_move_nothing() -> Result {
    let x = Tensor::from_vec([1, 1, 9], vec![0u8, 9, 0, 0, 7, 8, 0, 5, 5])?;
    assert_eq!(open(&x, [1, 2])?.to_vec()?, [0, 0, 0, 0, 7, 7, 0, 5, 5]);
    assert_eq!(close(&x, [1, 2])?.to_vec()?, [0, 9, 0, 0, 7, 8, 5, 5, 5]);
    Ok(())
}

fn medians<P: Pixel + Debug>() -> Result {
    for (x, side, (shape, _)) in cases::<P, _, 4>([1, 3, 5, 9]) {
        let middle = |near: Near| {
            taps([side; 2], near)
                .select_nth_unstable_by(side * side / 2, |a, b| a.1.total_cmp(&b.1))
                .1
                .1
        };
        check(median_blur(&x, side)?, (shape, Border::<P>::Clamp), 0.0, &middle)?;
    }
    Ok(())
}

#[test]
fn medians_of_each_size_are_exact() -> Result {
    medians::<u8>()?;
    medians::<f32>()?;
    let x = Tensor::from_vec([1, 2, 3], vec![1u8, 9, 5, 7, 3, 2])?;
    assert_eq!(median_blur(&x, 5)?.to_vec()?, [3, 5, 5, 5, 3, 3]);
    assert_eq!(median_blur(&x, 255)?.to_vec()?, [3, 5, 5, 5, 3, 3]);
    let x = Tensor::from_vec([1, 1, 5], vec![-2.0, -f32::NAN, -1.0, f32::NEG_INFINITY, 3.0])?;
    assert_eq!(median_blur(&x, 3)?.to_vec()?, [-2.0, -1.0, -1.0, -1.0, 3.0]);
    Ok(())
}

/// A network that is right for all zeros and ones is right for all values. Each sorts its columns first, so
/// only how many ones each column has can matter after that.
#[test]
fn the_median_of_25_is_right_for_every_count_of_ones_in_each_column() -> Result {
    let ones = |k: usize, column: usize| k / 6usize.pow(column as u32) % 6;
    let x =
        tensor([7776, 5, 6], |[k, i, j]| u8::from((i * (1 + k % 4) + k / 4) % 5 < ones(k, j % 5)));
    let found = median_blur(&x, 5)?.to_vec()?;
    for (k, square) in found.chunks(30).enumerate() {
        let median = u8::from((0..5).map(|column| ones(k, column)).sum::<usize>() > 12);
        assert_eq!(square[14..16], [median; 2], "{k}");
    }
    Ok(())
}

#[test]
fn a_bilateral_filter_weighs_by_place_and_by_colour() -> Result {
    for shape in [[1, 1, 2], [2, 21, 70]] {
        let found =
            bilateral_filter(&picture::<[u8; 2]>(shape), 5, 90.0, 1.5, Reflect)?.to_vec()?;
        for (at, found) in table(shape, |at| at).into_iter().zip(found) {
            let near = |i, j| {
                around(pixel::<[u8; 2]>, shape, Border::Reflect, at, [0, i, j]).map(f64::from)
            };
            let disc = table([5, 5], |tap| tap.map(|k| k as isize - 2))
                .into_iter()
                .filter(|[i, j]| i * i + j * j <= 4);
            let [total, sum] = disc.fold([0.0; 2], |[total, sum], [i, j]| {
                let apart =
                    (near(i, j)[0] - near(0, 0)[0]).abs() + (near(i, j)[1] - near(0, 0)[1]).abs();
                let weight =
                    (-0.5 * ((apart / 90.0).powi(2) + (i * i + j * j) as f64 / 2.25)).exp();
                [total + weight, sum + weight * near(i, j)[1]]
            });
            assert!((f64::from(found[1]) - sum / total).abs() < 0.501, "{at:?}");
        }
    }
    Ok(())
}

#[test]
fn canny_follows_a_faint_edge_from_a_strong_end_however_it_winds() -> Result {
    // A comb of faint stripes whose outline is one long edge. Only in the first image is its far end bright.
    let x = tensor([2, 400, 500], |[d, i, j]| {
        let is_lit = (8..392).contains(&i) && (8..492).contains(&j) && (j < 20 || i % 16 >= 8);
        let ramp = if d == 0 && i > 380 { j.saturating_sub(400) as u8 } else { 0 };
        if is_lit { 20 + ramp } else { 0 }
    });
    let lit = |low, high| -> Result<Vec<usize>> {
        let found = canny(&x, low, high)?.to_vec()?;
        assert!(found.iter().all(|&level| level == 0 || level == 255));
        Ok(found
            .chunks(200_000)
            .map(|image| image.iter().filter(|&&level| level > 0).count())
            .collect())
    };
    let all = lit(40.0, 40.0)?;
    assert!(all[1] > 20_000, "{all:?}");
    assert_eq!(lit(40.0, 300.0)?, [all[0], 0]);
    assert!((1..200).contains(&lit(300.0, 300.0)?[0]));
    Ok(())
}

#[test]
fn an_adaptive_threshold_compares_with_the_rounded_mean() -> Result {
    for (x, side, (shape, _)) in cases::<u8, _, 2>([3, 11]) {
        let above = |near: Near| {
            let mean =
                taps([side; 2], near).iter().map(|tap| tap.1).sum::<f64>() / (side * side) as f64;
            255.0 * f64::from(near(0, 0) > mean.round() - 2.0)
        };
        check(adaptive_threshold(&x, side, 2.0)?, (shape, Border::<u8>::Clamp), 0.0, &above)?;
    }
    Ok(())
}

#[test]
fn an_integral_image_is_exact() -> Result {
    for shape @ [depth, height, width] in [[1, 0, 2], [1, 1, 1], [2, 128, 5], [2, 300, 333]] {
        let (found, larger) =
            (integral(&picture::<[u16; 2]>(shape))?.to_vec()?, [depth, height + 1, width + 1]);
        let at = |at| found[matx::shape::ravel(at, larger)];
        assert!(
            table(larger, |place @ [_, i, j]| i * j > 0 || at(place) == [0; 2])
                .iter()
                .all(|&holds| holds)
        );
        let pixels = table(shape, |[d, i, j]| {
            [0, 1].map(|k| {
                at([d, i + 1, j + 1])[k] - at([d, i, j + 1])[k] - at([d, i + 1, j])[k]
                    + at([d, i, j])[k]
            })
        });
        assert_same(&pixels, &table(shape, |at| pixel::<[u16; 2]>(at).map(i64::from)), shape);
    }
    Ok(())
}

#[test]
fn pyramids_halve_and_double() -> Result {
    let line = [1., 4., 6., 4., 1.].map(|weight| weight / 16.0);
    for shape @ [depth, height, width] in SHAPES {
        let half = [depth, height.div_ceil(2), width.div_ceil(2)];
        let blurred = |value: &dyn Fn(Shape) -> [f32; 2], at| {
            [0, 1].map(|k| {
                weighted(&line, &line, &|i, j| {
                    around(value, shape, Border::Mirror, at, [0, i, j])[k].into()
                }) as f32
            })
        };
        let down = table(half, |[d, i, j]| blurred(&pixel, [d, 2 * i, 2 * j]));
        assert_same(&pyr_down(&picture::<[f32; 2]>(shape))?.to_vec()?, &down, shape);
        let gain = (height.min(2) * width.min(2)) as f32;
        let spaced = |[d, i, j]: Shape| {
            pixel::<[f32; 2]>([d, i / 2, j / 2]).map(|k| k * gain * f32::from((i | j) % 2 == 0))
        };
        let up = pyr_up(&picture::<[f32; 2]>(half), [height, width])?.to_vec()?;
        assert_same(&up, &table(shape, |at| blurred(&spaced, at)), shape);
    }
    Ok(())
}

#[test]
fn bad_arguments_are_errors_that_name_the_value() {
    let x = picture::<u8>([1, 4, 4]);
    assert_error(median_blur(&x, 4), &["median_blur", "odd", "4"]);
    assert_error(median_blur(&x, 257), &["257", "65536"]);
    assert_error(gaussian_blur(&x, -1.5, Mirror), &["sigma", "-1.5"]);
    assert_error(gaussian_blur(&x, f32::NAN, Mirror), &["sigma", "NaN"]);
    assert_error(gaussian_blur(&x, f64::INFINITY, Mirror), &["inf", "2047"]);
    assert_error(gaussian_blur_sized(&x, [3, 6], [1.0; 2], Mirror), &["odd", "6"]);
    assert_error(box_blur(&x, [3, 0], Mirror), &["box_blur", "[3, 0]"]);
    assert_error(open(&x, [0, 2048]), &["[0, 2048]"]);
    assert_error(separable(&x, [], &vec![0.0; 3], Mirror), &["[0, 3]"]);
    assert_error(separable(&x, [1.0], &vec![0.0; 256], Mirror), &["256"]);
    assert_error(sobel(&x, [3, 0], 3, Mirror), &["order 3"]);
    assert_error(scharr(&x, [1, 1], Mirror), &["[1, 1]"]);
    assert_error(laplacian(&x, 33, Mirror), &["33"]);
    assert_error(Mask::new([[false; 3]; 2]), &["[2, 3]", "empty"]);
    assert_error(Mask::ellipse([0, 5]), &["empty"]);
    assert_error(Mask::cross([3, usize::MAX]), &["101"]);
    assert_error(bilateral_filter(&x, 5, -3.0, 1.0, Mirror), &["sigma", "-3"]);
    assert_error(canny(&x, 9.0, 3.0), &["9 and 3"]);
    assert_error(adaptive_threshold_gaussian(&x, 8, 0.0), &["odd", "8"]);
    assert_error(pyr_up(&x, [8, 9]), &["[4, 4]", "[8, 9]"]);
}
