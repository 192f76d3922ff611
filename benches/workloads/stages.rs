//! Expressions that have reductions among their operands.

use anyhow::Result;
use matx::Tolerance;
use matx::prelude::*;
use rayon::prelude::*;

use super::harness::{Workload, filled, random, unit};

const ROUNDING: Tolerance = Tolerance::new(1e-4, 1e-5);

fn logit(k: usize) -> f32 {
    8.0 * unit(1, k)
}

/// `summary` of each line of logits along `axis`.
fn of_lines<T: Send>(
    shape: [usize; 2],
    axis: usize,
    summary: impl Fn(&[f64]) -> T + Sync,
) -> Vec<T> {
    let place = |line, k| if axis == 0 { k * shape[1] + line } else { line * shape[1] + k };
    let line =
        |line| (0..shape[axis]).map(|k| f64::from(logit(place(line, k)))).collect::<Vec<_>>();
    (0..shape[1 - axis]).into_par_iter().map(|k| summary(&line(k))).collect()
}

fn mean_and_variance(line: &[f64]) -> (f64, f64) {
    let mean = line.iter().sum::<f64>() / line.len() as f64;
    (mean, line.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / line.len() as f64)
}

fn softmax_by(
    shape: [usize; 2],
    axis: usize,
    job: fn(&mut Tensor<f32, 2>, &Tensor<f32, 2>) -> matx::Result<()>,
) -> Result<Workload> {
    let (x, sums) = (
        filled(shape, logit)?,
        of_lines(shape, axis, |line| line.iter().map(|x| x.exp()).sum::<f64>()),
    );
    let expected =
        |k| (f64::from(logit(k)).exp() / sums[[k % shape[1], k / shape[1]][axis]]) as f32;
    Workload::checked(8 * x.len(), shape, (Tolerance::new(1e-5, 0.0), expected), move |out| {
        job(out, &x)
    })
}

pub fn softmax(shape: [usize; 2]) -> Result<Workload> {
    softmax_by(shape, 1, |out, x| {
        let e = (x - x.max().axis(-1).keepdims()).exp();
        out.assign(e / e.sum().axis(-1).keepdims()).run()
    })
}

pub fn softmax_method<const AXIS: usize>(shape: [usize; 2]) -> Result<Workload> {
    softmax_by(shape, AXIS, |out, x| out.assign(x.softmax(AXIS)).run())
}

/// Of each row of logits, against a row of weights.
pub fn cross_entropy(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let (x, weights) = (filled(shape, logit)?, random(shape, 2)?);
    let logs = of_lines(shape, 1, |line| line.iter().map(|x| x.exp()).sum::<f64>().ln());
    let term = |k| f64::from(unit(2, k)) * (logs[k / width] - f64::from(logit(k)));
    let expected = |i: usize| (i * width..(i + 1) * width).map(term).sum::<f64>() as f32;
    Workload::checked(8 * x.len(), [height], (ROUNDING, expected), move |out| {
        out.assign(-(x.log_softmax(-1) * &weights).sum().axis(-1)).run()
    })
}

pub fn layer_norm(shape @ [_, width]: [usize; 2]) -> Result<Workload> {
    let (x, gain, bias) = (filled(shape, logit)?, random([width], 2)?, random([width], 3)?);
    let moments = of_lines(shape, 1, mean_and_variance);
    let expected = |k| {
        let (mean, variance) = moments[k / width];
        ((f64::from(logit(k)) - mean) / (variance + 1e-5).sqrt()) as f32 * unit(2, k % width)
            + unit(3, k % width)
    };
    Workload::checked(8 * x.len(), shape, (ROUNDING, expected), move |out| {
        let centred = &x - x.mean().axis(-1).keepdims();
        let variance = (centred * centred).mean().axis(-1).keepdims();
        out.assign(centred / (variance + 1e-5).sqrt() * &gain + &bias).run()
    })
}

pub fn zscore<const AXIS: usize>(shape: [usize; 2]) -> Result<Workload> {
    let (x, moments) = (filled(shape, logit)?, of_lines(shape, AXIS, mean_and_variance));
    let expected = |k| {
        let (mean, variance) = moments[[k % shape[1], k / shape[1]][AXIS]];
        ((f64::from(logit(k)) - mean) / variance.sqrt()) as f32
    };
    Workload::checked(8 * x.len(), shape, (ROUNDING, expected), move |out| {
        if const { AXIS == 0 } {
            out.assign((&x - x.mean().axis(0)) / x.std().axis(0)).run()
        } else {
            out.assign((&x - x.mean().axis(1).keepdims()) / x.std().axis(1).keepdims()).run()
        }
    })
}

pub fn min_max_sum(shape: [usize; 2]) -> Result<Workload> {
    let x = filled(shape, logit)?;
    let (mut low, mut high, mut sum) = (Tensor::zeros([])?, Tensor::zeros([])?, Tensor::zeros([])?);
    let all = || (0..x.len()).into_par_iter().map(logit);
    let expected = [
        all().reduce(|| f32::MAX, f32::min),
        all().reduce(|| 0.0, f32::max),
        all().map(f64::from).sum::<f64>() as f32,
    ];
    (&mut low, &mut high, &mut sum).assign((x.min(), x.max(), x.sum())).run()?;
    matx::assert_close!(
        matx::stack([&low, &high, &sum], 0)?,
        &Tensor::from_vec([3], expected.into())?
    );
    let bytes = 4 * x.len();
    let run = move || (&mut low, &mut high, &mut sum).assign((x.min(), x.max(), x.sum())).run();
    Ok(Workload { bytes, run: Box::new(run) })
}

pub fn nearest_centroid([count, clusters, dimensions]: [usize; 3]) -> Result<Workload> {
    let (points, centres) = (random([count, dimensions], 1)?, random([clusters, dimensions], 2)?);
    // The check is of the distance, since rounding may tell near ties apart differently.
    let distance = |point: usize, centre: usize| {
        let step =
            |k| f64::from(unit(1, point * dimensions + k) - unit(2, centre * dimensions + k));
        (0..dimensions).map(|k| step(k).powi(2)).sum::<f64>()
    };
    let job = move |out: &mut Tensor<i64, 1>| {
        let d = points.unsqueeze(1)? - &centres;
        out.assign((d * d).sum().axis(-1).argmin().axis(-1)).run()
    };
    let mut nearest = Tensor::zeros([count])?;
    job(&mut nearest)?;
    for (point, found) in nearest.to_vec()?.into_iter().enumerate().rev().step_by(251) {
        let least = (0..clusters).map(|centre| distance(point, centre)).fold(f64::MAX, f64::min);
        anyhow::ensure!(
            distance(point, found as usize) <= least * (1.0 + 1e-5),
            "centre {found} is not the nearest to point {point}"
        );
    }
    Ok(Workload { bytes: (4 * dimensions + 4) * count, run: Box::new(move || job(&mut nearest)) })
}

/// The length of each of many short vectors.
pub fn lengths(shape @ [count, width]: [usize; 2]) -> Result<Workload> {
    let x = filled(shape, logit)?;
    let expected = |i: usize| (0..width).map(|j| logit(i * width + j).powi(2)).sum::<f32>().sqrt();
    Workload::checked(4 * (x.len() + count), [count], (ROUNDING, expected), move |out| {
        out.assign((&x * &x).sum().axis(-1).sqrt()).run()
    })
}
