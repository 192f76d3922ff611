//! A handle to a GPU: its context, its stream, and what is loaded there.

use std::any::Any;
use std::ffi::CStr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use matx_core::engine::Home;
use matx_core::ensure;

use super::allocator::Allocator;
use super::api::{self, Attribute};
use super::constants::Constants;
use super::driver::{self, Current, call, get, own};
use super::fault::Faults;
use super::launch::Modules;
use super::queue::Queue;
use super::retire::Retired;
use super::scratch::Kept;
use super::{Mailbox, handles, table};
use crate::device::failure::announce;
use crate::error::{Error, Result};

/// Fields are dropped in this order, so the context goes last.
pub(crate) struct Gpu {
    name: String,
    pub ordinal: i32,
    pub multiprocessors: usize,
    /// What it can give a block.
    pub most_shared_bytes: usize,
    pub context: usize,
    pub stream: usize,
    pub(super) this: Weak<Gpu>,
    pub(super) queue: Mutex<Queue>,
    pub(super) modules: Modules,
    pub(super) faults: Faults,
    pub(super) mailbox: Mutex<Mailbox>,
    pub(super) scratch: Mutex<Kept>,
    pub(super) constants: Constants,
    /// Freeing the memory above waits for the device, even where the handle could not.
    pub(super) retired: Retired,
    pub(super) allocator: Allocator,
    /// Whatever keeps the stream and the context alive, if the handle does.
    owner: Option<Box<dyn Any + Send + Sync>>,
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
        announce(log::Level::Warn, words);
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
            Gpu::on(primary.context, stream.handle, Some(Box::new((stream, primary))))
        }
    }

    /// A new handle that works on this stream.
    ///
    /// # Safety
    /// The context and the stream are live for as long as `owner` is, or with none, as the handle is.
    pub unsafe fn on(
        context: usize,
        stream: usize,
        owner: Option<Box<dyn Any + Send + Sync>>,
    ) -> Result<Arc<Gpu>> {
        driver::gpu_count()?;
        ensure!(context != 0, "the CUDA context is null");
        ensure!(
            stream != api::STREAM_PER_THREAD,
            "the per-thread stream differs from thread to thread: pass a stream of your own"
        );
        // SAFETY: the handle keeps `owner` until all that it makes here is released.
        let mut gpu = unsafe {
            let (_current, mut streams_own) = (Current::enter(context)?, 0);
            ensure!(
                !super::capture::is_capturing(stream)?,
                "a device handle cannot be made while its stream is being captured"
            );
            call!(cuStreamGetCtx(stream, &mut streams_own))?;
            ensure!(streams_own == context, "stream {stream:#x} is not of context {context:#x}");
            let ordinal = get!(cuCtxGetDevice())?;
            Gpu {
                name: check_usable(ordinal)?,
                ordinal,
                multiprocessors: attribute(ordinal, Attribute::Multiprocessors)?,
                most_shared_bytes: attribute(ordinal, Attribute::SharedBytesPerBlock)?,
                context,
                stream,
                this: Weak::new(),
                queue: Mutex::new(Queue::new()),
                retired: Retired::default(),
                modules: Modules::new()?,
                faults: Faults::new(context, stream)?,
                mailbox: Mutex::new(Mailbox::new(context, stream)?),
                scratch: Kept::new(context, stream)?,
                constants: Constants::new(),
                allocator: Allocator::new(
                    context,
                    ordinal,
                    attribute(ordinal, Attribute::MemoryPools)? != 0,
                )?,
                owner,
            }
        };
        let gpu = Arc::new_cyclic(|this| {
            gpu.this = this.clone();
            gpu
        });
        log::debug!("opened {} on stream {stream:#x}", gpu.name);
        handles::add(&gpu);
        Ok(gpu)
    }

    /// Whether the stream lasts for as long as anybody keeps the handle.
    pub(super) fn owns_stream(&self) -> bool {
        self.owner.is_some()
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
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if driver::check_process().is_err() {
            return;
        }
        handles::remove(self.home());
        self.release_constants();
        // Queued kernels still need their modules and their slots.
        let waited = self.wait();
        self.announce_settled();
        self.release_all();
        if let Err(error) = &waited {
            self.queue.get_mut().unwrap_or_else(PoisonError::into_inner).journal.abandon(error);
        }
        driver::log_failure(waited);
    }
}
