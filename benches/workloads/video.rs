//! Colour conversion.

use anyhow::Result;
use matx::prelude::*;

use super::{SIDE, Workload, filled};

/// Sixteen 4K frames, one above the other, at the usual side.
fn frames(side: usize) -> [usize; 2] {
    [(34560 * side / SIDE * side / SIDE).max(1), 3840]
}

/// Pixel `k` of packed YUYV, by BT.601's formulas for limited range.
fn reference(pairs: &[[u8; 4]], k: usize) -> [u8; 3] {
    let [y0, u, y1, v] = pairs[k / 2].map(f64::from);
    let (y, u, v) = (([y0, y1][k % 2] - 16.0) / 219.0, (u - 128.0) / 224.0, (v - 128.0) / 224.0);
    let (r, b) = (y + 1.402 * v, y + 1.772 * u);
    [r, (y - 0.299 * r - 0.114 * b) / 0.587, b].map(|level| (255.0 * level).round() as u8)
}

pub fn yuyv_closure(side: usize) -> Result<Workload> {
    let [height, width] = frames(side);
    let (host, frame) = filled([height, width / 2], 1, |rng| rng.u32(..).to_le_bytes())?;
    Workload::checked(
        5 * height * width,
        Tensor::zeros([height, width])?,
        |k| reference(&host, k),
        move |out| {
            let pairs = frame.view();
            out.assign(apply!(
                move |i, j| {
                    let [y0, u, y1, v] = pairs[[i, j / 2]];
                    let y = 1.164_383 * (f32::from(if j % 2 == 0 { y0 } else { y1 }) - 16.0) + 0.5;
                    let (u, v) = (f32::from(u) - 128.0, f32::from(v) - 128.0);
                    [y + 1.596_027 * v, y - (0.391_762 * u + 0.812_968 * v), y + 2.017_232 * u]
                        .map(|level| level as u8)
                },
                index(0),
                index(1),
            ))
            .run()
        },
    )
}
