//! A handle to a GPU: its context, its stream, and what is loaded there.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use matx_core::engine::Home;

use super::driver::{self, Current, Owned, call, sys};
use super::fault::Faults;
use super::launch::Modules;
use super::{memory, table};
use crate::{Error, Result};

/// The live handles, by home, so that a view leads back to its device.
static HANDLES: RwLock<BTreeMap<usize, Weak<Gpu>>> = RwLock::new(BTreeMap::new());

/// Fields are dropped in this order, so the context goes last.
pub(crate) struct Gpu {
    name: String,
    pub(super) multiprocessors: usize,
    pub(super) modules: Modules,
    pub(super) faults: Faults,
    pub(super) pool: Owned<sys::CUmemoryPool>,
    stream: Owned<sys::CUstream>,
    context: Context,
}

/// A GPU's primary context, which is the one that the CUDA runtime, PyTorch and CuPy use.
struct Context {
    handle: sys::CUcontext,
    retained: sys::CUdevice,
}

// SAFETY: a context may be used from any thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `Gpu::open`.
        driver::log_failure(unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.retained)) });
    }
}

/// The first GPU that opens. A program with no device code says how to get some.
pub(crate) fn first_usable() -> Option<Arc<Gpu>> {
    let count = driver::gpu_count().inspect_err(|why| log::info!("using the CPU: {why}")).ok()?;
    if count > 0 && !table::HAS_DEVICE_CODE {
        match log::max_level() {
            log::LevelFilter::Off => {
                eprintln!("matx: using the CPU although there is a GPU: {}", table::HOW_TO_BUILD)
            }
            _ => log::warn!("using the CPU although there is a GPU: {}", table::HOW_TO_BUILD),
        }
        return None;
    }
    (0..count).find_map(|ordinal| Gpu::open(ordinal).inspect_err(|why| log::warn!("{why}")).ok())
}

fn attribute(device: sys::CUdevice, attribute: sys::CUdevice_attribute) -> Result<usize> {
    let mut value = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as usize)
}

/// The GPU's name for messages, or why it cannot run our kernels.
fn check_usable(device: sys::CUdevice) -> Result<String> {
    use sys::CUdevice_attribute::*;
    let mut model = [0u8; 256];
    // SAFETY: the driver writes at most the length given.
    unsafe { call!(cuDeviceGetName(model.as_mut_ptr().cast(), 255, device))? };
    let model = CStr::from_bytes_until_nul(&model).unwrap_or_default().to_string_lossy();
    let name = format!("cuda:{device} ({model})");
    let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let why = if (major, minor) < matx_abi::OLDEST_GPU {
        format!("it has compute capability {major}.{minor}, and matx needs 7.5")
    } else if attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
        "it has no stream-ordered allocator".into()
    } else if !table::HAS_DEVICE_CODE {
        table::HOW_TO_BUILD.into()
    } else {
        return Ok(name);
    };
    Err(Error::Unavailable(format!("cannot use {name}: {why}")))
}

impl Gpu {
    /// A new handle, with a stream of its own.
    pub fn open(ordinal: usize) -> Result<Arc<Gpu>> {
        let count = driver::gpu_count()?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!(
                "there is no cuda:{ordinal}: the driver sees {count} GPUs"
            )));
        }
        let (mut device, mut context, mut stream) = (0, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the pointers are to locals, and the `Gpu` keeps the context for all that it owns.
        let gpu = unsafe {
            call!(cuDeviceGet(&mut device, ordinal as i32))?;
            let name = check_usable(device)?;
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
            let context = Context { handle: context, retained: device };
            let _current = Current::enter(context.handle)?;
            call!(cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            let stream =
                Owned::new(context.handle, stream, |stream| call!(cuStreamDestroy_v2(stream)));
            Gpu {
                name,
                multiprocessors: attribute(
                    device,
                    sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                )?,
                modules: Modules::new()?,
                faults: Faults::new(context.handle, stream.handle)?,
                pool: memory::create_pool(context.handle, device)?,
                stream,
                context,
            }
        };
        let gpu = Arc::new(gpu);
        HANDLES
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(gpu.home().0, Arc::downgrade(&gpu));
        Ok(gpu)
    }

    /// The handle with this home.
    pub fn at(home: Home) -> Option<Arc<Gpu>> {
        HANDLES.read().unwrap_or_else(PoisonError::into_inner).get(&home.0)?.upgrade()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn home(&self) -> Home {
        self.faults.home()
    }

    pub(super) fn context(&self) -> sys::CUcontext {
        self.context.handle
    }

    pub(super) fn stream(&self) -> sys::CUstream {
        self.stream.handle
    }

    /// Makes the context current until the guard is dropped.
    pub(super) fn enter(&self) -> Result<Current> {
        // SAFETY: guards are locals of methods that borrow `self`.
        unsafe { Current::enter(self.context.handle) }
    }

    /// Waits for the stream, leaving any panic to be reported later.
    pub fn wait(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is live.
        unsafe { call!(cuStreamSynchronize(self.stream())) }
    }

    /// Waits for the stream, and reports a panic if there has been one.
    pub fn synchronize(&self) -> Result<()> {
        self.wait()?;
        self.faults.take(self)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        HANDLES.write().unwrap_or_else(PoisonError::into_inner).remove(&self.home().0);
        // Queued kernels still need their modules and the fault record.
        driver::log_failure(self.synchronize());
    }
}
