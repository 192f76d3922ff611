//! A handle to a GPU: its context, its stream, and what is loaded there.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use matx_core::engine::Home;
use matx_core::ensure;

use super::allocator::Allocator;
use super::api::{self, Attribute};
use super::capture::Holds;
use super::driver::{self, Current, call, get, own};
use super::fault::Faults;
use super::launch::Modules;
use super::retire::Retired;
use super::scratch::Kept;
use super::{Mailbox, table};
use crate::{Error, Result};

/// The live handles, by home, so that a view leads back to its device.
static HANDLES: RwLock<BTreeMap<usize, Weak<Gpu>>> = RwLock::new(BTreeMap::new());

/// Fields are dropped in this order, so the context goes last.
pub(crate) struct Gpu {
    name: String,
    pub ordinal: i32,
    pub multiprocessors: usize,
    pub context: usize,
    pub stream: usize,
    pub(super) holds: Holds,
    pub(super) retired: Retired,
    pub(super) modules: Modules,
    pub(super) faults: Faults,
    pub(super) mailbox: Mutex<Mailbox>,
    pub(super) scratch: Mutex<Kept>,
    pub(super) allocator: Allocator,
    /// Whatever keeps the stream and the context alive.
    _owner: Box<dyn Any + Send + Sync>,
}

/// A GPU's primary context, which is the one that the CUDA runtime, PyTorch and CuPy use.
struct Primary {
    context: usize,
    device: i32,
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `Gpu::open`.
        driver::log_failure(unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) });
    }
}

/// The first GPU that opens. A program with no device code says how to get some.
pub(crate) fn first_usable() -> Option<Arc<Gpu>> {
    let count = driver::gpu_count().inspect_err(|why| log::info!("using the CPU: {why}")).ok()?;
    if count > 0 && !table::has_device_code() {
        let words = format!("using the CPU although there is a GPU: {}", table::HOW_TO_BUILD);
        match log::max_level() {
            log::LevelFilter::Off => _ = writeln!(std::io::stderr(), "matx: {words}"),
            _ => log::warn!("{words}"),
        }
        return None;
    }
    (0..count).find_map(|ordinal| Gpu::open(ordinal).inspect_err(|why| log::warn!("{why}")).ok())
}

fn attribute(device: i32, attribute: Attribute) -> Result<usize> {
    // SAFETY: it takes no pointer of ours.
    unsafe { get!(cuDeviceGetAttribute(attribute as u32, device)) }.map(|value: i32| value as usize)
}

/// The GPU's name for messages, or why it cannot run our kernels.
fn check_usable(device: i32) -> Result<String> {
    let mut model = [0u8; 256];
    // SAFETY: the driver writes at most the length given.
    unsafe { call!(cuDeviceGetName(model.as_mut_ptr(), 255, device))? };
    let model = CStr::from_bytes_until_nul(&model).unwrap_or_default().to_string_lossy();
    let name = format!("cuda:{device} ({model})");
    let major = attribute(device, Attribute::CapabilityMajor)?;
    let minor = attribute(device, Attribute::CapabilityMinor)?;
    let why = if (major, minor) < matx_abi::OLDEST_GPU {
        format!("it has compute capability {major}.{minor}, and matx needs 7.5")
    } else if !table::has_device_code() {
        table::HOW_TO_BUILD.into()
    } else {
        return Ok(name);
    };
    Err(Error::Unavailable(format!("cannot use {name}: {why}")))
}

impl Gpu {
    /// A new handle in the primary context, with a stream of its own.
    pub fn open(ordinal: usize) -> Result<Arc<Gpu>> {
        let count = driver::gpu_count()?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!(
                "there is no cuda:{ordinal}: the driver sees {count} GPUs"
            )));
        }
        // SAFETY: the handle keeps both the stream and the context, and drops them in that order.
        unsafe {
            let device = get!(cuDeviceGet(ordinal as i32))?;
            check_usable(device)?;
            let primary = Primary { context: get!(cuDevicePrimaryCtxRetain(device))?, device };
            let stream = Current::enter(primary.context).and_then(|_current| {
                own!(primary.context, cuStreamCreate(api::STREAM_NON_BLOCKING), cuStreamDestroy_v2)
            })?;
            Gpu::on(primary.context, stream.handle, Box::new((stream, primary)))
        }
    }

    /// A new handle that works on this stream.
    ///
    /// # Safety
    /// The context and the stream are live for as long as `owner` is.
    pub unsafe fn on(
        context: usize,
        stream: usize,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Arc<Gpu>> {
        driver::gpu_count()?;
        ensure!(context != 0, "the CUDA context is null");
        ensure!(
            stream != api::STREAM_PER_THREAD,
            "the per-thread stream differs from thread to thread: pass a stream of your own"
        );
        // SAFETY: the handle keeps `owner` until all that it makes here is released.
        let gpu = unsafe {
            let (_current, mut streams_own) = (Current::enter(context)?, 0);
            ensure!(
                !super::capture::is_capturing(stream)?,
                "a device handle cannot be made while its stream is being captured"
            );
            call!(cuStreamGetCtx(stream, &mut streams_own))?;
            ensure!(streams_own == context, "stream {stream:#x} is not of context {context:#x}");
            let ordinal = get!(cuCtxGetDevice())?;
            Arc::new(Gpu {
                name: check_usable(ordinal)?,
                ordinal,
                multiprocessors: attribute(ordinal, Attribute::Multiprocessors)?,
                context,
                stream,
                holds: Holds::default(),
                retired: Retired::default(),
                modules: Modules::new()?,
                faults: Faults::new(context, stream)?,
                mailbox: Mutex::new(Mailbox::new(context, stream)?),
                scratch: Kept::new(context)?,
                allocator: Allocator::new(
                    context,
                    ordinal,
                    attribute(ordinal, Attribute::MemoryPools)? != 0,
                )?,
                _owner: owner,
            })
        };
        log::debug!("opened {} on stream {stream:#x}", gpu.name);
        let mut handles = HANDLES.write().unwrap_or_else(PoisonError::into_inner);
        handles.insert(gpu.home().0, Arc::downgrade(&gpu));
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

    pub fn attribute(&self, which: Attribute) -> Result<usize> {
        attribute(self.ordinal, which)
    }

    /// Makes the context current until the guard is dropped.
    pub fn enter(&self) -> Result<Current> {
        // SAFETY: guards are locals of methods that borrow `self`.
        unsafe { Current::enter(self.context) }
    }

    /// Waits for the stream, leaving any panic to be reported later.
    pub fn wait(&self) -> Result<()> {
        self.check_not_recording("wait for the device")?;
        let _current = self.enter()?;
        // SAFETY: the stream is live.
        unsafe { call!(cuStreamSynchronize(self.stream))? };
        self.trim_memory(false)
    }

    /// Waits for the stream, and reports a panic if there has been one.
    pub fn synchronize(&self) -> Result<()> {
        self.wait()?;
        self.reap();
        self.take_fault()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        HANDLES.write().unwrap_or_else(PoisonError::into_inner).remove(&self.home().0);
        // Queued kernels still need their modules and the fault record.
        driver::log_failure(self.synchronize());
    }
}
