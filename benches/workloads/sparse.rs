//! Compaction, ragged rows and comparison.

use anyhow::{Result, ensure};
use matx::prelude::*;
use matx::{RowSplits, Tolerance};
use rayon::prelude::*;

use super::harness::{Workload, bits, check, filled, random, unit};

/// It includes the wait for the count, and the allocation of the result.
pub fn nonzero(shape @ [_, width]: [usize; 2], density: f32) -> Result<Workload> {
    let a = filled(shape, move |k| if unit(1, k) < density { 1.0 + unit(2, k) } else { 0.0 })?;
    let set: Vec<usize> = (0..a.len()).into_par_iter().filter(|&k| unit(1, k) < density).collect();
    let (found, count) = (a.nonzero()?, set.len());
    ensure!(found.shape() == [2, count], "found {found:?}, not {count} elements");
    let expected =
        |k: usize| if k < count { set[k] / width } else { set[k - count] % width } as i64;
    check(found.flatten()?, 20_000, Tolerance::EXACT, expected)?;
    Ok(Workload { bytes: 4 * a.len() + 16 * count, run: Box::new(move || a.nonzero().map(drop)) })
}

/// Lengths are uniform up to 1.5 times the columns. The splits are checked once, or at each run.
pub fn ragged(shape @ [rows, columns]: [usize; 2], checks_each_run: bool) -> Result<Workload> {
    let len = |row: usize| bits(1, row) as usize % (columns * 3 / 2 + 1);
    let mut starts = vec![0];
    (0..rows).for_each(|row| starts.push(starts[row] + len(row)));
    let (values, kept) =
        (random([starts[rows]], 2)?, (0..rows).map(|row| len(row).min(columns)).sum::<usize>());
    let splits = &*Box::leak(Box::new(Tensor::from_vec(
        [rows + 1],
        starts.iter().map(|&start| start as i64).collect(),
    )?));
    let checked = RowSplits::new(splits, values.len())?;
    let expected = |k: usize| {
        if k % columns < len(k / columns) {
            unit(2, starts[k / columns] + k % columns)
        } else {
            -1.0
        }
    };
    Workload::checked(
        4 * kept + 8 * (rows + 1) + 4 * rows * columns,
        shape,
        (Tolerance::EXACT, expected),
        move |out| match checks_each_run {
            true => out.assign(matx::ragged_to_dense(&values, splits, columns, -1.0)?).run(),
            false => out.assign(checked.to_dense(&values, columns, -1.0)?).run(),
        },
    )
}

/// It includes the wait for the answer.
pub fn equals(shape: [usize; 2]) -> Result<Workload> {
    let (a, mut b) = (random(shape, 1)?, random(shape, 1)?);
    b.view_mut().slice(s![-1.., -1..])?.assign(2.0).run()?;
    ensure!(!a.equals(&b)?, "the last element was missed");
    b.copy_from(&a)?;
    ensure!(a.equals(&b)?, "equal tensors differ");
    Ok(Workload { bytes: 8 * a.len(), run: Box::new(move || a.equals(&b).map(drop)) })
}
