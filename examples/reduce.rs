//! Reduces a `.npy` file, over everything or along one axis.

#[path = "support/arrays.rs"]
mod arrays;
mod support;

use std::path::PathBuf;

use anyhow::{Context, Result};
use arrays::with_type;
use clap::{Parser, ValueEnum};
use matx::npy::Reader;
use matx::prelude::*;

/// Reduces an array as NumPy does.
#[derive(Parser)]
struct Options {
    operation: Operation,
    input: PathBuf,
    /// The one axis to reduce, where -1 is the last
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    axis: Option<i64>,
    #[arg(short, long)]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Operation {
    Sum,
    Mean,
    Min,
    Max,
    Argmax,
}

fn run(options: Options) -> Result<()> {
    let file = Reader::open(&options.input)?;
    let shape = file.shape();
    let axis = options.axis.map(|axis| matx::shape::axis(axis, shape.len())).transpose()?;
    // Any such reduction is one along the middle of three axes, so one rank serves all files.
    let (before, rest) = shape.split_at(axis.unwrap_or(0));
    let (reduced, after) = rest.split_at(axis.map_or(shape.len(), |_| 1));
    let folded = [before, reduced, after].map(|lens| lens.iter().product());
    with_type!(file, T => {
        let input = Tensor::<T, 3>::from_vec(folded, file.read_vec()?)?;
        macro_rules! reduce {
            ($method:ident) => {{
                let result = support::timed(stringify!($method), || input.$method().axis(1).to_tensor());
                let result = result.with_context(|| format!("cannot reduce shape {shape:?}"))?;
                arrays::save(&options.output, &[before, after].concat(), &result)
            }};
        }
        match options.operation {
            Operation::Sum => reduce!(sum),
            Operation::Mean => reduce!(mean),
            Operation::Min => reduce!(min),
            Operation::Max => reduce!(max),
            Operation::Argmax => reduce!(argmax),
        }
    })
}

fn main() -> std::process::ExitCode {
    support::finish(run(Options::parse()))
}
