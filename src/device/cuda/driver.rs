//! Loading the driver, calling it, and owning what it hands out.

use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

use super::api::{self, Api, Code};
use crate::device::fork;
use crate::error::{Error, Result};

static API: OnceLock<Api> = OnceLock::new();
/// The process that started the driver, as [`fork::generation`] counts.
static STARTED_IN: OnceLock<usize> = OnceLock::new();

/// Checks that this is no forked child of the process that started the driver.
#[inline]
pub(crate) fn check_process() -> Result<()> {
    #[cold]
    fn forked() -> Error {
        Error::Unavailable(
            "a GPU cannot be used in a process that was forked after the driver had started: use \
             `Device::cpu()` there, or start the process with `exec`"
                .into(),
        )
    }
    if STARTED_IN.get().is_none_or(|&first| first == fork::generation()) {
        Ok(())
    } else {
        Err(forked())
    }
}

/// The driver's functions, once [`gpu_count`] has succeeded.
#[inline]
pub(crate) fn functions() -> &'static Api {
    API.get().expect("a GPU handle is opened before any other call")
}

/// Calls a driver function, and turns its result into ours.
macro_rules! call {
    ($name:ident $arguments:tt) => {
        $crate::device::cuda::driver::check(stringify!($name), ($crate::device::cuda::driver::functions().$name)$arguments)
    };
}

/// Calls a driver function whose first argument receives its answer.
macro_rules! get {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut answer = 0 as _;
        $crate::device::cuda::driver::call!($name(&raw mut answer $(, $argument)*)).map(|()| answer)
    }};
}

/// Makes a driver object as `get!` does, and owns it. `$context` must outlive it.
macro_rules! own {
    ($context:expr, $name:ident $arguments:tt, $release:ident) => {
        $crate::device::cuda::driver::get!($name $arguments).map(|handle| {
            let release = (stringify!($release), $crate::device::cuda::driver::functions().$release);
            $crate::device::cuda::driver::Owned::new($context, handle, release)
        })
    };
}
pub(crate) use {call, get, own};

#[inline]
pub(crate) fn check(call: &'static str, code: Code) -> Result<()> {
    #[cold]
    fn error(call: &'static str, code: Code) -> Error {
        let mut name = ptr::null();
        // SAFETY: the driver leaves `name` null or points it at a static string.
        let name = unsafe {
            (functions().cuGetErrorName)(code, &mut name);
            if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
        };
        Error::Driver { call, code, name: name.to_string_lossy().into() }
    }
    if code == 0 { Ok(()) } else { Err(error(call, code)) }
}

/// Logs a failure in a destructor, which has nobody to return it to.
pub(crate) fn log_failure(result: Result<()>) {
    match result {
        // The driver shuts down before statics are dropped.
        Ok(()) | Err(Error::Driver { code: api::DEINITIALIZED, .. }) => {}
        Err(_) if check_process().is_err() => {}
        Err(error) => log::warn!("while releasing a resource: {error}"),
    }
}

/// Starts the driver, once, and returns the number of GPUs. Every other call comes after this.
pub(crate) fn gpu_count() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    check_process()?;
    COUNT.get_or_init(|| load().map_err(Error::Unavailable)).clone()
}

fn load() -> Result<usize, String> {
    let file = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    let found = unsafe { libloading::Library::new(file).map(|library| Api::new(library)) }
        .map_err(|_| format!("no NVIDIA driver is installed: {file} could not be loaded"))?
        .map_err(|name| format!("{file} has no {name}: it is a stub, or older than CUDA 12.1"))?;
    API.get_or_init(|| found);
    fork::watch();
    STARTED_IN.get_or_init(fork::generation);
    // SAFETY: these take no pointers of ours.
    let started = unsafe {
        call!(cuInit(0)).and_then(|()| Ok((get!(cuDriverGetVersion())?, get!(cuDeviceGetCount())?)))
    };
    match started {
        Err(Error::Driver { code: api::STUB_LIBRARY, .. }) => {
            Err(format!("{file} is the toolkit's stub, not a driver: check LD_LIBRARY_PATH"))
        }
        Err(Error::Driver { code: api::NO_DEVICE, .. }) => {
            Err("the NVIDIA driver sees no GPU: check CUDA_VISIBLE_DEVICES".into())
        }
        Err(error) => Err(error.to_string()),
        Ok((version, _)) if version < matx_abi::OLDEST_DRIVER => Err(format!(
            "the NVIDIA driver supports CUDA {}.{}, and matx needs 12.1 (driver 530)",
            version / 1000,
            version % 1000 / 10
        )),
        Ok((_, count)) => Ok(count as usize),
    }
}

/// Keeps a context current on this thread, and puts back what was current before.
pub(crate) struct Current {
    pushed: bool,
}

impl Current {
    /// # Safety
    /// `context` outlives the guard.
    #[inline]
    pub unsafe fn enter(context: usize) -> Result<Current> {
        check_process()?;
        // SAFETY: the context is live.
        unsafe {
            let pushed = get!(cuCtxGetCurrent())? != context;
            if pushed {
                call!(cuCtxPushCurrent_v2(context))?;
            }
            Ok(Current { pushed })
        }
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: this pops what `enter` pushed.
            log_failure(unsafe { get!(cuCtxPopCurrent_v2()) }.map(drop));
        }
    }
}

/// Runs driver calls that are no part of a graph, and that a capture in progress would otherwise
/// forbid, and be spoilt by.
pub(crate) fn outside_capture<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    check_process()?;
    let mut mode = api::CAPTURE_RELAXED;
    // SAFETY: the pointer is to a local.
    let mut exchange = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
    exchange()?;
    let result = work();
    exchange().and(result)
}

type Release = (&'static str, unsafe extern "C" fn(usize) -> Code);

/// A driver object that is released when dropped, with its context current.
pub(crate) struct Owned {
    pub handle: usize,
    context: usize,
    release: Release,
}

impl Owned {
    /// # Safety
    /// `context` outlives the result, and `release` is sound to call once on the handle.
    pub unsafe fn new(context: usize, handle: usize, release: Release) -> Self {
        Owned { handle, context, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let (name, release) = self.release;
        // SAFETY: promised to `new`.
        log_failure(outside_capture(|| unsafe {
            Current::enter(self.context).and_then(|_current| check(name, release(self.handle)))
        }));
    }
}
