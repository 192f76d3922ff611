//! Seeded data, checking, and timing.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Result, ensure};
use matx::math::Close;
use matx::prelude::*;
use matx::{Rank, TensorOf, Tolerance, shape};

/// One job, with its data in place.
pub struct Workload {
    /// The fewest bytes that the job must move.
    pub bytes: usize,
    pub run: Box<dyn FnMut() -> matx::Result<()>>,
}

/// Random bits for position `k` of a seeded sequence, by the finaliser of SplitMix64.
pub fn bits(seed: u64, k: usize) -> u32 {
    let stir = |x: u64, shift: u32, factor: u64| (x ^ x >> shift).wrapping_mul(factor);
    let start = (k as u64).wrapping_add(seed << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (stir(stir(start, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb) >> 32) as u32
}

/// A random number from 0 to 1.
pub fn unit(seed: u64, k: usize) -> f32 {
    (bits(seed, k) >> 8) as f32 / (1 << 24) as f32
}

/// A tensor with `value` of each row-major position, made on the device.
pub fn filled<T: Element, R: Rank>(
    shape: R,
    value: impl Fn(usize) -> T + Copy + Send + Sync,
) -> Result<TensorOf<T, R>> {
    let mut tensor = TensorOf::zeros(shape)?;
    tensor.view_mut().flatten()?.assign(apply(value, index(0))).run()?;
    Ok(tensor)
}

/// A tensor of [`unit`].
pub fn random<R: Rank>(shape: R, seed: u64) -> Result<TensorOf<f32, R>> {
    filled(shape, move |k| unit(seed, k))
}

/// Checks about `count` elements, spread over all of `found`, against `expected` of their positions.
pub fn check<T: Element + Close + Debug>(
    found: View<T, 1>,
    count: usize,
    tolerance: Tolerance,
    expected: impl Fn(usize) -> T,
) -> Result<()> {
    let [len] = found.shape();
    // An odd step visits every lane, and starting from the end includes the tail.
    let step = (len / count) | 1;
    for (k, value) in
        (0..len).rev().step_by(step).zip(found.slice(s![..;-(step as i64)])?.to_vec()?)
    {
        ensure!(
            value.is_close(expected(k), tolerance),
            "element {k} is {value:?}, not {:?}",
            expected(k)
        );
    }
    Ok(())
}

impl Workload {
    /// Runs `job` once into a new tensor of this shape, and checks that.
    pub fn checked<T: Element + Close + Debug, R: Rank>(
        bytes: usize,
        shape: R,
        (tolerance, expected): (Tolerance, impl Fn(usize) -> T),
        job: impl Fn(&mut TensorOf<T, R>) -> matx::Result<()> + 'static,
    ) -> Result<Workload> {
        let mut output = TensorOf::zeros(shape)?;
        job(&mut output)?;
        let samples = (shape::count(shape)? / 256).clamp(1, 20_000);
        check(output.flatten()?, samples, tolerance, expected)?;
        Ok(Workload { bytes, run: Box::new(move || job(&mut output)) })
    }

    /// The device's time for `count` runs in a row.
    pub fn time(&mut self, count: u64) -> Result<Duration> {
        let device = Device::global()?;
        // Work is queued before the first event, so that a GPU does not start out waiting for the host.
        if device.is_gpu() {
            (self.run)()?;
        }
        let start = device.event()?;
        (0..count).try_for_each(|_| (self.run)())?;
        Ok(device.event()?.elapsed_since(&start)?)
    }

    /// The median time of a run, after a warm-up.
    pub fn seconds(&mut self) -> Result<f64> {
        let (batches, runs) = if Device::global()?.is_gpu() { (15, 5) } else { (7, 1) };
        self.time(runs)?;
        let mut times = (0..batches).map(|_| self.time(runs)).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(times[batches / 2].as_secs_f64() / runs as f64)
    }
}
