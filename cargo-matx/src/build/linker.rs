//! Our linker: it compiles the kernels, and has the real linker add them to the program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_config2::Config;

use super::{JOB, Job, is_this_program};
use crate::compile::{self, Inputs};

/// Whether these are the arguments that rustc gives a linker.
pub fn is_link(arguments: &[OsString]) -> bool {
    let first = arguments.first().map_or(&[][..], |first| first.as_encoded_bytes());
    let is_linkers = first.starts_with(b"-") || first.ends_with(b".o");
    first.starts_with(b"@") || is_linkers && arguments.iter().any(|argument| argument == "-o")
}

pub fn run(arguments: &[OsString]) -> Result<ExitStatus> {
    let (files, scratch) = (expanded(arguments)?, tempfile::tempdir()?);
    let link = |linker: &Path, table: Option<&Path>| {
        let status = Command::new(linker).args(arguments).args(table).status();
        status.with_context(|| format!("cannot run the linker {}", linker.display()))
    };
    let from_wrapper = env::var_os(JOB).map(PathBuf::from);
    let mut job = match &from_wrapper {
        Some(file) => Job::load(file)?,
        None => match doctest_job(&files, scratch.path())? {
            (_, Ok(job)) => job,
            (linker, Err(warning)) => {
                eprintln!("warning: {warning}");
                return link(&linker, None);
            }
        },
    };
    let table = scratch.path().join("kernels.o");
    write_table(&mut job, &files, &table).context("cannot build the GPU kernels")?;
    match from_wrapper {
        Some(file) => job.save(&file)?,
        None => job.warnings.iter().for_each(|warning| eprintln!("warning: {warning}")),
    }
    link(&job.linker, Some(&table))
}

fn write_table(job: &mut Job, files: &[PathBuf], object: &Path) -> Result<()> {
    let inputs = Inputs::of_link(files, &job.toolchain, job.kept.as_deref())?;
    let compiled = compile::compile_program(&inputs, &job.toolchain, &job.cache)?;
    fs::write(object, compile::table_object(&compiled.table(), job.toolchain.architecture())?)?;
    job.warnings = compiled.warnings;
    Ok(())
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

/// The real linker and the job. rustdoc starts us with no wrapper, so both are told from the files.
fn doctest_job(files: &[PathBuf], scratch: &Path) -> Result<(PathBuf, Result<Job, String>)> {
    // The standard library is in `SYSROOT/lib/rustlib/TARGET/lib`.
    let home = |library: &Path| {
        let target = library.ancestors().nth(2)?;
        let rustlib = target.parent().filter(|folder| folder.ends_with("rustlib"))?;
        Some((
            rustlib.ancestors().nth(2)?.join("bin/rustc"),
            target.file_name()?.to_str()?.to_owned(),
        ))
    };
    let mut libraries = files.iter().filter(|file| file.extension() == Some("rlib".as_ref()));
    let (rustc, target) = libraries
        .clone()
        .find_map(|library| home(library))
        .context("no standard library is linked")?;
    let linker = Config::load()?.linker(&target)?.filter(|linker| !is_this_program(linker));
    let linker = linker.unwrap_or("cc".into());
    // A doctest's own files are temporary, but the libraries that Cargo built for it are not.
    let built =
        libraries.rfind(|library| home(library).is_none()).and_then(|library| library.parent());
    let job = Job::new(rustc.as_os_str(), Some(&target), built.unwrap_or(scratch), &linker);
    Ok((linker, job))
}
