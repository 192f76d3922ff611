//! Histograms, and what imaging makes of them.

use matx::imaging::{clahe, equalize, otsu};
use matx::prelude::*;
use matx::{bincount, histogram, histogram_with_edges};

use crate::support::{Result, assert_error, assert_same, mix, row, table, tensor};
use crate::ties::{by_lines, numbers};

fn counts(items: &[f32], edges: &[f32]) -> Vec<i64> {
    let mut counts = vec![0; edges.len() - 1];
    for item in items.iter().filter(|item| (edges[0]..=edges[edges.len() - 1]).contains(item)) {
        counts[edges[..edges.len() - 1].partition_point(|edge| edge <= item) - 1] += 1;
    }
    counts
}

/// Those of `numpy.linspace`, as `f32`.
fn edges(bins: usize, low: f64, high: f64) -> Vec<f32> {
    (0..=bins)
        .map(
            |k| if k == bins { high } else { k as f64 * ((high - low) / bins as f64) + low } as f32,
        )
        .collect()
}

#[test]
fn values_on_and_beside_each_edge_fall_where_numpy_puts_them() -> Result {
    assert_eq!(
        histogram(&row([0., 1., 2., 3., 4., 4.5, -1., f32::NAN]), 4, 0..=4)?.to_vec()?,
        [1, 1, 1, 2]
    );
    for (bins, low, high) in [
        (1, 0.1, 0.3),
        (2, -1.0, 1.0),
        (10, 0.0, 1.0),
        (77, -0.3, 5.9),
        (1000, 1e4, 1.001e4),
        (9001, -1e30, 3e29),
        (70_000, 0.0, 1e-30),
    ] {
        let edges = edges(bins, low, high);
        let near = |edge: &f32| {
            [edge.next_down(), *edge, edge.next_up(), edge + (edges[1] - edges[0]) * 0.37]
        };
        let items = Vec::from_iter(edges.iter().flat_map(near).chain(numbers([1, 1, 99], true).0));
        let (x, expected) = (row(&items), counts(&items, &edges));
        assert_same(&histogram(&x, bins, low..=high)?.to_vec()?, &expected, (bins, low, high));
        assert_same(
            &histogram_with_edges(&x, &row(&edges))?.to_vec()?,
            &expected,
            (bins, low, high),
        );
    }
    let finest =
        histogram(&row([0.0f32, 0.5, 1f32.next_down(), 1.0]), 1 << 24, 0..=1)?.to_tensor()?;
    assert_eq!(
        (finest.nonzero()?.to_vec()?, finest.slice(s![-1])?.item()?),
        (vec![0, 1 << 23, (1 << 24) - 1], 2)
    );
    Ok(())
}

#[test]
fn each_line_has_its_own_bins_and_weights() -> Result {
    for (shape, axis, bins) in [
        ([3, 5, 7], 2, 4),
        ([2, 9, 3000], 2, 30),
        ([2, 5001, 3], 1, 8),
        ([7, 40, 300], 0, 3),
        ([1, 3, 20_000], 2, 9000),
        ([2, 0, 3], 1, 2),
    ] {
        let ((host, x), weights, edges) = (
            numbers::<f32>(shape, true),
            tensor(shape, |at| (mix(at) % 16) as f32 / 8.0),
            edges(bins, -2.0, 4.0),
        );
        let pairs = Vec::from_iter(host.into_iter().zip(weights.to_vec()?));
        let expected = by_lines(&pairs, (shape, axis), bins, |line| {
            let of = |weight: f32| {
                counts(
                    &Vec::from_iter(line.iter().filter(|pair| pair.1 == weight).map(|pair| pair.0)),
                    &edges,
                )
            };
            let each = Vec::from_iter((0..16).map(|k| (of(k as f32 / 8.0), k as f32 / 8.0)));
            (0..bins)
                .map(|bin| {
                    each.iter().fold((0, 0.0), |sum, (counts, weight)| {
                        (sum.0 + counts[bin], sum.1 + counts[bin] as f32 * weight)
                    })
                })
                .collect()
        });
        let (each, back) =
            (histogram(&x, bins, -2..=4)?.axis(axis), [[2, 0, 1], [0, 2, 1], [0, 1, 2]][axis]);
        let (counts, sums) = (each.to_tensor()?, each.weighted(&weights)?.to_tensor()?);
        assert_same(
            &Vec::from_iter(
                counts.permute(back)?.to_vec()?.into_iter().zip(sums.permute(back)?.to_vec()?),
            ),
            &expected,
            shape,
        );
    }
    Ok(())
}

