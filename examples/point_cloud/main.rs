//! Crops a point cloud, thins it to the mean of each voxel, and draws depth images of it before and after.

#[path = "../support/arrays.rs"]
mod arrays;
#[path = "../support/mod.rs"]
mod support;
mod survey;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arrays::with_type;
use clap::Parser;
use image::Rgb;
use matx::imaging::Pixel;
use matx::interop::image::to_image;
use matx::npy::Reader;
use matx::prelude::*;
use survey::{Grid, Point};

/// The most voxels. Each takes up to 108 bytes.
const MOST_VOXELS: f64 = (1 << 26) as f64;

/// Draws the points on the left and the means of their voxels on the right, the nearest in yellow.
#[derive(Parser)]
struct Options {
    /// An array of [points, 3 or more], whose first columns are x, y and the height. Without one, it makes a scene
    input: Option<PathBuf>,
    /// The box to keep. Without it, that is the box round all finite points
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = parse_box, allow_hyphen_values = true)]
    crop: Option<[Point; 2]>,
    /// The side of a voxel. Without it, 256 span the box
    #[arg(long)]
    voxel: Option<f32>,
    /// That of each half of the picture
    #[arg(long, value_name = "WxH", default_value = "640x480", value_parser = support::parse_size)]
    size: [usize; 2],
    #[arg(short, long, default_value = "point_cloud.png")]
    output: PathBuf,
    /// Write the means, as [voxels that have points, 3]
    #[arg(long, value_name = "FILE")]
    means: Option<PathBuf>,
}

fn parse_box(text: &str) -> Result<[Point; 2]> {
    let numbers =
        text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<f32>, _>>()?;
    let [x0, y0, z0, x1, y1, z1] = numbers.try_into().ok().context("write six numbers")?;
    ensure!(
        x0 < x1 && y0 < y1 && z0 < z1,
        "the first corner must be below the second on each axis"
    );
    Ok([[x0, y0, z0], [x1, y1, z1]])
}

fn load(path: &Path) -> Result<Tensor<Point, 1>> {
    let file = Reader::open(path)?;
    let table: Tensor<f32, 2> = with_type!(file, T => anyhow::Ok(file.read::<T, [usize; 2]>(Device::global()?)?.cast().to_tensor()?))?;
    let ([count, columns], table) = (table.shape(), table.view());
    ensure!(columns >= 3, "shape {:?} has no x, y and z for each point", table.shape());
    Ok(matx::from_fn([count], move |[k]| [0, 1, 2].map(|axis| table[[k, axis]])).to_tensor()?)
}

/// Rolling ground, and three balls above it.
fn scene() -> matx::Result<Tensor<Point, 1>> {
    let random = |seed| matx::uniform::<f32, _>([1 << 21], seed);
    let point = |u: f32, v: f32, k: usize| match k % 16 {
        ball @ 0..3 => {
            let (turn, up, ball) = (std::f32::consts::TAU * u, 2.0 * v - 1.0, ball as f32 - 1.0);
            let out = 1.5 * (1.0 - up * up).sqrt();
            [4.5 * ball + out * turn.cos(), 2.0 * ball + out * turn.sin(), 2.5 + 1.5 * up]
        }
        _ => [16.0 * u - 8.0, 16.0 * v - 8.0, 0.5 * (16.0 * u).sin() * (16.0 * v).cos()],
    };
    apply!(point, random(1), random(2), index(0)).to_tensor()
}

fn grid(points: &Tensor<Point, 1>, options: &Options) -> Result<Grid> {
    let empty = [[f32::INFINITY; 3], [f32::NEG_INFINITY; 3]];
    let each = apply(
        move |point: Point| if point.iter().all(|x| x.is_finite()) { [point; 2] } else { empty },
        points,
    );
    let all = each.reduce(empty, |a, b| {
        [[0, 1, 2].map(|k| a[0][k].min(b[0][k])), [0, 1, 2].map(|k| a[1][k].max(b[1][k]))]
    });
    let [low, high] = options.crop.map_or_else(|| all.item(), Ok)?;
    ensure!(low[0] <= high[0], "no point is finite");
    let sides = [0, 1, 2].map(|k| high[k] - low[k]);
    let voxel = options
        .voxel
        .unwrap_or((sides.into_iter().fold(0.0, f32::max) / 255.5).max(f32::MIN_POSITIVE));
    ensure!(voxel > 0.0 && voxel.is_finite(), "a voxel of {voxel} has no size, or no end");
    let shape = sides.map(|side| (f64::from(side / voxel)).floor() + 1.0);
    ensure!(
        shape.iter().product::<f64>() <= MOST_VOXELS,
        "{shape:?} voxels are over {MOST_VOXELS}: crop, or take larger ones"
    );
    Ok(Grid { low, high, voxel, shape: shape.map(|len| len as usize) })
}

fn run(options: &Options) -> Result<()> {
    support::check_size([options.size[0], 2 * options.size[1]])?;
    let points = options.input.as_deref().map_or_else(|| Ok(scene()?), load)?;
    let grid = grid(&points, options)?;
    let (means, before) =
        support::timed(&format!("{} points in {:?} voxels", points.len(), grid.shape), || {
            Ok((survey::voxel_means(&points, grid)?, survey::depths(&points, grid, options.size)?))
        })?;
    let means = means.select(apply(|[x, ..]: Point| !x.is_nan(), &means))?;
    println!("{} voxels have points", means.len());

    let after = survey::depths(&means, grid, options.size)?;
    let depths = matx::concat((&before, &after), 1)?;
    let seen = where_(before.lt(f32::INFINITY), &before, f32::NAN);
    let colour = |depth: f32, near: f32, far: f32| {
        let t = ((far - depth) / (far - near).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        if depth.is_finite() {
            <[u8; 3]>::from_float([255.0 * t * t, 50.0 + 205.0 * t, 200.0 - 150.0 * t])
        } else {
            [0; 3]
        }
    };
    let picture = apply!(colour, depths, seen.nanmin(), seen.nanmax()).to_tensor()?;
    support::write_image(&options.output, to_image::<Rgb<u8>>(&picture)?)?;
    if let Some(path) = &options.means {
        arrays::save(path, &[means.len(), 3], &means.view().reinterpret::<f32>()?.to_tensor()?)?;
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::finish(run(&Options::parse()))
}
