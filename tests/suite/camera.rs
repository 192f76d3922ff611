//! Demosaicing, shrinking, crops, lenses and 10-bit frames.

use matx::imaging::*;
use matx::prelude::*;

use crate::pictures::{around, picture, pixel};
use crate::support::{Result, assert_error, assert_same, row, table, tensor};

const PATTERNS: [(Bayer, [usize; 4]); 4] = [
    (Bayer::Rggb, [0, 1, 1, 2]),
    (Bayer::Grbg, [1, 0, 2, 1]),
    (Bayer::Gbrg, [1, 2, 0, 1]),
    (Bayer::Bggr, [2, 1, 1, 0]),
];

#[test]
fn linear_demosaicing_takes_the_mean_of_the_nearest_of_each_colour() -> Result {
    for (shape, (pattern, colours)) in
        [[1, 2, 2], [2, 5, 3], [1, 37, 131], [1, 100, 1600]].into_iter().zip(PATTERNS)
    {
        let colour = |i: usize, j: usize| colours[i % 2 * 2 + j % 2];
        let expected = table(shape, |at @ [_, i, j]| {
            [0, 1, 2].map(|k| {
                let is_wanted = |&[di, dj]: &[usize; 2]| {
                    colour(i + di + 1, j + dj + 1) == k && (colour(i, j) != k || [di, dj] == [1, 1])
                };
                let value = |[di, dj]: [usize; 2]| {
                    around(
                        pixel::<u8>,
                        shape,
                        Border::Mirror,
                        at,
                        [0, di as isize - 1, dj as isize - 1],
                    )
                };
                let taps: Vec<usize> = table([3, 3], |tap| tap)
                    .into_iter()
                    .filter(is_wanted)
                    .map(|tap| value(tap).into())
                    .collect();
                ((taps.iter().sum::<usize>() + taps.len() / 2) / taps.len()) as u8
            })
        });
        assert_same(
            &demosaic(&picture::<u8>(shape), pattern, Linear)?.to_vec()?,
            &expected,
            pattern,
        );
    }
    assert_error(demosaic(&picture::<u8>([2, 1, 8]), Bayer::Rggb, Linear), &["[2, 1, 8]"]);
    Ok(())
}

#[test]
fn malvars_demosaicing_is_exact_on_ramps_and_has_the_papers_weights() -> Result {
    let scene =
        |[i, j]: [usize; 2]| [9000, 30_000, 100].map(|level| (level + 90 * i + 70 * j) as u16);
    for (pattern, colours) in PATTERNS {
        let raw = tensor([21, 135], |at @ [i, j]| scene(at)[colours[i % 2 * 2 + j % 2]]);
        let found = demosaic(&raw, pattern, Malvar)?.to_vec()?;
        assert_same(
            &table([17, 131], |[i, j]| found[(i + 2) * 135 + j + 2]),
            &table([17, 131], |[i, j]| scene([i + 2, j + 2])),
            pattern,
        );
    }
    let response = |lit: [usize; 2], level: u16, at: usize| -> Result<[u16; 3]> {
        Ok(demosaic(
            &tensor([9, 9], |at| if at == lit { level } else { 1000 }),
            Bayer::Rggb,
            Malvar,
        )?
        .to_vec()?[at])
    };
    assert_eq!(
        [response([4, 4], 1160, 40)?, response([4, 4], 1160, 42)?],
        [[1160, 1080, 1120], [1000, 980, 970]]
    );
    assert_eq!(
        [response([4, 5], 1160, 41)?, response([4, 5], 1160, 43)?],
        [[1100, 1160, 1100], [980, 1000, 1010]]
    );
    assert_eq!(response([4, 4], 65535, 42)?, [1000, 0, 0]);
    Ok(())
}

#[test]
fn area_resizing_gives_the_mean_of_what_each_pixel_covers() -> Result {
    let cases = [
        ([1, 1], [3, 2]),
        ([48, 1200], [4, 100]),
        ([38, 262], [19, 131]),
        ([41, 1301], [17, 509]),
        ([5, 70], [12, 9]),
        ([3000, 131], [1, 2]),
    ];
    for (from, to) in cases {
        let x = tensor(from, |[i, j]| pixel::<[u8; 3]>([0, i, j]));
        let found = resize(Sampler::new(&x, Area, Clamp)?, to)?.to_vec()?;
        let shares = |axis: usize, at: usize| {
            let (start, end) = (at * from[axis], (at + 1) * from[axis]);
            (start / to[axis]..end.div_ceil(to[axis])).map(move |k| {
                (
                    k,
                    (end.min((k + 1) * to[axis]) - start.max(k * to[axis])) as f64
                        / from[axis] as f64,
                )
            })
        };
        for (position, found) in found.into_iter().enumerate() {
            let row = |i| {
                shares(1, position % to[1])
                    .map(|(j, share)| share * f64::from(pixel::<[u8; 3]>([0, i, j])[position % 3]))
                    .sum::<f64>()
            };
            let mean: f64 = shares(0, position / to[1]).map(|(i, share)| share * row(i)).sum();
            assert!((f64::from(found[position % 3]) - mean).abs() < 0.501, "{position} of {to:?}");
        }
    }
    Ok(())
}

