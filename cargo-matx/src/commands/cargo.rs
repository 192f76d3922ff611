//! Running Cargo with the device compiler in place.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cargo_config2::Config;

use crate::build::{INNER_WRAPPER, Invocation, is_this_program, rustdoc_flags};
use crate::toolchain;

pub fn plain() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn rustc(config: &Config) -> &OsStr {
    config.build.rustc.as_deref().map_or("rustc".as_ref(), Path::as_os_str)
}

/// The wrapper that Cargo's configuration already asks for, and must still get.
pub fn inner_wrapper(config: &Config) -> Option<&Path> {
    config.build.rustc_wrapper.as_deref().filter(|wrapper| !is_this_program(wrapper))
}

/// The first target that Cargo builds for, with these arguments.
fn target(config: &Config, arguments: &[OsString]) -> Result<String> {
    let cargos = arguments.split(|argument| argument == "--").next().unwrap_or_default();
    let named = Invocation::new(cargos);
    let targets = config.build_target_for_config(named.value("--target"))?;
    Ok(targets.first().context("Cargo has no target")?.triple().into())
}

/// Cargo with these arguments.
pub fn with_device_code(arguments: &[OsString]) -> Result<Command> {
    let (config, this) = (Config::load()?, env::current_exe()?);
    let mut cargo = plain();
    cargo.args(arguments).env("RUSTC_WRAPPER", &this);
    cargo.envs(inner_wrapper(&config).map(|wrapper| (INNER_WRAPPER, wrapper)));
    // Doctests bypass the wrapper.
    let target = target(&config, arguments)?;
    if toolchain::may_suit(Some(&target)) {
        let mut flags = config.rustdocflags(&target)?.unwrap_or_default();
        flags.flags.extend(rustdoc_flags(&this.to_string_lossy()));
        cargo.env("CARGO_ENCODED_RUSTDOCFLAGS", flags.encode()?);
    }
    Ok(cargo)
}
