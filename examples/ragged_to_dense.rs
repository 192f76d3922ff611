//! Rows of different lengths, from two `.npy` files, as a rectangle.

#[path = "support/arrays.rs"]
mod arrays;
mod support;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use arrays::{with_rank, with_type};
use clap::Parser;
use matx::npy::{Npy, Reader};
use matx::prelude::*;
use matx::{Rank, ragged_to_dense};

/// Row r is values[splits[r]..splits[r + 1]], cut or padded to the columns.
#[derive(Parser)]
struct Options {
    values: PathBuf,
    splits: PathBuf,
    #[arg(long, value_name = "N")]
    columns: usize,
    /// What pads a short row
    #[arg(long, value_name = "V", default_value = "0", allow_hyphen_values = true)]
    fill: String,
    #[arg(short, long)]
    output: PathBuf,
}

/// A number or a truth value, as `T`, if that holds it.
fn parse<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = text.trim().to_lowercase();
    let whole = text.strip_suffix(".0").unwrap_or(&text);
    let synonyms = [("0", "false"), ("1", "true"), ("false", "0"), ("true", "1")];
    let synonym = synonyms.iter().find(|pair| pair.0 == whole).map_or(whole, |pair| pair.1);
    [&text, whole, synonym].iter().find_map(|text| text.parse().ok())
}

fn read_splits(file: Reader) -> Result<Vec<i64>> {
    ensure!(file.shape().len() == 1, "the splits have shape {:?}, not rank 1", file.shape());
    Ok(match () {
        _ if file.shape() == [0] => Vec::new(),
        _ if file.holds::<i64>() => file.read_vec()?,
        _ if file.holds::<i32>() => file.read_vec::<i32>()?.into_iter().map(i64::from).collect(),
        _ if file.holds::<u8>() => file.read_vec::<u8>()?.into_iter().map(i64::from).collect(),
        _ => bail!("the splits have dtype {}, not u8, i32 or i64", file.dtype()),
    })
}

fn densify<T: Npy + std::str::FromStr, R: Rank>(values: Reader, options: &Options) -> Result<()> {
    let fill: T = parse(&options.fill).with_context(|| {
        format!("--fill {} does not fit dtype {}", options.fill, values.dtype())
    })?;
    let values = values.read::<T, R>(Device::global()?)?;
    let splits = read_splits(Reader::open(&options.splits)?)?;
    let splits = Tensor::from_vec([splits.len()], splits)?;
    let dense = ragged_to_dense(&values, &splits, options.columns, fill)?;
    let dense = support::timed(&format!("laid out {:?}", dense.shape()?), || dense.to_tensor())?;
    arrays::save(&options.output, dense.shape().as_ref(), &dense)
}

fn run(options: Options) -> Result<()> {
    let values = Reader::open(&options.values)?;
    with_type!(values, T => with_rank!(values, R => densify::<T, R>(values, &options)))
}

fn main() -> std::process::ExitCode {
    support::finish(run(Options::parse()))
}
