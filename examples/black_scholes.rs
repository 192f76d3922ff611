//! Prices a million call options in one kernel, first with operators and then with a closure.

mod support;

use std::f32::consts::FRAC_1_SQRT_2;

use anyhow::Result;
use matx::math::fast::{erf, exp, ln};
use matx::prelude::*;

fn call_price(spot: f32, strike: f32, years: f32, rate: f32, volatility: f32) -> f32 {
    let normal = |x: f32| 0.5 + 0.5 * erf(x * FRAC_1_SQRT_2);
    let spread = volatility * years.sqrt();
    let d1 = (ln(spot / strike) + rate * years) / spread + 0.5 * spread;
    spot * normal(d1) - strike * exp(-rate * years) * normal(d1 - spread)
}

fn run() -> Result<()> {
    let between = |low: f32, high: f32, seed| {
        (matx::uniform([1 << 20], seed) * (high - low) + low).to_tensor()
    };
    let (spot, strike) = (between(50.0, 150.0, 1)?, between(50.0, 150.0, 2)?);
    let (years, rate, volatility) =
        (between(0.1, 2.0, 3)?, between(0.0, 0.1, 4)?, between(0.1, 0.5, 5)?);

    let spread = &volatility * years.sqrt();
    let d1 = ((&spot / &strike).ln() + &rate * &years) / spread + spread * 0.5;
    let (n1, n2) = ((d1 * FRAC_1_SQRT_2).erf(), ((d1 - spread) * FRAC_1_SQRT_2).erf());
    let price = &spot * (n1 * 0.5 + 0.5) - &strike * (-&rate * &years).exp() * (n2 * 0.5 + 0.5);
    let mut with_operators = Tensor::zeros(spot.shape())?;
    support::timed("priced with operators", || with_operators.assign(price).run())?;

    let price = apply!(call_price, &spot, &strike, &years, &rate, &volatility);
    let mut with_a_closure = Tensor::zeros(spot.shape())?;
    support::timed("priced with a closure", || with_a_closure.assign(price).run())?;

    matx::assert_close!(&with_operators, &with_a_closure);
    println!("{with_a_closure:.2}");
    Ok(())
}

fn main() -> std::process::ExitCode {
    support::finish(run())
}
