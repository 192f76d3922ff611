//! Our linker: it compiles the kernels, and has the real linker add them to the program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};

use super::{INNER_LINKER, REPORT, cache_beside};
use crate::compile::{self, Compiled, Inputs};
use crate::toolchain;

/// Whether these are the arguments that rustc gives a linker.
pub fn is_link(arguments: &[OsString]) -> bool {
    let starts_with = |prefix| {
        arguments.first().is_some_and(|first| first.as_encoded_bytes().starts_with(prefix))
    };
    starts_with(b"@") || starts_with(b"-") && arguments.iter().any(|argument| argument == "-o")
}

pub fn run(arguments: &[OsString]) -> Result<ExitStatus> {
    let Compiled { table, warnings } =
        compile(&expanded(arguments)?).context("cannot build the GPU kernels")?;
    match env::var_os(REPORT) {
        Some(report) => fs::write(report, serde_json::to_vec(&warnings)?)?,
        None => warnings.iter().for_each(|warning| eprintln!("warning: {warning}")),
    }
    let object = tempfile::Builder::new().suffix(".o").tempfile()?;
    fs::write(&object, compile::table_object(&table)?)?;
    let linker = env::var_os(INNER_LINKER).unwrap_or("cc".into());
    let status = Command::new(&linker).args(arguments).arg(object.path()).status();
    status.with_context(|| format!("cannot run the linker {}", linker.display()))
}

/// The arguments, with rustc's response file read. That has one a line, with `\` before spaces.
fn expanded(arguments: &[OsString]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for argument in arguments {
        let Some(file) = argument.to_str().and_then(|argument| argument.strip_prefix('@')) else {
            all.push(argument.into());
            continue;
        };
        let unescape = |line: &str| {
            line.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
        };
        all.extend(fs::read_to_string(file)?.lines().map(unescape).map(PathBuf::from));
    }
    Ok(all)
}

fn compile(arguments: &[PathBuf]) -> Result<Compiled> {
    let mut inputs = Inputs::default();
    arguments.iter().try_for_each(|argument| inputs.add(argument))?;
    // rustdoc starts us with no wrapper, so the toolchain is told from the libraries being linked.
    let libraries = || arguments.iter().filter(|path| path.extension() == Some("rlib".as_ref()));
    let rustlib = |path: &Path| {
        Some(path.ancestors().find(|folder| folder.ends_with("lib/rustlib"))?.to_owned())
    };
    let rustlib_folder =
        libraries().find_map(|path| rustlib(path)).context("no standard library is linked")?;
    let llvm =
        toolchain::llvm_in(rustlib_folder.ancestors().nth(2).expect("it ends in two folders"))?;
    // A doctest's own output is temporary, but its libraries are in the build directory.
    let output = arguments.iter().skip_while(|argument| *argument != Path::new("-o")).nth(1);
    let is_built = |path: &&PathBuf| path.parent().is_some_and(|folder| folder.ends_with("deps"));
    let library = libraries().find(is_built).filter(|_| env::var_os(REPORT).is_none());
    compile::compile_program(
        &inputs,
        &llvm,
        &cache_beside(library.or(output).context("the link has no output")?),
    )
}
