//! The coordinates of the nonzero elements of a `.npy` file.

#[path = "support/arrays.rs"]
mod arrays;
mod support;

use std::path::PathBuf;

use anyhow::Result;
use arrays::{with_rank, with_type};
use clap::Parser;
use matx::npy::Reader;
use matx::prelude::*;

/// Writes the coordinates of the nonzero elements, as [rank, n] of int64.
#[derive(Parser)]
struct Options {
    input: PathBuf,
    #[arg(short, long)]
    output: PathBuf,
}

fn run(options: Options) -> Result<()> {
    let file = Reader::open(&options.input)?;
    let coordinates = with_type!(file, T => with_rank!(file, R => {
        let input = file.read::<T, R>(Device::global()?)?;
        support::timed(&format!("searched {:?}", input.shape()), || input.nonzero())?
    }));
    arrays::save(&options.output, &coordinates.shape(), &coordinates)
}

fn main() -> std::process::ExitCode {
    support::finish(run(Options::parse()))
}
