//! Histograms and scatters.

#[path = "../../examples/point_cloud/survey.rs"]
mod survey;

use anyhow::{Result, ensure};
use matx::prelude::*;
use matx::{Tolerance, histogram, imaging};

use super::data::{Data, Numbers};
use super::harness::{Workload, filled, random, unit};

/// For each number, the sum of `value` over the positions that have it.
fn sums(numbers: Numbers, [len, bins]: [usize; 2], value: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; bins];
    (0..len).for_each(|k| sums[numbers.at(k) as usize] += value(k));
    sums
}

pub fn of_bytes(len: usize, data: Data) -> Result<Workload> {
    let numbers = data.numbers([len], 8);
    let (x, counts) = (numbers.tensor([len], |n| n as u8)?, sums(numbers, [len, 256], |_| 1.0));
    Workload::checked(len, [256], (Tolerance::EXACT, |k| counts[k] as i64), move |out| {
        out.assign(histogram(&x, 256, 0..=256)?).run()
    })
}

/// One for each row, of `2^log2` bins.
pub fn of_floats(shape @ [rows, len]: [usize; 2], log2: u32, data: Data) -> Result<Workload> {
    let (numbers, bins) = (data.numbers(shape, 24), 1 << log2);
    let (x, mut counts) = (numbers.units(shape)?, vec![0i64; rows * bins]);
    (0..rows * len)
        .for_each(|k| counts[k / len * bins + (numbers.at(k) >> (24 - log2)) as usize] += 1);
    Workload::checked(
        4 * rows * len + 8 * counts.len(),
        [rows, bins],
        (Tolerance::EXACT, |k| counts[k]),
        move |out| out.assign(histogram(&x, bins, 0.0..=1.0)?.axis(1)).run(),
    )
}

/// The destination is cleared at each run.
pub fn add_integers(len: usize, log2: u32, data: Data) -> Result<Workload> {
    let (numbers, bins, value) =
        (data.numbers([len], log2), 1 << log2, |k| (unit(3, k) * 16.0) as i32);
    let (indices, values) = (numbers.tensor([len], |n| n as i32)?, filled([len], value)?);
    let sums = sums(numbers, [len, bins], |k| value(k).into());
    Workload::checked(8 * len, [bins], (Tolerance::EXACT, |k| sums[k] as i32), move |out| {
        out.assign(0).run()?;
        out.scatter_add(&indices, &values).run()
    })
}

pub fn add_floats(len: usize, log2: u32, data: Data) -> Result<Workload> {
    let (numbers, bins) = (data.numbers([len], log2), 1 << log2);
    let (indices, values) = (numbers.tensor([len], |n| n as i32)?, random([len], 3)?);
    let sums = sums(numbers, [len, bins], |k| unit(3, k).into());
    Workload::checked(8 * len, [bins], (Tolerance::EXACT, |k| sums[k] as f32), move |out| {
        out.assign(0.0).run()?;
        out.scatter_add(&indices, &values).run()
    })
}

/// The last value of each element, or with `IS_LEAST` the least.
pub fn keep<const IS_LEAST: bool>(len: usize, log2: u32, data: Data) -> Result<Workload> {
    let (numbers, mut kept) = (data.numbers([len], log2), vec![2.0f32; 1 << log2]);
    let (indices, values) = (numbers.tensor([len], |n| n as i32)?, random([len], 3)?);
    for (slot, value) in (0..len).map(|k| (numbers.at(k) as usize, unit(3, k))) {
        kept[slot] = if IS_LEAST { kept[slot].min(value) } else { value };
    }
    Workload::checked(8 * len, [kept.len()], (Tolerance::EXACT, |k| kept[k]), move |out| {
        out.assign(2.0).run()?;
        if IS_LEAST {
            out.scatter_min(&indices, &values).run()
        } else {
            out.scatter(&indices, &values).run()
        }
    })
}

/// `benches/peers/filters.py` checks these against OpenCV.
pub fn contrast(shape: [usize; 2], is_local: bool) -> Result<Workload> {
    let (image, mut out) =
        (Data::Skewed.numbers(shape, 8).tensor(shape, |n| n as u8)?, Tensor::zeros(shape)?);
    let bytes = 2 * image.len();
    let run = move || match is_local {
        true => out.assign(imaging::clahe(&image, 2.0, [8, 8])?).run(),
        false => out.assign(imaging::equalize(&image)?).run(),
    };
    Ok(Workload { bytes, run: Box::new(run) })
}

/// The work of the example, on rolling ground that is wider than the box.
pub fn point_cloud(count: usize) -> Result<Workload> {
    let ground = |k| [1, 2].map(|seed| 20.0 * unit(seed, k) - 10.0);
    let points = filled([count], move |k| {
        let [x, y] = ground(k);
        [x, y, x.sin() * y.cos() + 0.5]
    })?;
    let grid = survey::Grid {
        low: [-8.0, -8.0, -1.0],
        high: [8.0, 8.0, 3.0],
        voxel: 1.0 / 16.0,
        shape: [256, 256, 64],
    };
    let run = move || {
        Ok((survey::voxel_means(&points, grid)?, survey::depths(&points, grid, [480, 640])?))
    };
    let (means, depths) = run()?;
    let (height, nearest) =
        (apply(|[.., z]: [f32; 3]| z, &means).nanmean().item()?, depths.min().item()?);
    ensure!(
        (height - 0.5).abs() < 0.02 && (13.0..14.0).contains(&nearest),
        "the ground is at {height}, and {nearest} away"
    );
    Ok(Workload {
        bytes: 12 * (count + means.len()) + 4 * depths.len(),
        run: Box::new(move || run().map(drop)),
    })
}
