//! `cargo matx doctor`

use std::ffi::{CStr, c_int};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use cargo_config2::Config;
use libloading::Library;

use super::cargo;
use crate::llvm;

/// Prints a line for each check. It fails only if device code cannot be built: a machine with no
/// GPU can still build programs for one, and run them on its CPU.
pub fn run() -> Result<ExitCode> {
    let config = Config::load()?;
    report("toolchain", rustc(&config));
    let can_build = report("LLVM", check_llvm(&config));
    let plain = match config.build.rustc_wrapper.as_deref().is_some_and(cargo::is_this_program) {
        true => "plain `cargo` commands include GPU code here",
        false => "only `cargo matx` commands include GPU code here; `cargo matx init` changes that",
    };
    report("cargo", Ok(plain.into()));
    match Driver::load() {
        Ok(driver) => {
            report("driver", driver.version());
            driver.gpus().into_iter().for_each(|gpu| _ = report("GPU", gpu));
        }
        Err(why) => _ = report("driver", Err(why)),
    }
    Ok(if can_build { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report(subject: &str, finding: Result<String>) -> bool {
    match &finding {
        Ok(text) => println!("ok       {subject}: {text}"),
        Err(why) => println!("missing  {subject}: {why:#}"),
    }
    finding.is_ok()
}

fn rustc(config: &Config) -> Result<String> {
    let output = Command::new(config.build.rustc.as_deref().unwrap_or("rustc".as_ref()))
        .arg("--version")
        .output();
    Ok(String::from_utf8(output.context("rustc was not found: install Rust with rustup")?.stdout)?
        .trim()
        .into())
}

fn check_llvm(config: &Config) -> Result<String> {
    let path = cargo::toolchain(config)?.llvm_for(None)?;
    llvm::load(&path)?;
    llvm::Target::new()?;
    Ok(format!("{}, with the NVPTX backend", path.display()))
}

struct Driver(Library);

/// Calls a driver function that takes integers and pointers, and returns its `CUresult`.
macro_rules! call {
    ($driver:expr, $name:literal $(, $argument:expr => $type:ty)*) => {
        // SAFETY: the signature is the one in cuda.h, and pointers are to locals that are large enough.
        unsafe {
            let function = $driver.0.get::<unsafe extern "C" fn($($type),*) -> c_int>($name);
            function.context("libcuda is a stub or is damaged: check LD_LIBRARY_PATH")?($($argument),*)
        }
    };
}

impl Driver {
    fn load() -> Result<Driver> {
        // SAFETY: loading NVIDIA's driver runs only its own initialisers.
        let Ok(library) = (unsafe { Library::new("libcuda.so.1") }) else {
            bail!(
                "libcuda was not found, so programs run on the CPU. To use a GPU, install NVIDIA's driver, 530 or later"
            )
        };
        let driver = Driver(library);
        match call!(driver, "cuInit", 0 => u32) {
            0 => Ok(driver),
            34 => bail!("libcuda is the toolkit's stub: take its folder out of LD_LIBRARY_PATH"),
            100 => bail!(
                "it sees no GPU: check CUDA_VISIBLE_DEVICES, and that a container was given the GPU"
            ),
            code => bail!("it failed to start, with error {code}: see what `nvidia-smi` says"),
        }
    }

    fn version(&self) -> Result<String> {
        let mut version = 0;
        call!(self, "cuDriverGetVersion", &mut version => *mut c_int);
        let text = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
        ensure!(
            version >= matx_abi::OLDEST_DRIVER,
            "{text} is too old: install driver 530 or later"
        );
        Ok(text)
    }

    fn gpus(&self) -> Vec<Result<String>> {
        // Bounded, since a damaged driver fails the same way for every number.
        (0..64).map_while(|ordinal| self.gpu(ordinal).transpose()).collect()
    }

    fn gpu(&self, ordinal: c_int) -> Result<Option<String>> {
        let (mut device, mut name, mut major, mut minor) = (0, [0u8; 256], 0, 0);
        if call!(self, "cuDeviceGet", &mut device => *mut c_int, ordinal => c_int) != 0 {
            return Ok(None);
        }
        call!(self, "cuDeviceGetName", name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int);
        call!(self, "cuDeviceComputeCapability", &mut major => *mut c_int, &mut minor => *mut c_int, device => c_int);
        let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy();
        let text = format!("cuda:{ordinal} is {name}, compute capability {major}.{minor}");
        ensure!(
            (major as usize, minor as usize) >= matx_abi::OLDEST_GPU,
            "{text}, and matx needs 7.5 (Turing) or later"
        );
        Ok(Some(text))
    }
}
