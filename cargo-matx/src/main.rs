//! `cargo matx`: builds Rust programs together with the GPU kernels of their matx expressions.
//!
//! One executable plays five parts, told apart by its arguments: the Cargo subcommand, the wrapper
//! around rustc, the linker, the worker that compiles kernels, and the one that compiles the canary.

mod build;
mod canary;
mod commands;
mod compile;
mod llvm;
mod toolchain;

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::sync::LazyLock;

use anyhow::Result;

fn main() -> ExitCode {
    LazyLock::force(&compile::workers::CARGOS_JOBS);
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let result = match &arguments[..] {
        [cargo, rest @ ..] if cargo == "matx" => commands::run(rest),
        [worker, llvm] if worker == compile::workers::COMMAND => {
            compile::workers::serve(Path::new(llvm)).map(|()| ExitCode::SUCCESS)
        }
        [command, rustc, target] if command == canary::COMMAND => {
            canary::serve(rustc, &target.to_string_lossy()).map(|()| ExitCode::SUCCESS)
        }
        _ if build::linker::is_link(&arguments) => passed_on(build::linker::run(&arguments)),
        [first, rest @ ..] if !commands::is_command(first) => {
            passed_on(build::wrapper::run(first, rest))
        }
        _ => commands::run(&arguments),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// A child's exit status as ours.
fn passed_on(status: Result<ExitStatus>) -> Result<ExitCode> {
    let status = status?;
    let code =
        status.code().ok_or_else(|| anyhow::anyhow!("a child process was ended by {status}"))?;
    Ok(ExitCode::from(code as u8))
}
