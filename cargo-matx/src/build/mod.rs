//! Taking part in a Cargo build: as the wrapper around rustc, and as the linker of final artifacts.

mod invocation;
pub mod linker;
mod litter;
mod staticlib;
pub mod wrapper;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use invocation::Invocation;

use crate::canary;
use crate::compile::Cache;
use crate::toolchain::Toolchain;

/// The wrapper that was configured before ours, such as sccache.
pub const INNER_WRAPPER: &str = "MATX_RUSTC_WRAPPER";

/// The file in which the wrapper leaves the linker its [`Job`].
const JOB: &str = "MATX_JOB";

/// The flag that tells every crate that the program will have device code.
const DEVICE_CODE_CFG: [&str; 2] = ["--cfg=matx_device_code", "--check-cfg=cfg(matx_device_code)"];

pub fn is_this_program(path: &Path) -> bool {
    path.file_stem() == Some("cargo-matx".as_ref())
}

/// What makes rustc keep a final artifact's bitcode, with source lines, and hand it to `linker`.
pub fn rustdoc_flags(linker: &str) -> Vec<String> {
    // Given `-Csave-temps` itself, rustdoc never removes its temporary folders. It hands flags to
    // rustc in a file with one a line, so there the second line is a flag of its own.
    let save_temps = "-Cmetadata=matx\n-Csave-temps";
    // Merged doctests are a library, which a small runner links, so they embed their bitcode.
    let flags = [save_temps, "-Cembed-bitcode=yes", "-Cdebuginfo=line-tables-only"];
    flags.into_iter().map(String::from).chain([format!("-Clinker={linker}")]).collect()
}

/// What the kernels of one final artifact are built with.
#[derive(serde::Serialize, serde::Deserialize)]
struct Job {
    toolchain: Toolchain,
    cache: Cache,
    /// The linker that ours hands over to.
    linker: PathBuf,
    /// Where to keep the crate's bitcode for the next build, if that may need it.
    kept: Option<PathBuf>,
    /// What the user should hear. The linker leaves it here, since rustc may hide its output.
    warnings: Vec<String>,
}

impl Job {
    /// Checks that the toolchain can build kernels. An error is the warning that it cannot.
    fn new(
        rustc: &OsStr,
        target: Option<&str>,
        out_dir: &Path,
        linker: &Path,
    ) -> Result<Job, String> {
        // All the artifacts of a profile share a cache, in either of Cargo's layouts.
        let is_cargos = |folder: &&Path| {
            ["deps", "examples", "build"].iter().any(|name| folder.ends_with(name))
        };
        let profile = out_dir.ancestors().find(is_cargos).and_then(Path::parent).unwrap_or(out_dir);
        let checked = || -> Result<Job> {
            let toolchain = Toolchain::of(rustc, target)?;
            let cache = Cache::new(profile.join("matx"), &toolchain)?;
            canary::check(&toolchain, &cache)?;
            Ok(Job { toolchain, cache, linker: linker.into(), kept: None, warnings: Vec::new() })
        };
        checked().map_err(|why| format!("building for the CPU only: {why:#}"))
    }

    fn load(file: &Path) -> Result<Job> {
        Ok(serde_json::from_slice(&std::fs::read(file)?)?)
    }

    fn save(&self, file: &Path) -> Result<()> {
        Ok(std::fs::write(file, serde_json::to_vec(self)?)?)
    }
}
