//! The canary: two small kernels, which a toolchain must compile rightly before it is trusted with
//! the user's.
//!
//! They go from Rust source through the user's rustc and every stage, so they show a change in
//! rustc's symbols, panics and archives as well as one in LLVM.

mod answer;

use std::ffi::OsStr;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use matx_abi::Kernel;

use crate::compile::{self, Cache, Inputs};
use crate::llvm;
use crate::toolchain::Toolchain;
use answer::{WEIGHTS, answer};

/// The first argument that makes this program compile the canary.
pub const COMMAND: &str = "--compile-canary";

/// The versions of LLVM that the tests run on. A later one is used if the canary passes.
const TESTED: RangeInclusive<u32> = 21..=23;

const SOURCE: &str = concat!(include_str!("kernels.rs"), include_str!("answer.rs"));

/// The canary, compiled.
pub struct Canary {
    /// Which LLVM did that.
    pub llvm: String,
    /// Its sound kernel, whose parameter is a [`Parameter`].
    pub ptx: String,
}

/// The kernel's parameter: thread `k` writes word `k` of the `len` at `address`.
#[repr(C)]
pub struct Parameter {
    pub address: usize,
    pub len: usize,
    pub weights: [u32; 8],
}

impl Parameter {
    /// What a thread must write.
    pub fn expected(&self, thread: u32) -> u32 {
        answer(thread, &self.weights) ^ answer(7, &WEIGHTS)
    }
}

/// Checks the toolchain, unless the cache says that it has passed.
pub fn check(toolchain: &Toolchain, cache: &Cache) -> Result<()> {
    let passed = cache.file(format!("{:?}", toolchain.standard_library).as_bytes(), "canary");
    if !passed.exists() {
        compile(toolchain)?;
        fs::write(passed, "")?;
    }
    Ok(())
}

/// Compiles the canary and checks the result. That takes a process, since LLVM aborts when it fails.
pub fn compile(toolchain: &Toolchain) -> Result<Canary> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(COMMAND).arg(&toolchain.rustc).arg(&toolchain.target);
    let output = command.env("RUST_BACKTRACE", "0").env("RUST_LIB_BACKTRACE", "0").output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let (version, ptx) = printed.split_once('\n').unwrap_or_default();
    let llvm = format!("LLVM {version}").trim_end().to_owned()
        + &format!(" in {}", toolchain.llvm.display());
    if output.status.success() {
        return Ok(Canary { llvm, ptx: ptx.into() });
    }
    bail!(
        "{llvm} did not compile a test kernel rightly: {}\n  \
         cargo-matx {} works with LLVM {} to {}, as in Rust {} to 1.99. Install a newer cargo-matx, \
         or choose such a toolchain, as with `rustup override set 1.95`",
        compile::workers::last_words(&output.stderr, output.status),
        env!("CARGO_PKG_VERSION"),
        TESTED.start(),
        TESTED.end(),
        env!("CARGO_PKG_RUST_VERSION"),
    )
}

/// The child's side. It prints LLVM's version on one line, and then the PTX.
pub fn serve(rustc: &OsStr, target: &str) -> Result<()> {
    let (toolchain, scratch) = (Toolchain::of(rustc, Some(target))?, tempfile::tempdir()?);
    llvm::load(&toolchain.llvm)?;
    let [major, minor, patch] = llvm::version();
    println!("{major}.{minor}.{patch}");
    ensure!(major >= *TESTED.start(), "it is too old");

    let inputs = Inputs::of_link(&[build(&toolchain, scratch.path())?], &toolchain, None)?;
    let cache = Cache::new(scratch.path().into(), &toolchain)?;
    let table = compile::compile_program(&inputs, &toolchain, &cache)?.table();
    let kernels = matx_abi::decode(&table).context("the table is damaged")?;
    Ok(std::io::stdout().write_all(examine(&kernels)?.as_bytes())?)
}

/// Has rustc make a library of the source, and returns its path.
fn build(toolchain: &Toolchain, folder: &Path) -> Result<PathBuf> {
    let (source, library) = (folder.join("canary.rs"), folder.join("libcanary.rlib"));
    fs::write(&source, SOURCE)?;
    let mut rustc = Command::new(&toolchain.rustc);
    rustc.args(["--edition=2024", "--crate-type=rlib", "--crate-name=matx_gpu_kernels"]);
    rustc.args(["--cap-lints=allow", "-Cembed-bitcode=yes", "-Cdebuginfo=line-tables-only"]);
    let output =
        rustc.args(["--target", &toolchain.target, "-o"]).args([&library, &source]).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "rustc said: {}", errors.lines().next().unwrap_or_default());
    Ok(library)
}

/// Checks all that is known of the two kernels, and returns the PTX of the sound one.
fn examine<'a>(kernels: &[Kernel<'a>]) -> Result<&'a str> {
    if let Some(failed) = kernels.iter().find(|kernel| kernel.name.is_empty()) {
        bail!("{}", failed.refusal.lines().nth(1).unwrap_or("no kernel was found").trim());
    }
    let named = |name: &str| {
        let kernel = kernels.iter().find(|kernel| kernel.name.ends_with(name));
        kernel.context("a kernel was lost")
    };
    let place = |comment: &str| {
        let line = SOURCE.lines().position(|line| line.ends_with(comment));
        format!("canary.rs:{}:", line.expect("the source has the comment") + 1)
    };
    let (sound, unsound) = (named("::Sound")?, named("::Unsound")?);
    ensure!(
        unsound.refusal.contains("reads host memory") && unsound.variants.is_empty(),
        "a pointer to the host was not refused"
    );
    let ptx = sound.variants.last().context("a sound kernel was refused")?.ptx;
    let folded = format!(" {};", answer(7, &WEIGHTS) as i32);
    for part in [".entry matx_kernel(", ".target sm_75", "%tid.x", "ld.param", "st.global", &folded]
    {
        ensure!(ptx.contains(part), "the PTX has no `{}`", part.trim());
    }
    let is_the_check = |site: &matx_abi::Site| {
        site.message.starts_with("index out of bounds")
            && site.location.contains(&place("// checked"))
    };
    ensure!(sound.sites.iter().any(is_the_check), "a bounds check was lost");
    Ok(ptx)
}
