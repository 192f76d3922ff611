//! Arithmetic over regular shapes.

use anyhow::Result;
use matx::prelude::*;

use super::{Workload, random};

pub fn chain(n: usize) -> Result<Workload> {
    let [(ha, a), (hb, b), (hc, c), (hd, d)] =
        [random([n, n], 1)?, random([n, n], 2)?, random([n, n], 3)?, random([n, n], 4)?];
    let expected = |k: usize| ha[k] * hb[k] + hc[k] * hd[k] - 2.0;
    Workload::checked(20 * n * n, Tensor::zeros([n, n])?, expected, move |out| {
        out.assign(&a * &b + &c * &d - 2.0).run()
    })
}

pub fn broadcast(n: usize) -> Result<Workload> {
    let ((ha, a), (hrow, row), (hcol, col)) =
        (random([n, n], 1)?, random([n], 2)?, random([n, 1], 3)?);
    let expected = |k: usize| ha[k] * hrow[k % n] + hcol[k / n];
    Workload::checked(8 * n * n, Tensor::zeros([n, n])?, expected, move |out| {
        out.assign(&a * &row + &col).run()
    })
}

pub fn indexed(n: usize) -> Result<Workload> {
    let (ha, a) = random([n, n], 1)?;
    let expected = |k: usize| ha[k] + (k / n + k % n) as f32;
    Workload::checked(8 * n * n, Tensor::zeros([n, n])?, expected, move |out| {
        out.assign(apply!(|x, i, j| x + (i + j) as f32, &a, index(0), index(1))).run()
    })
}

pub fn transpose(n: usize) -> Result<Workload> {
    let (ha, a) = random([n, n], 1)?;
    Workload::checked(
        8 * n * n,
        Tensor::zeros([n, n])?,
        |k| ha[k % n * n + k / n],
        move |out| out.assign(a.t()).run(),
    )
}
