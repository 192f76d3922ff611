//! The command line.

mod cargo;
mod doctor;
mod driver;
mod init;
mod ptx;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};

/// Builds Rust programs together with the GPU kernels of their matx expressions.
#[derive(Parser)]
#[command(name = "cargo-matx", bin_name = "cargo matx", version)]
enum Command {
    /// `cargo build`, with GPU code
    Build(Forwarded),
    /// `cargo run`, with GPU code
    Run(Forwarded),
    /// `cargo test`, with GPU code
    Test(Forwarded),
    /// `cargo bench`, with GPU code
    Bench(Forwarded),
    /// `cargo install`, with GPU code
    Install(Forwarded),
    /// Print the kernels of the programs that `cargo build` makes with these arguments
    Ptx {
        /// Read this built program or library instead of building
        #[arg(long, value_name = "PATH")]
        file: Option<PathBuf>,
        /// Write each kernel to a file in this folder instead of printing it
        #[arg(long, value_name = "FOLDER")]
        split: Option<PathBuf>,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Configure this workspace so that plain `cargo` commands include GPU code
    Init,
    /// Compile a test kernel, and run it on each GPU
    Doctor {
        /// Compile it for this target
        #[arg(long, value_name = "TRIPLE")]
        target: Option<String>,
    },
}

#[derive(Args)]
#[command(disable_help_flag = true)]
struct Forwarded {
    /// Passed on to Cargo
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Whether a first argument is meant for the command line, and is not a compiler to wrap.
pub fn is_command(first: &OsStr) -> bool {
    first.as_encoded_bytes().starts_with(b"-")
        || first == "help"
        || Command::command().find_subcommand(first).is_some()
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    match Command::parse_from([OsString::from("cargo matx")].iter().chain(arguments)) {
        Command::Ptx { file, split, arguments } => ptx::run(file, split.as_deref(), &arguments),
        Command::Init => init::run(),
        Command::Doctor { target } => doctor::run(target.as_deref()),
        // The arguments go as they came, because parsing drops a leading `--`.
        _ => crate::passed_on(Ok(cargo::with_device_code(arguments)?.status()?)),
    }
}
