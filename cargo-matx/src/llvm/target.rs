//! The NVPTX backend.

use std::ffi::{CStr, c_char};
use std::ptr;

use anyhow::{Context as _, Result, bail};

use super::{Module, Raw, Type, Value, calls, ffi, take_buffer, take_message};

const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";

/// Turing. The driver compiles its PTX for every later GPU.
const PROCESSOR: &CStr = c"sm_75";

/// The first version with kernel parameters above 4 KiB.
const PTX_VERSION: &CStr = c"+ptx81";

pub struct Target {
    machine: Raw,
    layout: Raw,
}

impl Target {
    calls! {
        pub fn size_of(&self, ty: Type) -> u64 = LLVMStoreSizeOfType(self.layout, ty);
    }

    pub fn new() -> Result<Target> {
        const AGGRESSIVE: u32 = 3;
        let (mut target, mut message) = (None::<Raw>, ptr::null_mut::<c_char>());
        // SAFETY: the strings are static, and `Target` frees what is made here.
        unsafe {
            ffi!(LLVMGetTargetFromTriple(TRIPLE.as_ptr(), &raw mut target, &raw mut message) -> i32);
            let target = target.with_context(|| take_message(message))?;
            let machine = ffi!(LLVMCreateTargetMachine(target, TRIPLE.as_ptr(), PROCESSOR.as_ptr(), PTX_VERSION.as_ptr(), AGGRESSIVE, 0, 0) -> Raw);
            Ok(Target { machine, layout: ffi!(LLVMCreateTargetDataLayout(machine) -> Raw) })
        }
    }

    /// An empty module for this target.
    pub fn module(&self) -> Module<'static> {
        let module = Module::new();
        // SAFETY: the module copies both.
        unsafe {
            ffi!(LLVMSetTarget(module.0, TRIPLE.as_ptr()) -> ());
            ffi!(LLVMSetModuleDataLayout(module.0, self.layout) -> ());
        }
        module
    }

    /// Runs passes, written as for `opt -passes`.
    pub fn run(&self, module: &Module, passes: &CStr) -> Result<()> {
        // SAFETY: the options are live.
        with_options(|options| unsafe {
            ffi!(LLVMRunPasses(module.0, passes.as_ptr(), self.machine, options) -> Option<Raw>)
        })
    }

    /// Runs passes on one function.
    pub fn run_on(&self, function: Value, passes: &CStr) -> Result<()> {
        // SAFETY: the options are live.
        with_options(|options| unsafe {
            ffi!(LLVMRunPassesOnFunction(function, passes.as_ptr(), self.machine, options) -> Option<Raw>)
        })
    }

    /// Generates PTX, which uses the module up.
    pub fn emit(&self, module: Module) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        let (mut buffer, mut message) = (None::<Raw>, ptr::null_mut::<c_char>());
        // SAFETY: the buffer and the message are ours to take.
        unsafe {
            ffi!(LLVMTargetMachineEmitToMemoryBuffer(self.machine, module.0, ASSEMBLY, &raw mut message, &raw mut buffer) -> i32);
            let buffer = buffer.with_context(|| take_message(message))?;
            Ok(String::from_utf8(take_buffer(buffer))?)
        }
    }
}

/// Calls `run` with the options of a pipeline, and takes the error that it returns.
fn with_options(run: impl FnOnce(Raw) -> Option<Raw>) -> Result<()> {
    // SAFETY: the options and the error are freed once.
    unsafe {
        let options = ffi!(LLVMCreatePassBuilderOptions() -> Raw);
        ffi!(LLVMPassBuilderOptionsSetLoopInterleaving(options, 0) -> ());
        let error = run(options);
        ffi!(LLVMDisposePassBuilderOptions(options) -> ());
        let Some(error) = error else { return Ok(()) };
        let message = ffi!(LLVMGetErrorMessage(error) -> *mut c_char);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message) -> ());
        bail!("cannot run LLVM's passes: {text}")
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        // SAFETY: both are ours.
        unsafe {
            ffi!(LLVMDisposeTargetData(self.layout) -> ());
            ffi!(LLVMDisposeTargetMachine(self.machine) -> ());
        }
    }
}
