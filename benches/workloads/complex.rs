//! Arithmetic on complex numbers.

use anyhow::Result;
use matx::prelude::*;
use matx::{Complex, Tolerance};

use super::harness::{Workload, filled, unit};

type Numbers = Tensor<Complex<f32>, 2>;

/// `job` computes `expected` of each pair of items.
pub fn of(
    shape: [usize; 2],
    expected: fn(Complex<f32>, Complex<f32>) -> Complex<f32>,
    job: fn(&mut Numbers, &Numbers, &Numbers) -> matx::Result<()>,
) -> Result<Workload> {
    let value = |seed| move |k| Complex::new(unit(seed, k) - 0.5, unit(seed + 1, k) + 0.5);
    let (z, w) = (filled(shape, value(1))?, filled(shape, value(3))?);
    let expected = (Tolerance::default(), |k| expected(value(1)(k), value(3)(k)));
    Workload::checked(24 * z.len(), shape, expected, move |out| job(out, &z, &w))
}
