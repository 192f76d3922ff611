//! `cargo matx doctor`

use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use cargo_config2::Config;

use super::cargo;
use super::driver::Driver;
use crate::build::is_this_program;
use crate::canary;
use crate::toolchain::Toolchain;

/// Prints a line for each check. It fails if the test kernel does not compile, or there are GPUs and
/// it runs on none. A machine with no GPU can still build programs for one, and run them on its CPU.
pub fn run(target: Option<&str>) -> Result<ExitCode> {
    let config = Config::load()?;
    report("toolchain", &version(&config));
    let canary =
        Toolchain::of(cargo::rustc(&config), target).and_then(|found| canary::compile(&found));
    let (finding, ptx) = match canary {
        Ok(canary) => (Ok(format!("{} compiled a test kernel", canary.llvm)), Some(canary.ptx)),
        Err(why) => (Err(why), None),
    };
    let mut works = report("LLVM", &finding);
    let plain = match config.build.rustc_wrapper.as_deref().is_some_and(is_this_program) {
        true => "plain `cargo` commands include GPU code here",
        false => "only `cargo matx` commands include GPU code here; `cargo matx init` changes that",
    };
    report("cargo", &Ok(plain.into()));
    match Driver::load() {
        Ok(driver) => {
            report("driver", &driver.version());
            let gpus = driver.gpus(ptx.as_deref());
            works &= gpus.iter().filter(|gpu| report("GPU", gpu)).count() > 0 || gpus.is_empty();
        }
        Err(why) => _ = report("driver", &Err(why)),
    }
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report(subject: &str, finding: &Result<String>) -> bool {
    match finding {
        Ok(text) => println!("ok       {subject}: {text}"),
        Err(why) => println!("missing  {subject}: {why:#}"),
    }
    finding.is_ok()
}

fn version(config: &Config) -> Result<String> {
    let output = Command::new(cargo::rustc(config)).arg("--version").output();
    let output = output.context("rustc was not found: install Rust with rustup")?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
