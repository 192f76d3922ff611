//! Compares two `.npy` files.

#[path = "support/arrays.rs"]
mod arrays;
mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use arrays::with_type;
use clap::Parser;
use matx::npy::Reader;
use matx::prelude::*;

/// Exits with 0 if two arrays have the same dtype, shape and values, with 1 if not, and with 2 on an
/// error. NaN equals nothing.
#[derive(Parser)]
struct Options {
    a: PathBuf,
    b: PathBuf,
}

/// How the files differ, if they do.
fn difference(options: Options) -> Result<Option<String>> {
    let (a, b) = (Reader::open(options.a)?, Reader::open(options.b)?);
    let (shape, other) = (a.shape(), b.shape());
    with_type!(a, T => {
        if !b.holds::<T>() {
            return Ok(Some(format!("the dtypes differ: {} and {}", a.dtype(), b.dtype())));
        }
        let (a, b) = (a.read_vec::<T>()?, b.read_vec::<T>()?);
        if shape != other {
            return Ok(Some(format!("the shapes differ: {shape:?} and {other:?}")));
        }
        let (left, right) = (Tensor::from_vec([a.len()], a.clone())?, Tensor::from_vec([b.len()], b.clone())?);
        let first = support::timed("compared", || left.ne(&right).find_nonzero())?;
        Ok(first.map(|[position]| {
            let along = |k: usize| position / shape[k + 1..].iter().product::<usize>() % shape[k];
            let index: Vec<_> = (0..shape.len()).map(along).collect();
            format!("they first differ at {index:?}: {:?} and {:?}", a[position], b[position])
        }))
    })
}

fn main() -> ExitCode {
    match difference(Options::parse()) {
        Ok(difference) => {
            println!("{}", difference.as_deref().unwrap_or("equal"));
            ExitCode::from(u8::from(difference.is_some()))
        }
        Err(error) => support::finish(Err(error)),
    }
}
