//! Arithmetic over regular shapes.

use std::f32::consts::FRAC_1_SQRT_2;
use std::fmt::Debug;

use anyhow::Result;
use matx::Tolerance;
use matx::math::{Cast, Close, Real, fast};
use matx::prelude::*;

use super::harness::{Workload, filled, random, unit};

const EXACT: Tolerance = Tolerance::EXACT;

/// The device's own copy, which every figure is a fraction of.
pub fn copy() -> Result<Workload> {
    let (source, mut target) = (random(super::SQUARE, 1)?, Tensor::zeros(super::SQUARE)?);
    Ok(Workload { bytes: 8 * source.len(), run: Box::new(move || target.copy_from(&source)) })
}

pub fn chain(shape: [usize; 2]) -> Result<Workload> {
    let (a, b, c, d) = (random(shape, 1)?, random(shape, 2)?, random(shape, 3)?, random(shape, 4)?);
    let expected = |k| unit(1, k) * unit(2, k) + unit(3, k) * unit(4, k) - 2.0;
    Workload::checked(20 * a.len(), shape, (EXACT, expected), move |out| {
        out.assign(&a * &b + &c * &d - 2.0).run()
    })
}

pub fn chain_of_three(shape: [usize; 2]) -> Result<Workload> {
    let (a, b, c) = (random(shape, 1)?, random(shape, 2)?, random(shape, 3)?);
    let expected = |k| unit(1, k) * unit(2, k) + unit(3, k);
    Workload::checked(16 * a.len(), shape, (EXACT, expected), move |out| {
        out.assign(&a * &b + &c).run()
    })
}

pub fn broadcast(shape @ [height, width]: [usize; 2]) -> Result<Workload> {
    let (a, row, col) = (random(shape, 1)?, random([width], 2)?, random([height, 1], 3)?);
    let expected = |k| unit(1, k) * unit(2, k % width) + unit(3, k / width);
    // With short rows, the column is too large to leave out.
    let bytes = 8 * a.len() + if width < 64 { 4 * height } else { 0 };
    Workload::checked(bytes, shape, (EXACT, expected), move |out| {
        out.assign(&a * &row + &col).run()
    })
}

pub fn rank5(shape @ [_, b, c, d, e]: [usize; 5]) -> Result<Workload> {
    let (a, scale) = (random(shape, 1)?, random([b, 1, d, 1], 2)?);
    let expected = |k| unit(1, k) * unit(2, k / (c * d * e) % b * d + k / e % d);
    Workload::checked(8 * a.len(), shape, (EXACT, expected), move |out| {
        out.assign(&a * &scale).run()
    })
}

pub fn indexed(shape @ [_, width]: [usize; 2]) -> Result<Workload> {
    let (a, expected) = (random(shape, 1)?, |k| unit(1, k) + (k / width + k % width) as f32);
    Workload::checked(8 * a.len(), shape, (EXACT, expected), move |out| {
        out.assign(apply!(|x, i, j| x + (i + j) as f32, &a, index(0), index(1))).run()
    })
}

/// A random number from 0 to 100, in any type.
pub fn percent<T>(seed: u64, k: usize) -> T
where
    f32: Cast<T>,
{
    (100.0 * unit(seed, k)).convert()
}

/// The source and the destination start at these offsets into their tensors.
pub fn maximum<T: Element + Close + Debug + PartialOrd>(
    len: usize,
    [from, to]: [usize; 2],
) -> Result<Workload>
where
    f32: Cast<T>,
{
    let (a, floor) = (filled([from + len], |k| percent::<T>(1, k))?, 50f32.convert());
    let expected = |k: usize| {
        k.checked_sub(to)
            .map_or(0f32.convert(), |k| matx::math::maximum(percent(1, from + k), floor))
    };
    Workload::checked(2 * size_of::<T>() * len, [to + len], (EXACT, expected), move |out| {
        out.view_mut().slice(s![to..])?.assign(a.slice(s![from..])?.maximum(floor)).run()
    })
}

pub fn transpose<T: Element + Close + Debug>(
    shape @ [height, width]: [usize; 2],
) -> Result<Workload>
where
    f32: Cast<T>,
{
    let (a, expected) =
        (filled(shape, |k| percent::<T>(1, k))?, |k| percent(1, k % height * width + k / height));
    Workload::checked(
        2 * size_of::<T>() * a.len(),
        [width, height],
        (EXACT, expected),
        move |out| out.assign(a.t()).run(),
    )
}

/// The spot, strike, years, rate or volatility of option `k`.
pub fn market(which: usize, k: usize) -> f32 {
    [50.0, 50.0, 0.1, 0.0, 0.1][which]
        + [100.0, 100.0, 1.9, 0.1, 0.4][which] * unit(which as u64, k)
}

/// The price of a call, with these versions of `ln`, `exp` and `erf`.
#[inline(always)]
pub fn call_price_with(
    (ln, exp, erf): (impl Fn(f32) -> f32, impl Fn(f32) -> f32, impl Fn(f32) -> f32),
    [spot, strike, years, rate, volatility]: [f32; 5],
) -> f32 {
    let spread = volatility * years.sqrt();
    let d1 = (ln(spot / strike) + rate * years) / spread + 0.5 * spread;
    let (n1, n2) = (erf(d1 * FRAC_1_SQRT_2), erf((d1 - spread) * FRAC_1_SQRT_2));
    spot * (0.5 + 0.5 * n1) - strike * exp(-rate * years) * (0.5 + 0.5 * n2)
}

fn call_prices(
    shape: [usize; 2],
    job: fn(&mut Tensor<f32, 2>, [&Tensor<f32, 2>; 5]) -> matx::Result<()>,
) -> Result<Workload> {
    let input = |which| filled(shape, move |k| market(which, k));
    let inputs = [input(0)?, input(1)?, input(2)?, input(3)?, input(4)?];
    let erf = |x: f32| Real::erf(f64::from(x)) as f32;
    let expected = |k| {
        call_price_with((f32::ln, f32::exp, erf), [0, 1, 2, 3, 4].map(|which| market(which, k)))
    };
    let tolerance = Tolerance::new(0.0, 1e-4);
    Workload::checked(24 * inputs[0].len(), shape, (tolerance, expected), move |out| {
        job(out, inputs.each_ref())
    })
}

pub fn black_scholes(shape: [usize; 2]) -> Result<Workload> {
    call_prices(shape, |out, [spot, strike, years, rate, volatility]| {
        out.assign(apply!(
            |s, k, t, r, v| call_price_with((fast::ln, fast::exp, fast::erf), [s, k, t, r, v]),
            spot,
            strike,
            years,
            rate,
            volatility
        ))
        .run()
    })
}

pub fn black_scholes_operators(shape: [usize; 2]) -> Result<Workload> {
    fn normal<O: Op<Item = f32>>(x: Expr<O>) -> Expr<impl Op<Item = f32, Rank = O::Rank>> {
        0.5 + 0.5 * (x * std::f32::consts::FRAC_1_SQRT_2).erf()
    }
    call_prices(shape, |out, [spot, strike, years, rate, volatility]| {
        let spread = volatility * years.sqrt();
        let d1 = ((spot / strike).ln() + rate * years) / spread + 0.5 * spread;
        out.assign(spot * normal(d1) - strike * (-rate * years).exp() * normal(d1 - spread)).run()
    })
}
