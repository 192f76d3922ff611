//! Loading and launching kernels.

use std::alloc::Layout;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use matx_abi::{BLOCK_THREADS, Guard};
use matx_core::{ensure, marker};
use matx_gpu_kernels::{Kernel, entry};

use super::capture::is_capturing;
use super::driver::{Owned, call, get, outside_capture, own};
use super::{Gpu, api, profiler, table};
use crate::{Error, Result};

/// A kernel and its grid, with the type erased so that what follows is compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    key: u64,
    parameter: *const u8,
    layout: Layout,
    blocks: usize,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Launch<'a> {
    pub fn new<K: Kernel>(kernel: &'a K, blocks: usize) -> Self {
        // This is what puts the kernel's code in the program, for the device compiler to find.
        std::hint::black_box(entry::kernel_entry::<K> as unsafe fn(*const K));
        let parameter = ptr::from_ref(kernel).cast();
        Launch {
            key: entry::key::<K>(),
            parameter,
            layout: Layout::new::<K>(),
            blocks,
            borrow: PhantomData,
        }
    }

    /// The PTX that would run.
    pub fn ptx(&self) -> Result<&'static str> {
        let entry = table::find(self.key)?;
        Ok(entry.kernel.variants[self.variant(entry)].ptx)
    }

    /// The first variant whose guards hold.
    fn variant(&self, entry: &table::Entry) -> usize {
        let holds = |guard: &Guard| self.word(guard.offset as usize) & guard.mask == guard.bits;
        let mut variants = entry.kernel.variants.iter();
        variants
            .position(|variant| variant.guards.iter().all(holds))
            .expect("the last has no guards")
    }

    /// The eight bytes at this offset in the parameter.
    fn word(&self, offset: usize) -> u64 {
        assert!(offset + size_of::<u64>() <= self.layout.size());
        // SAFETY: the word lies within the parameter. It may be padding, so it passes through
        // assembly, which may have written it, before it is taken as a number.
        unsafe {
            let mut word = self.parameter.add(offset).cast::<MaybeUninit<u64>>().read_unaligned();
            marker!(ordered "freeze", word.as_mut_ptr().expose_provenance());
            word.assume_init()
        }
    }
}

struct Module {
    _module: Owned,
    function: usize,
}

/// A slot for each variant in the program. Only those that run are handed to the driver.
pub(super) struct Modules(Box<[OnceLock<Module>]>);

impl Modules {
    pub fn new() -> Result<Modules> {
        let variants = table::entries()?.iter().flat_map(|entry| &entry.kernel.variants);
        Ok(Modules(variants.map(|_| OnceLock::new()).collect()))
    }
}

impl Gpu {
    /// Queues a kernel.
    ///
    /// # Safety
    /// The grid is the one that the kernel was made for, the memory that it names is this handle's,
    /// and nothing else may use what it writes.
    pub unsafe fn launch(&self, launch: Launch<'_>) -> Result<()> {
        let entry = table::find(launch.key)?;
        let variant = launch.variant(entry);
        ensure!(
            launch.blocks <= i32::MAX as usize,
            "the shape needs {} blocks, more than a GPU can start",
            launch.blocks
        );
        let _current = self.enter()?;
        let slot = &self.modules.0[entry.variants_before + variant];
        let module = match slot.get() {
            Some(module) => module,
            None => {
                log::debug!("loading {} on {}", entry.kernel.name, self.name());
                let module = outside_capture(|| self.load(entry.kernel.variants[variant].ptx))?;
                slot.get_or_init(|| module)
            }
        };
        let (home, bytes) = (self.home().0, launch.layout.size());
        let stream = self.queue(|| (0..bytes.saturating_sub(7)).map(|at| launch.word(at) as usize));
        let start = |parameter: *const u8| {
            let parameters = [parameter, (&raw const home).cast()];
            let (function, blocks, threads) =
                (module.function, launch.blocks as u32, BLOCK_THREADS as u32);
            // SAFETY: these are the two parameters that the device compiler gave the kernel, and the
            // driver copies them before it returns. The caller promises the rest.
            profiler::range(entry.kernel.name, || unsafe {
                let (parameters, extra) = (parameters.as_ptr(), ptr::null());
                call!(cuLaunchKernel(
                    function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, extra
                ))
            })
        };
        if !matx_abi::passed_by_address(bytes, launch.layout.align()) {
            return start(launch.parameter);
        }
        // SAFETY: the allocation has the parameter's size, and is freed after the kernel. The copy
        // may happen after this returns, so its source is kept until then. A graph would need it for ever.
        unsafe {
            ensure!(
                !is_capturing(stream)?,
                "an expression of {bytes} bytes, aligned to {}, cannot be part of a graph: \
                 keep what it captures in a tensor",
                launch.layout.align()
            );
            let (allocation, address) = self.allocate(launch.layout, false)?;
            let source =
                std::slice::from_raw_parts(launch.parameter.cast::<MaybeUninit<u8>>(), bytes)
                    .to_vec();
            let copied = self.copy(address, source.as_ptr().expose_provenance(), bytes);
            let started = copied.and_then(|()| start((&raw const address).cast()));
            self.free(allocation);
            self.retire(Box::new(source));
            started
        }
    }

    /// Has the driver compile PTX for this GPU. The context is current.
    #[cold]
    fn load(&self, ptx: &str) -> Result<Module> {
        let (text, mut errors) = (CString::new(ptx).expect("PTX holds no NUL"), [0u8; 2048]);
        let options = [api::JIT_ERROR_LOG, api::JIT_ERROR_LOG_BYTES];
        let mut values = [errors.as_mut_ptr().expose_provenance(), errors.len() - 1];
        // SAFETY: the pointers are to locals of the sizes given, and `self` keeps the context.
        unsafe {
            let loaded = own!(
                self.context,
                cuModuleLoadDataEx(text.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr()),
                cuModuleUnload
            );
            let log = CStr::from_bytes_until_nul(&errors).unwrap_or_default().to_string_lossy();
            let module = loaded.map_err(|error| match log.is_empty() {
                true => error,
                false => Error::NoKernel(format!(
                    "the driver rejected a kernel, which is a bug in matx: {log}"
                )),
            })?;
            let function =
                get!(cuModuleGetFunction(module.handle, matx_abi::KERNEL_NAME.as_ptr()))?;
            Ok(Module { _module: module, function })
        }
    }
}
