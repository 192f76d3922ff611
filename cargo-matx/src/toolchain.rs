//! A Rust toolchain: its standard library, and the LLVM that it runs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::Architecture;

/// The targets whose programs can carry device code.
pub const TARGETS: [(&str, Architecture); 2] = [
    ("x86_64-unknown-linux-gnu", Architecture::X86_64),
    ("aarch64-unknown-linux-gnu", Architecture::Aarch64),
];

/// The variable that names a libLLVM to use in the place of rustc's own.
pub const CHOSEN_LLVM: &str = "MATX_LLVM";

/// Whether a crate for this target, or else for the host, may become part of device code.
pub fn may_suit(target: Option<&str>) -> bool {
    cfg!(target_os = "linux") && target.is_none_or(|target| architecture(target).is_some())
}

fn architecture(target: &str) -> Option<Architecture> {
    TARGETS.iter().find(|(name, _)| *name == target).map(|(_, architecture)| *architecture)
}

/// What it takes to build device code for one target.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Toolchain {
    pub rustc: OsString,
    pub target: String,
    /// The target's `libcore`, `liballoc` and `libstd`.
    pub standard_library: Vec<PathBuf>,
    pub llvm: PathBuf,
}

impl Toolchain {
    /// Asks `rustc` about a target, or else the host. An error says why it cannot have device code.
    pub fn of(rustc: &OsStr, target: Option<&str>) -> Result<Toolchain> {
        let mut command = Command::new(rustc);
        command.args(["--print=host-tuple", "--print=target-libdir"]);
        command.args(target.map(|target| format!("--target={target}")));
        // The loader then lists what it loads, behind any proxy or script that stands for rustc.
        let output = command.env("LD_DEBUG", "files").env_remove("LD_DEBUG_OUTPUT").output();
        let output = output.with_context(|| format!("cannot run {}", rustc.display()))?;
        let [answers, log] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        let (host, libraries) = answers.trim_end().split_once('\n').with_context(|| {
            let error = log.lines().find(|line| line.starts_with("error")).unwrap_or_default();
            format!("{} did not name its libraries. {error}", rustc.display())
        })?;

        let supported = |role: &str, triple: &str| {
            let [(first, _), (second, _)] = TARGETS;
            architecture(triple).with_context(|| {
                format!("the {role} is {triple}, and device code needs {first} or {second}")
            })
        };
        let target = target.unwrap_or(host);
        supported("target", target)?;
        supported("host", host)?;

        let files = PathBuf::from(libraries).read_dir().into_iter().flatten().flatten();
        let is_standard = |name: &str| {
            name.ends_with(".rlib")
                && ["libcore-", "liballoc-", "libstd-"].iter().any(|start| name.starts_with(start))
        };
        let files = files.filter(|file| is_standard(&file.file_name().to_string_lossy()));
        let mut standard_library: Vec<_> = files.map(|file| file.path()).collect();
        standard_library.sort();
        ensure!(
            !standard_library.is_empty(),
            "the standard library for {target} is not installed: run `rustup target add {target}`"
        );

        let chosen = env::var_os(CHOSEN_LLVM).filter(|path| !path.is_empty()).map(PathBuf::from);
        let llvm = chosen.or_else(|| loaded_llvm(&log)).with_context(|| {
            format!(
                "{} loads no libLLVM: use a toolchain from rustup, or set {CHOSEN_LLVM} to a libLLVM \
                 that is at least as new as the one in `rustc -vV`",
                rustc.display()
            )
        })?;
        Ok(Toolchain { rustc: rustc.into(), target: target.into(), standard_library, llvm })
    }

    pub fn architecture(&self) -> Architecture {
        architecture(&self.target).expect("the target was checked")
    }
}

/// The libLLVM in a log of glibc's loader.
fn loaded_llvm(log: &str) -> Option<PathBuf> {
    let loaded =
        log.lines().filter_map(|line| Some(PathBuf::from(line.split_once("calling init: ")?.1)));
    loaded
        .filter(|path| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libLLVM"))
        })
        .find_map(|path| path.canonicalize().ok())
}