#[test]
fn crops_are_resized_slices() -> Result {
    let x = tensor([40, 90], |[i, j]| pixel::<f32>([0, i, j]));
    let boxes = row([
        [8.0, 10.0, 24.0, 74.0],
        [24.0, 10.0, 8.0, 74.0],
        [f32::NAN; 4],
        [-9.0, -9.0, -5.0, -5.0],
    ]);
    let crops =
        resize_crops(Sampler::new(&x, Linear, Constant(7.0))?, &boxes, [8, 32])?.to_vec()?;
    let mean = |i: usize, j: usize| {
        table([2, 2], |[di, dj]| pixel::<f32>([0, 8 + 2 * i + di, 10 + 2 * j + dj]) / 4.0)
            .iter()
            .sum()
    };
    assert_same(
        &crops,
        &table([4, 8, 32], |[k, i, j]| [mean(i, j), mean(7 - i, j), 7.0, 7.0][k]),
        "crops",
    );
    Ok(())
}

#[test]
fn undistortion_samples_where_the_model_says() -> Result {
    // Each pixel holds its own place.
    let (places, camera) = (
        tensor([200, 300], |at| at.map(|k| k as f32)),
        [[310.0, 0.0, 151.5], [0.0, 290.0, 97.0], [0.0, 0.0, 1.0]],
    );
    let source = Sampler::new(&places, Linear, Clamp)?;
    let all @ [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] =
        [-0.3, 0.1, 0.002, -0.003, -0.02, 0.05, 0.01, 0.02, 0.004, -0.002, 0.003, 0.001];
    for (position, found) in undistort(source, camera, &all)?.to_vec()?.into_iter().enumerate() {
        let (x, y) =
            (((position % 300) as f64 - 151.5) / 310.0, ((position / 300) as f64 - 97.0) / 290.0);
        let r = x * x + y * y;
        let radial = (1.0 + k1 * r + k2 * r * r + k3 * r * r * r)
            / (1.0 + k4 * r + k5 * r * r + k6 * r * r * r);
        let u = x * radial + 2.0 * p1 * x * y + p2 * (r + 2.0 * x * x) + s1 * r + s2 * r * r;
        let v = y * radial + p1 * (r + 2.0 * y * y) + 2.0 * p2 * x * y + s3 * r + s4 * r * r;
        let apart =
            (f64::from(found[0]) - 290.0 * v - 97.0).hypot(f64::from(found[1]) - 310.0 * u - 151.5);
        assert!(apart < 1e-3, "{position} is off by {apart}");
    }
    assert_error(undistort(source, camera, &[0.1; 6]), &["4, 5, 8, 12 or 14"]);
    assert_error(undistort(source, camera, &[f64::NAN; 4]), &["NaN"]);
    assert_error(undistort(source, [[0.0; 3]; 3], &[0.0; 4]), &["singular"]);
    Ok(())
}

#[test]
fn p010_has_the_standards_levels_and_ignores_its_low_bits() -> Result {
    let space = ColorSpace { matrix: Matrix::Bt2020, range: Range::Limited };
    let colours = [[65535u16, 0, 0], [0, 65535, 0], [65535; 3]];
    let rgb = tensor([3, 5], |[_, j]| colours[j / 2]);
    let (y, uv) = rgb_to_p010(&rgb, space)?;
    let (y, uv) = (y.to_vec()?, uv.to_vec()?);
    assert_eq!(y[..5], [294, 294, 658, 658, 940].map(|level| level << 6));
    assert_eq!(
        uv[3..],
        [[387, 960], [189, 100], [512, 512]].map(|pair| pair.map(|level| level << 6))
    );
    let (y, uv) = (tensor([3, 5], |[i, j]| y[5 * i + j] | 63), Tensor::from_vec([2, 3], uv)?);
    for (found, colour) in p010_to_rgb(&y, &uv, space)?.to_vec()?.into_iter().zip(rgb.to_vec()?) {
        assert!((0..3).all(|k| found[k].abs_diff(colour[k]) < 110), "{found:?}");
    }
    Ok(())
}
