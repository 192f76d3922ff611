//! Lloyd's k-means, on a `.npy` file or on points that it makes.
//!
//! A step finds the nearest centre of each point, with no pair of them stored, and scatters the points to those.

#[path = "support/arrays.rs"]
mod arrays;
mod support;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use arrays::with_type;
use clap::Parser;
use matx::npy::Reader;
use matx::prelude::*;
use matx::{normal, take, uniform};

/// Finds clusters among points, in float32.
#[derive(Parser)]
struct Options {
    /// An array of [points, dimensions]. Without one, it makes 100,000 points in blobs
    input: Option<PathBuf>,
    #[arg(short = 'k', long, default_value_t = 8)]
    clusters: usize,
    /// The most steps. It stops sooner if no point changes its cluster
    #[arg(long, default_value_t = 100)]
    steps: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the centres, as [clusters, dimensions]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Write the cluster of each point, as int64
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

type Points = Tensor<f32, 2>;

fn load(path: &Path) -> Result<Points> {
    let file = Reader::open(path)?;
    with_type!(file, T => Ok(file.read::<T, [usize; 2]>(Device::global()?)?.cast().to_tensor()?))
}

fn blobs(clusters: usize, seed: u64) -> matx::Result<Points> {
    let (shape, clusters) = ([100_000, 16], clusters.clamp(1, 1000));
    let blob = matx::from_fn([shape[0]], move |[point]| point % clusters);
    let middles = take(uniform::<f32, _>([clusters, shape[1]], seed), blob, 0)?;
    (100.0 * middles + normal(shape, !seed)).to_tensor()
}

/// The squared distance from each point to each centre, as `[points, centres]`.
fn distances<'a>(
    points: &'a Points,
    centres: View<'a, f32, 2>,
) -> matx::Result<Expr<impl Op<Item = f32, Rank = [usize; 2]>>> {
    let apart = points.unsqueeze(1)? - centres;
    Ok((apart * apart).sum().axis(-1))
}

/// k-means++: each centre is a point, drawn in proportion to its squared distance from those before.
fn first_centres(points: &Points, clusters: usize, seed: u64) -> matx::Result<Points> {
    let [count, dimensions] = points.shape();
    let (mut centres, mut weights) =
        (Points::zeros([clusters, dimensions])?, matx::full([count], 1.0f32).to_tensor()?);
    for k in 0..clusters {
        let waits = -uniform::<f32, _>([count], seed.wrapping_add(k as u64 + 1)).ln();
        let drawn = (&weights / waits).argmax().keepdims();
        centres.view_mut().slice(s![k..k + 1])?.assign(take(points, drawn, 0)?).run()?;
        let latest = distances(points, centres.slice(s![k..k + 1])?)?.min().axis(-1);
        weights.update(move |old, new| if k == 0 { new } else { old.min(new) }, latest).run()?;
    }
    Ok(centres)
}

/// Moves each centre to the mean of its points. One that has none stays.
fn recentre(centres: &mut Points, points: &Points, labels: &Tensor<i64, 1>) -> matx::Result<()> {
    let mut sums = Points::zeros(centres.shape())?;
    sums.scatter_add(labels.unsqueeze(1)?, points).axis(0).run()?;
    let counts = matx::bincount(labels, centres.shape()[0])?.unsqueeze(1)?.cast::<f32>();
    centres
        .update(|old, (sum, count)| if count > 0.0 { sum / count } else { old }, (&sums, counts))
        .run()
}

fn run(options: Options) -> Result<()> {
    let Options { clusters, seed, .. } = options;
    let points = options.input.as_deref().map_or_else(|| Ok(blobs(clusters, seed)?), load)?;
    let [count, dimensions] = points.shape();
    ensure!((1..=count).contains(&clusters), "cannot find {clusters} clusters in {count} points");
    ensure!(dimensions > 0, "the points have no dimensions");
    let longest = (f32::MAX / (4 * dimensions) as f32).sqrt();
    if let Some([point, _]) = points.abs().le(longest).find(false)? {
        anyhow::bail!("point {point} is NaN, infinite, or too far out for float32");
    }

    let start = points.device().event()?;
    let mut centres = first_centres(&points, clusters, seed)?;
    let nearest =
        |centres: &Points| distances(&points, centres.view())?.argmin().axis(-1).to_tensor();
    let (mut labels, mut steps, mut is_settled) = (nearest(&centres)?, 0, false);
    while steps < options.steps && !is_settled {
        recentre(&mut centres, &points, &labels)?;
        let next = nearest(&centres)?;
        (is_settled, labels, steps) = (next.equals(&labels)?, next, steps + 1);
    }
    let milliseconds = points.device().event()?.elapsed_since(&start)?.as_secs_f64() * 1e3;

    let spread = distances(&points, centres.view())?.min().axis(-1).mean().item()?.sqrt();
    println!(
        "{clusters} clusters of {count} points on {} in {milliseconds:.1} ms",
        points.device()
    );
    let state = if is_settled { "settled" } else { "still moving" };
    println!("{state} after {steps} steps, at a root mean square distance of {spread:.4}");
    options.output.map(|path| arrays::save(&path, &centres.shape(), &centres)).transpose()?;
    options.labels.map(|path| arrays::save(&path, &[count], &labels)).transpose()?;
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::finish(run(Options::parse()))
}
