//! Loading the driver, and calling it.

use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

pub(crate) use cudarc::driver::sys;
use sys::{CUcontext, CUresult};

use crate::{Error, Result};

/// Declares `call!`, which takes only the listed functions. `cudarc` panics on a missing symbol,
/// so `load` looks for each of them first.
macro_rules! functions {
    ($d:tt $($name:ident)*) => {
        const FUNCTIONS: &[&str] = &["cuGetErrorName", $(stringify!($name)),*];

        /// Calls a driver function, and turns its result into ours.
        macro_rules! call {
            $(($name $d arguments:tt) => {
                $crate::cuda::driver::check(stringify!($name), $crate::cuda::driver::sys::$name $d arguments)
            };)*
        }
        pub(crate) use call;
    };
}

functions!($
    cuInit cuDriverGetVersion
    cuDeviceGet cuDeviceGetCount cuDeviceGetName cuDeviceGetAttribute
    cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2
    cuCtxGetCurrent cuCtxPushCurrent_v2 cuCtxPopCurrent_v2
    cuStreamCreate cuStreamDestroy_v2 cuStreamSynchronize
    cuMemPoolCreate cuMemPoolDestroy cuMemPoolSetAttribute cuMemPoolTrimTo
    cuMemAllocFromPoolAsync cuMemFreeAsync cuMemAlloc_v2 cuMemFree_v2
    cuMemHostAlloc cuMemHostGetDevicePointer_v2 cuMemFreeHost
    cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventQuery cuEventSynchronize cuEventElapsedTime
    cuStreamWaitEvent cuMemcpyAsync cuMemsetD8Async
    cuModuleLoadDataEx cuModuleGetFunction cuModuleUnload cuLaunchKernel
);

pub(crate) fn check(call: &'static str, result: CUresult) -> Result<()> {
    #[cold]
    fn error(call: &'static str, result: CUresult) -> Error {
        let mut name = ptr::null();
        // SAFETY: the driver leaves `name` null or points it at a static string.
        let name = unsafe {
            sys::cuGetErrorName(result, &mut name);
            if name.is_null() {
                format!("{result:?}")
            } else {
                CStr::from_ptr(name).to_string_lossy().into()
            }
        };
        Error::Driver { call, code: result as u32, name }
    }
    if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(error(call, result)) }
}

/// Logs a failure in a destructor, which has nobody to return it to.
pub(crate) fn log_failure(result: Result<()>) {
    match result {
        // The driver shuts down before statics are dropped.
        Err(Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_DEINITIALIZED as u32 => {}
        Err(error) => log::warn!("while releasing a resource: {error}"),
        Ok(()) => {}
    }
}

/// Starts the driver, once, and returns the number of GPUs. Every other call comes after this.
pub(crate) fn gpu_count() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    COUNT.get_or_init(|| load().map_err(Error::Unavailable)).clone()
}

fn load() -> Result<usize, String> {
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err("no NVIDIA driver is installed: libcuda was not found".into());
    }
    // SAFETY: the library is there, and the symbols are only looked up.
    let missing = FUNCTIONS
        .iter()
        .find(|name| unsafe { sys::culib().get::<*const ()>(name.as_bytes()).is_err() });
    if let Some(name) = missing {
        return Err(format!("libcuda has no {name}: it is a stub, or older than CUDA 12.1"));
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the pointers are to locals.
    let started = unsafe {
        call!(cuInit(0))
            .and_then(|()| call!(cuDriverGetVersion(&mut version)))
            .and_then(|()| call!(cuDeviceGetCount(&mut count)))
    };
    match started {
        Err(Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 => {
            Err("libcuda is the toolkit's stub, not a driver: check LD_LIBRARY_PATH".into())
        }
        Err(Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_NO_DEVICE as u32 => {
            Err("the NVIDIA driver sees no GPU: check CUDA_VISIBLE_DEVICES".into())
        }
        Err(error) => Err(error.to_string()),
        Ok(()) if version < matx_abi::OLDEST_DRIVER => Err(format!(
            "the NVIDIA driver supports CUDA {}.{}, and matx needs 12.1 (driver 530)",
            version / 1000,
            version % 1000 / 10
        )),
        Ok(()) => Ok(count as usize),
    }
}

/// Keeps a context current on this thread, and puts back what was current before.
pub(crate) struct Current {
    pushed: bool,
}

impl Current {
    /// # Safety
    /// `context` outlives the guard.
    pub unsafe fn enter(context: CUcontext) -> Result<Current> {
        let mut current = ptr::null_mut();
        // SAFETY: the pointer is to a local, and the context is live.
        unsafe {
            call!(cuCtxGetCurrent(&mut current))?;
            if current != context {
                call!(cuCtxPushCurrent_v2(context))?;
            }
        }
        Ok(Current { pushed: current != context })
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: this pops what `enter` pushed.
            log_failure(unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) });
        }
    }
}

/// A driver object that is released when dropped, with its context current.
pub(crate) struct Owned<H: Copy> {
    pub handle: H,
    context: CUcontext,
    release: unsafe fn(H) -> Result<()>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl<H: Copy> Send for Owned<H> {}
// SAFETY: as above.
unsafe impl<H: Copy> Sync for Owned<H> {}

impl<H: Copy> Owned<H> {
    /// # Safety
    /// `context` outlives the result, and `release` is sound to call once on the handle.
    pub unsafe fn new(context: CUcontext, handle: H, release: unsafe fn(H) -> Result<()>) -> Self {
        Owned { handle, context, release }
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        log_failure(unsafe {
            Current::enter(self.context).and_then(|_current| (self.release)(self.handle))
        });
    }
}
