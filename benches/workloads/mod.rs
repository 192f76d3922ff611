//! The workloads, written as a user would write them. Each checks its result before it is timed.

mod elementwise;
mod video;

use std::time::Duration;

use anyhow::{Result, ensure};
use matx::prelude::*;

/// One job, with its data in place.
pub struct Workload {
    /// The fewest bytes that the job must move.
    pub bytes: usize,
    pub run: Box<dyn FnMut() -> matx::Result<()>>,
}

/// Sets a job up for a square of this side.
pub type Setup = fn(usize) -> Result<Workload>;

/// The side of the usual square.
pub const SIDE: usize = 8192;

/// The workloads that have targets.
pub const STANDARD: &[(&str, Setup)] = &[
    ("chain", elementwise::chain),
    ("broadcast", elementwise::broadcast),
    ("indexed", elementwise::indexed),
    ("yuyv_closure", video::yuyv_closure),
    ("transpose", elementwise::transpose),
];

/// The device's own copy, which every figure is a fraction of.
pub fn copy(side: usize) -> Result<Workload> {
    let (source, mut target) = (random([side, side], 1)?.1, Tensor::zeros([side, side])?);
    Ok(Workload { bytes: 8 * side * side, run: Box::new(move || target.copy_from(&source)) })
}

impl Workload {
    /// Runs `job` once, and checks a sample of `output` against `expected` of each position.
    fn checked<T: Element + Close, R: matx::Rank>(
        bytes: usize,
        mut output: matx::TensorOf<T, R>,
        expected: impl Fn(usize) -> T,
        job: impl Fn(&mut matx::TensorOf<T, R>) -> matx::Result<()> + 'static,
    ) -> Result<Workload> {
        job(&mut output)?;
        let found = output.to_vec()?;
        // A prime step visits every column and lane.
        for k in (0..found.len()).step_by(97).chain([found.len() - 1]) {
            ensure!(
                found[k].is_close(expected(k)),
                "element {k} is {:?}, not {:?}",
                found[k],
                expected(k)
            );
        }
        Ok(Workload { bytes, run: Box::new(move || job(&mut output)) })
    }

    /// The device's time for `count` runs in a row.
    pub fn time(&mut self, count: u64) -> Result<Duration> {
        let device = Device::global()?;
        // Work is queued before the first event, so that the device never waits for the host.
        (self.run)()?;
        let start = device.event()?;
        (0..count).try_for_each(|_| (self.run)())?;
        Ok(device.event()?.elapsed_since(&start)?)
    }
}

/// Equality, but for rounding.
trait Close: Copy + std::fmt::Debug {
    fn is_close(self, expected: Self) -> bool;
}

impl Close for f32 {
    fn is_close(self, expected: f32) -> bool {
        (self - expected).abs() <= 1e-4 * expected.abs().max(1.0)
    }
}

impl Close for u8 {
    fn is_close(self, expected: u8) -> bool {
        self.abs_diff(expected) <= 1
    }
}

impl<T: Close, const N: usize> Close for [T; N] {
    fn is_close(self, expected: Self) -> bool {
        self.into_iter().zip(expected).all(|(a, b)| a.is_close(b))
    }
}

/// Seeded values, on the host and on the device.
fn filled<T: Element, R: matx::Rank>(
    shape: R,
    seed: u64,
    value: impl Fn(&mut fastrand::Rng) -> T,
) -> Result<(Vec<T>, matx::TensorOf<T, R>)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values: Vec<T> = (0..matx::shape::count(shape)?).map(|_| value(&mut rng)).collect();
    Ok((values.clone(), matx::TensorOf::from_vec(shape, values)?))
}

/// Values from 0 to 1.
fn random<R: matx::Rank>(shape: R, seed: u64) -> Result<(Vec<f32>, matx::TensorOf<f32, R>)> {
    filled(shape, seed, fastrand::Rng::f32)
}
