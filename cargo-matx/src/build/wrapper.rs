//! The wrapper around rustc: it asks for bitcode, and puts our linker in front of the real one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};

use super::invocation::Invocation;
use super::litter::Litter;
use super::{DEVICE_CODE_CFG, INNER_LINKER, INNER_WRAPPER, REPORT, staticlib};
use crate::toolchain::Toolchain;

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
    let rustc =
        arguments.first().filter(|first| Path::new(first).file_stem() == Some("rustc".as_ref()));
    let toolchain = Toolchain::of(rustc.map_or(compiler, |rustc| rustc))?;
    let is_final = call.generates_program_code() && (call.links() || call.makes("staticlib"));
    if let Err(why) = toolchain.llvm_for(call.value("--target")) {
        if is_final {
            warn(&call, &format!("building for the CPU only: {why}"));
        }
        return status(&mut command);
    }
    command.args(DEVICE_CODE_CFG);
    if call.generates_program_code() {
        command.arg("-Cembed-bitcode=yes");
        if !call.has("-g") && matches!(call.codegen("debuginfo"), None | Some("0" | "none")) {
            // For the lines in our messages. Cargo strips them from a release build.
            command.arg("-Cdebuginfo=line-tables-only");
        }
    }
    let _litter = Litter::watch(
        call.out_dir(),
        (is_final && call.codegen("save-temps").is_none()).then(|| call.stem()),
    )?;
    if is_final { build_final(command, &call, &toolchain) } else { status(&mut command) }
}

fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Builds an executable, a shared library or a static library, with its kernels.
fn build_final(
    mut command: Command,
    call: &Invocation,
    toolchain: &Toolchain,
) -> Result<ExitStatus> {
    let scratch = tempfile::tempdir()?;
    let report = scratch.path().join("report");
    // Only libraries embed bitcode, so this crate's must be saved beside its objects.
    command.arg("-Csave-temps").env(REPORT, &report);
    if call.links() {
        let linker = call.codegen("linker");
        let mut flag = OsString::from("-Clinker=");
        flag.push(disguise(linker, scratch.path())?);
        command.arg(flag).env(INNER_LINKER, linker.unwrap_or("cc"));
    }
    let status = status(&mut command)?;
    if !status.success() {
        return Ok(status);
    }
    let mut warnings: Vec<String> =
        fs::read(&report).map_or(Ok(Vec::new()), |json| serde_json::from_slice(&json))?;
    if call.makes("staticlib") {
        let library = call.out_dir().join(format!("lib{}.a", call.stem()));
        warnings = staticlib::add_kernels(&library, toolchain, scratch.path())?;
    }
    warnings.iter().for_each(|warning| warn(call, warning));
    depend_on_this_compiler(&call.out_dir().join(call.stem() + ".d"))?;
    Ok(status)
}

/// This program, under the file name of the user's linker, from which rustc infers its flavour.
fn disguise(linker: Option<&str>, scratch: &Path) -> Result<PathBuf> {
    let Some(name) = linker.and_then(|linker| Path::new(linker).file_name()) else {
        return Ok(env::current_exe()?);
    };
    #[cfg(unix)]
    std::os::unix::fs::symlink(env::current_exe()?, scratch.join(name))?;
    Ok(scratch.join(name))
}

/// Adds this program to the artifact's inputs, so that Cargo relinks when it changes.
fn depend_on_this_compiler(dep_info: &Path) -> Result<()> {
    let (rules, compiler) = (fs::read_to_string(dep_info)?, env::current_exe()?);
    let compiler = compiler.to_string_lossy().replace(' ', "\\ ");
    Ok(fs::write(dep_info, rules.replacen('\n', &format!(" {compiler}\n"), 1))?)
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
