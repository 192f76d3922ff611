//! Whether a Rust toolchain can build device code, and with which LLVM.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The one target whose programs can carry device code.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";

/// The LLVM of Rust 1.95.
const OLDEST_LLVM: u32 = 22;

pub struct Toolchain {
    pub sysroot: PathBuf,
    /// The host's target triple.
    host: String,
}

impl Toolchain {
    pub fn of(rustc: &OsStr) -> Result<Toolchain> {
        let output = Command::new(rustc).args(["--print=sysroot", "--print=host-tuple"]).output();
        let output = output.with_context(|| format!("cannot run {}", rustc.display()))?;
        let text = String::from_utf8(output.stdout)?;
        let (sysroot, host) =
            text.trim_end().split_once('\n').context("rustc did not print its sysroot")?;
        Ok(Toolchain { sysroot: sysroot.into(), host: host.into() })
    }

    /// The LLVM library with which to build device code for `target`, or why there is none.
    pub fn llvm_for(&self, target: Option<&str>) -> Result<PathBuf> {
        for (role, triple) in [("target", target.unwrap_or(&self.host)), ("host", &self.host)] {
            ensure!(triple == TARGET, "the {role} is {triple}, and device code needs {TARGET}");
        }
        llvm_in(&self.sysroot)
    }

    /// One of the tools that come with the toolchain, such as `rust-lld`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("lib/rustlib").join(&self.host).join("bin").join(name)
    }
}

/// The shared LLVM that rustc itself uses.
pub fn llvm_in(sysroot: &Path) -> Result<PathBuf> {
    let files = sysroot.join("lib").read_dir().into_iter().flatten().flatten();
    let mut libraries = files.filter_map(|file| {
        let major = file
            .file_name()
            .to_str()?
            .strip_prefix("libLLVM.so.")?
            .split('.')
            .next()?
            .parse::<u32>()
            .ok()?;
        Some((major, file.path()))
    });
    let (major, path) = libraries.next().with_context(|| {
        format!(
            "the toolchain in {} has no libLLVM of its own: use one from rustup",
            sysroot.display()
        )
    })?;
    ensure!(
        major >= OLDEST_LLVM,
        "the toolchain has LLVM {major}, and device code needs {OLDEST_LLVM}: use Rust 1.95 or later"
    );
    Ok(path)
}
