//! Sorting, selection and sparse products.

use anyhow::Result;
use matx::prelude::*;
use matx::{Csr, Tolerance};
use rayon::prelude::*;

use super::data::{Data, Numbers};
use super::harness::{Workload, bits, filled, random, unit};

/// Each line along an axis, in order.
fn lines(numbers: Numbers, shape: [usize; 2], axis: usize) -> Vec<Vec<f32>> {
    let position =
        |line: usize, k: usize| if axis == 1 { line * shape[1] + k } else { k * shape[1] + line };
    let line = |line| {
        let mut items: Vec<_> = (0..shape[axis]).map(|k| numbers.unit(position(line, k))).collect();
        items.par_sort_unstable_by_key(|item| item.to_bits());
        items
    };
    (0..shape[1 - axis]).into_par_iter().map(line).collect()
}

pub fn sort_u32(len: usize, data: Data) -> Result<Workload> {
    let numbers = data.numbers([len], 32);
    let (x, ranked) = (numbers.tensor([len], |n| n)?, numbers.ranked());
    Workload::checked(8 * len, [len], (Tolerance::EXACT, |k| ranked[k].0), move |out| {
        out.assign(x.sort(0)).run()
    })
}

pub fn argsort(len: usize, data: Data) -> Result<Workload> {
    let numbers = data.numbers([len], 24);
    let (x, ranked) = (numbers.units([len])?, numbers.ranked());
    Workload::checked(8 * len, [len], (Tolerance::EXACT, |k| i64::from(ranked[k].1)), move |out| {
        out.assign(x.argsort(0)).run()
    })
}

pub fn sort_by_key(len: usize) -> Result<Workload> {
    let numbers = Data::Uniform.numbers([len], 32);
    let (keys, values, ranked) =
        (numbers.tensor([len], |n| n)?, random([len], 3)?, numbers.ranked());
    let sorted = std::cell::RefCell::new(Tensor::zeros([len])?);
    Workload::checked(
        16 * len,
        [len],
        (Tolerance::EXACT, |k| unit(3, ranked[k].1 as usize)),
        move |out| {
            (&mut *sorted.borrow_mut(), out).assign(matx::sort_by_key(&keys, &values, 0)?).run()
        },
    )
}

pub fn sort_lines(shape @ [_, width]: [usize; 2], axis: usize, data: Data) -> Result<Workload> {
    let numbers = data.numbers(shape, 24);
    let (x, lines) = (numbers.units(shape)?, lines(numbers, shape, axis));
    let expected = |k: usize| {
        if axis == 1 { lines[k / width][k % width] } else { lines[k % width][k / width] }
    };
    Workload::checked(8 * x.len(), shape, (Tolerance::EXACT, expected), move |out| {
        out.assign(x.sort(axis)).run()
    })
}

pub fn argsort_rows(shape @ [_, width]: [usize; 2]) -> Result<Workload> {
    let x = random(shape, 1)?;
    let expected = |k: usize| {
        let mut places: Vec<_> = (0..width).collect();
        *places
            .select_nth_unstable_by_key(k % width, |&at| {
                (unit(1, k - k % width + at).to_bits(), at)
            })
            .1 as i64
    };
    Workload::checked(8 * x.len(), shape, (Tolerance::EXACT, expected), move |out| {
        out.assign(x.argsort(1)).run()
    })
}

/// Both the items and their indices.
pub fn top(shape @ [rows, width]: [usize; 2], k: usize, data: Data) -> Result<Workload> {
    let numbers = data.numbers(shape, 24);
    let (x, lines, indices) = (
        numbers.units(shape)?,
        lines(numbers, shape, 1),
        std::cell::RefCell::new(Tensor::zeros([rows, k])?),
    );
    Workload::checked(
        4 * x.len(),
        [rows, k],
        (Tolerance::EXACT, |at| lines[at / k][width - 1 - at % k]),
        move |out| (out, &mut *indices.borrow_mut()).assign(x.top_k(k, 1)?).run(),
    )
}

pub fn median(shape: [usize; 2], axis: usize, data: Data) -> Result<Workload> {
    let (numbers, len) = (data.numbers(shape, 24), shape[axis]);
    let (x, lines) = (numbers.units(shape)?, lines(numbers, shape, axis));
    let expected = |k: usize| lines[k][len / 2].midpoint(lines[k][(len - 1) / 2]);
    Workload::checked(4 * x.len(), [lines.len()], (Tolerance::EXACT, expected), move |out| {
        out.assign(x.median().axis(axis)).run()
    })
}

/// It includes the wait for the count, and the allocation of the results.
pub fn unique(len: usize) -> Result<Workload> {
    let x = Data::Uniform.numbers([len], 16).tensor([len], |n| n)?;
    let (values, counts) = x.unique_counts()?;
    anyhow::ensure!(
        values.len() == 1 << 16 && counts.sum().item()? == len as i64,
        "{values:?} are not all the values"
    );
    Ok(Workload { bytes: 4 * len, run: Box::new(move || x.unique_counts().map(drop)) })
}

/// A square band of about 16 entries a row, times so many columns. Uniform rows have just 16. Sorted ones grow,
/// skewed ones go by a power law, and with `Data::Equal` one row has all.
pub fn csr(rows: usize, width: usize, data: Data) -> Result<Workload> {
    let len = 16 * rows;
    let weight = |row: usize| match data {
        Data::Uniform => 1.0,
        Data::Sorted => row as f64,
        Data::Equal => f64::from(u8::from(row == rows / 2)),
        Data::Skewed => (1.0 - f64::from(unit(4, row))).powf(-0.9),
    };
    let (total, mut sum, mut starts) = ((0..rows).map(weight).sum::<f64>(), 0.0, vec![0]);
    starts.extend((0..rows).map(|row| {
        sum += weight(row);
        (sum / total * len as f64).round() as i32
    }));
    let column = move |k: usize| (k / 16 + rows - 32 + k % 16 * 4 + bits(2, k) as usize % 4) % rows;
    let matrix = Csr::new(
        [rows; 2],
        Tensor::from_vec([rows + 1], starts.clone())?,
        filled([len], move |k| column(k) as i32)?,
        random([len], 1)?,
    )?;
    let (x, bytes) = (random([rows, width], 3)?, 8 * len + 4 * rows + 8 * rows * width);
    let product = |at: usize, k: usize| {
        f64::from(unit(1, k)) * f64::from(unit(3, column(k) * width + at % width))
    };
    let expected = |at: usize| {
        (starts[at / width]..starts[at / width + 1]).map(|k| product(at, k as usize)).sum::<f64>()
            as f32
    };
    Workload::checked(bytes, [rows, width], (Tolerance::new(1e-5, 0.0), expected), move |out| {
        match width {
            1 => out.view_mut().flatten()?.assign(matrix.matvec(x.flatten()?)?).run(),
            _ => out.assign(matrix.matmul(&x)?).run(),
        }
    })
}
