//! As much of NVIDIA's driver as `doctor` needs.

use std::ffi::{CStr, CString, c_char, c_int};

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use matx_abi::BLOCK_THREADS;

use crate::canary::Parameter;

pub struct Driver(Library);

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

/// The same, for a call that must succeed.
macro_rules! must {
    ($driver:expr, $name:literal $($arguments:tt)*) => {
        let code = call!($driver, $name $($arguments)*);
        ensure!(code == 0, "{} failed with error {code}", $name);
    };
}

impl Driver {
    pub fn load() -> Result<Driver> {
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

    pub fn version(&self) -> Result<String> {
        let mut version = 0;
        call!(self, "cuDriverGetVersion", &mut version => *mut c_int);
        let text = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
        ensure!(
            version >= matx_abi::OLDEST_DRIVER,
            "{text} is too old: install driver 530 or later"
        );
        Ok(text)
    }

    /// Each GPU, and how the canary's kernel ran on it, if there is one.
    pub fn gpus(&self, ptx: Option<&str>) -> Vec<Result<String>> {
        // Bounded, since a damaged driver fails the same way for every number.
        (0..64).map_while(|ordinal| self.gpu(ordinal, ptx).transpose()).collect()
    }

    fn gpu(&self, ordinal: c_int, ptx: Option<&str>) -> Result<Option<String>> {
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
        let ptx =
            ptx.with_context(|| format!("{text}, but there is no test kernel to run on it"))?;
        self.run(device, ptx)
            .with_context(|| format!("{text}, but the test kernel failed on it"))?;
        Ok(Some(text + ", and ran the test kernel"))
    }

    /// Runs one block of the canary, and checks its answers. The process ends soon, which frees all.
    fn run(&self, device: c_int, ptx: &str) -> Result<()> {
        let (mut context, mut module, mut function, mut address) = (0, 0, 0, 0);
        let (ptx, name) = (CString::new(ptx)?, matx_abi::KERNEL_NAME);
        let mut words = [0u32; BLOCK_THREADS];
        must!(self, "cuDevicePrimaryCtxRetain", &mut context => *mut usize, device => c_int);
        must!(self, "cuCtxSetCurrent", context => usize);
        must!(self, "cuModuleLoadData", &mut module => *mut usize, ptx.as_ptr() => *const c_char);
        must!(self, "cuModuleGetFunction", &mut function => *mut usize, module => usize, name.as_ptr() => *const c_char);
        must!(self, "cuMemAlloc_v2", &mut address => *mut usize, size_of_val(&words) => usize);
        let (parameter, unused) =
            (Parameter { address, len: words.len(), weights: [2, 7, 1, 8, 2, 8, 1, 9] }, 0usize);
        // Only a panic would use the home and the ticket.
        let arguments: [*const u8; 3] =
            [(&raw const parameter).cast(), (&raw const unused).cast(), (&raw const unused).cast()];
        must!(
            self, "cuLaunchKernel", function => usize, 1 => u32, 1 => u32, 1 => u32,
            BLOCK_THREADS as u32 => u32, 1 => u32, 1 => u32, 0 => u32, 0 => usize,
            arguments.as_ptr() => *const *const u8, 0 => usize
        );
        must!(self, "cuMemcpyDtoH_v2", words.as_mut_ptr() => *mut u32, address => usize, size_of_val(&words) => usize);
        let is_right = |(thread, word)| parameter.expected(thread) == word;
        ensure!((0..).zip(words).all(is_right), "its answers are wrong");
        Ok(())
    }
}
