//! The wrapper around rustc: it asks for bitcode, and puts our linker in front of the real one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};

use super::invocation::Invocation;
use super::litter::Litter;
use super::{DEVICE_CODE_CFG, INNER_WRAPPER, JOB, Job, staticlib};
use crate::toolchain::{self, CHOSEN_LLVM};

/// Runs `compiler`, which is rustc, or a workspace wrapper such as clippy followed by rustc.
pub fn run(compiler: &OsStr, arguments: &[OsString]) -> Result<ExitStatus> {
    let inner = env::var_os(INNER_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut command = Command::new(inner.as_deref().unwrap_or(compiler));
    command.args(inner.is_some().then_some(compiler)).args(arguments);
    let call = Invocation::new(arguments);
    if call.has("-vV") {
        let status = status(&mut command)?;
        // Cargo hashes this output but not the wrapper. Without the line, it would take a plain
        // build for one with device code.
        println!("matx-device-compiler: {}", env!("CARGO_PKG_VERSION"));
        return Ok(status);
    }
    if !call.is_for_a_crate() {
        return status(&mut command);
    }
    let is_final = call.generates_program_code() && (call.links() || call.makes("staticlib"));
    if toolchain::may_suit(call.value("--target")) {
        command.args(DEVICE_CODE_CFG);
        if call.generates_program_code() {
            command.arg("-Cembed-bitcode=yes");
            if !call.has("-g") && matches!(call.codegen("debuginfo"), None | Some("0" | "none")) {
                // For the lines in our messages. Cargo strips them from a release build.
                command.arg("-Cdebuginfo=line-tables-only");
            }
        }
        // Only libraries embed bitcode, so a final crate's must be saved beside its objects. That
        // holds even with no LLVM, since an incremental build with one may reuse those objects.
        command.args(is_final.then_some("-Csave-temps"));
    }
    let _litter = Litter::watch(
        call.out_dir(),
        (is_final && call.codegen("save-temps").is_none()).then(|| call.stem()),
    )?;
    if !is_final {
        return status(&mut command);
    }
    let rustc =
        arguments.first().filter(|first| Path::new(first).file_stem() == Some("rustc".as_ref()));
    let (rustc, linker) =
        (rustc.map_or(compiler, |rustc| rustc), call.codegen("linker").unwrap_or("cc"));
    let status = match Job::new(rustc, call.value("--target"), &call.out_dir(), linker.as_ref()) {
        Ok(job) => build_final(command, &call, job)?,
        Err(warning) => {
            warn(&call, &warning);
            status(&mut command)?
        }
    };
    if status.success() {
        add_dependencies(&call.out_dir().join(call.stem() + ".d"))?;
    }
    Ok(status)
}

fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Builds an executable, a shared library or a static library, with its kernels.
fn build_final(mut command: Command, call: &Invocation, mut job: Job) -> Result<ExitStatus> {
    let scratch = tempfile::tempdir()?;
    let job_file = scratch.path().join("job.json");
    if call.codegen("incremental").is_some()
        && call.codegen("opt-level").is_some_and(|level| level != "0")
    {
        job.kept = Some(job.cache.folder_for(&call.stem()));
    }
    job.save(&job_file)?;
    // The linker's path is new each time. So no cache, such as sccache, brings back a static library
    // without the bitcode that was saved beside it.
    let mut flag = OsString::from("-Clinker=");
    flag.push(disguise(&job.linker, scratch.path())?);
    let status = status(command.arg(flag).env(JOB, &job_file))?;
    if !status.success() {
        return Ok(status);
    }
    let warnings = match call.makes("staticlib") {
        true => {
            staticlib::add_kernels(&call.out_dir().join(format!("lib{}.a", call.stem())), &job)?
        }
        false => Job::load(&job_file)?.warnings,
    };
    warnings.iter().for_each(|warning| warn(call, warning));
    Ok(status)
}

/// This program, under the file name of the user's linker, from which rustc infers its flavour.
fn disguise(linker: &Path, scratch: &Path) -> Result<PathBuf> {
    let link = scratch.join(linker.file_name().context("the linker has no name")?);
    #[cfg(unix)]
    std::os::unix::fs::symlink(env::current_exe()?, &link)?;
    Ok(link)
}

/// Adds this program and the choice of LLVM to the artifact's inputs, so that Cargo relinks when
/// either changes.
fn add_dependencies(dep_info: &Path) -> Result<()> {
    let (rules, compiler) = (fs::read_to_string(dep_info)?, env::current_exe()?);
    let compiler = compiler.to_string_lossy().replace(' ', "\\ ");
    let escaped = |path: String| path.replace('\\', "\\\\").replace('\n', "\\n");
    let llvm = env::var(CHOSEN_LLVM).map_or(String::new(), |path| format!("={}", escaped(path)));
    let rules = rules.replacen('\n', &format!(" {compiler}\n"), 1);
    Ok(fs::write(dep_info, format!("{rules}\n# env-dep:{CHOSEN_LLVM}{llvm}\n"))?)
}

/// Prints a warning as rustc would, so that Cargo counts it, and repeats it when the build is fresh.
fn warn(call: &Invocation, text: &str) {
    let rendered = format!("warning: {text}\n\n");
    if call.value("--error-format") == Some("json") {
        let diagnostic = serde_json::json!({
            "$message_type": "diagnostic", "level": "warning", "message": text, "code": null,
            "spans": [], "children": [], "rendered": rendered,
        });
        eprintln!("{diagnostic}");
    } else {
        eprint!("{rendered}");
    }
}
