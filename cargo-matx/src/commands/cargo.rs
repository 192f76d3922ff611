//! Running Cargo with the device compiler in place.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cargo_config2::Config;

use crate::build::{INNER_LINKER, INNER_WRAPPER, rustdoc_flags};
use crate::toolchain::{TARGET, Toolchain};

pub fn plain() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn is_this_program(path: &Path) -> bool {
    path.file_stem() == Some("cargo-matx".as_ref())
}

/// What Cargo's configuration already asks for, and must still get: pairs of variable and program.
pub fn inner_programs(config: &Config) -> Result<Vec<(&'static str, PathBuf)>> {
    let programs = [
        (INNER_WRAPPER, config.build.rustc_wrapper.clone()),
        (INNER_LINKER, config.linker(TARGET)?),
    ];
    let set = programs.into_iter().filter_map(|(variable, program)| Some((variable, program?)));
    Ok(set.filter(|(_, program)| !is_this_program(program)).collect())
}

pub fn toolchain(config: &Config) -> Result<Toolchain> {
    Toolchain::of(config.build.rustc.as_deref().unwrap_or(Path::new("rustc")).as_os_str())
}

pub fn with_device_code() -> Result<Command> {
    let (config, this) = (Config::load()?, env::current_exe()?);
    let mut cargo = plain();
    cargo.envs(inner_programs(&config)?).env("RUSTC_WRAPPER", &this);
    // Doctests bypass the wrapper.
    if toolchain(&config)?.llvm_for(None).is_ok() {
        let mut flags = config.rustdocflags(TARGET)?.unwrap_or_default();
        flags.flags.extend(rustdoc_flags(&this.to_string_lossy()));
        cargo.env("CARGO_ENCODED_RUSTDOCFLAGS", flags.encode()?);
    }
    Ok(cargo)
}