#[test]
fn pixels_are_counted_by_channel() -> Result {
    for (shape, bins) in [([3, 50_001], 256), ([900, 5], 7)] {
        let pixels = table(shape, |at| [mix(at) as u8, 9, at[1] as u8]);
        let mut expected = vec![[0; 3]; shape[0] * bins];
        for (k, pixel) in pixels.iter().enumerate() {
            (0..3).for_each(|c| {
                expected[k / shape[1] * bins + usize::from(pixel[c]) * bins / 256][c] += 1
            });
        }
        assert_same(
            &histogram(&Tensor::from_vec(shape, pixels)?, bins, 0..=256)?.axis(1).to_vec()?,
            &expected,
            shape,
        );
    }
    Ok(())
}

#[test]
fn bad_bins_are_errors_that_name_the_value() -> Result {
    let x = row([0.5f32]);
    assert_error(histogram(&x, 0, 0..=1), &["bins, not 0"]);
    assert_error(histogram(&x, 4, 2.5..=1.0), &["2.5 to 1", "empty"]);
    assert_error(histogram(&x, 4, 0.0..=f64::INFINITY), &["finite", "inf"]);
    assert_error(histogram(&x, 4, f64::NAN..=1.0), &["finite", "NaN"]);
    assert_error(histogram(&x, 4, 1.0..=1f64.next_up()), &["too narrow for 4 bins"]);
    assert_error(histogram(&x, 4, 0..=1)?.weighted(&row([1.0f32, 2.0])), &["[2]", "[1]"]);
    assert_error(
        histogram_with_edges(&x, &row([0.0, 2.0, 0.1]))?.to_vec(),
        &["number 2 is 0.1", "histograms.rs"],
    );
    assert_error(histogram_with_edges(&x, &x), &["2 edges, not 1"]);
    assert_eq!(bincount(&row([2, 0, 2]), 4)?.to_vec()?, [1, 0, 2, 0]);
    assert_error(
        bincount(&row([2, -7]), 4)?.to_vec(),
        &["-7 is not one of the 4 bins", "histograms.rs"],
    );
    assert_error(
        bincount(&tensor([2, 2], |_| 200u8), 100)?.to_vec(),
        &["200 is not one of the 100 bins"],
    );
    Ok(())
}

#[test]
fn contrast_is_opencvs() -> Result {
    let image = tensor([37, 50], |[y, x]| {
        (60 + y + x * x / 40 + mix([y, x]) as usize % 9 * (y / 20)) as u8
    });
    let digest = |pixels: Vec<u8>| {
        pixels.iter().fold(0u32, |hash, &pixel| hash.wrapping_mul(31).wrapping_add(pixel.into()))
    };
    // Those of `equalizeHist`, `threshold` and `createCLAHE`.
    assert_eq!((digest(equalize(&image)?.to_vec()?), otsu(&image)?.item()?), (3_437_538_517, 103));
    for (limit, tiles, expected) in
        [(2.0, [4, 5], 3_432_332_392), (40.0, [1, 2], 1_002_370_225), (0.0, [3, 3], 2_907_214_097)]
    {
        assert_eq!(digest(clahe(&image, limit, tiles)?.to_vec()?), expected, "{tiles:?}");
    }
    let level = tensor([2, 3], |_| 77u8);
    assert_eq!((equalize(&level)?.to_vec()?, otsu(&level)?.item()?), (vec![77; 6], 0));
    assert_error(clahe(&level, 2.0, [8, 8]), &["[2, 3]", "[8, 8]"]);
    assert_error(clahe(&level, -1.0, [1, 1]), &["not -1"]);
    Ok(())
}
