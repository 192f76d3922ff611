//! Loading and launching kernels.

use std::alloc::Layout;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;

use matx_abi::{BLOCK_THREADS, Guard};
use matx_core::{ensure, marker};
use matx_gpu_kernels::{Kernel, entry};

use super::driver::{Owned, call, sys};
use super::{Gpu, table};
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
        self.variant().map(|(_, ptx)| ptx)
    }

    /// The first variant whose guards hold: its number within the program, and its PTX.
    fn variant(&self) -> Result<(usize, &'static str)> {
        let entry = table::find(self.key)?;
        let mut variants = (entry.variants_before..).zip(&entry.kernel.variants);
        let found =
            variants.find(|(_, variant)| variant.guards.iter().all(|guard| self.holds(guard)));
        found
            .map(|(number, variant)| (number, variant.ptx))
            .ok_or_else(|| unreachable!("the last has no guards"))
    }

    fn holds(&self, guard: &Guard) -> bool {
        assert!(guard.offset as usize + size_of::<u64>() <= self.layout.size());
        // SAFETY: the word lies within the parameter. It may belong to an unused enum variant, so
        // it passes through assembly, which may have written it, before it is taken as a number.
        let word = unsafe {
            let mut word = self
                .parameter
                .add(guard.offset as usize)
                .cast::<MaybeUninit<u64>>()
                .read_unaligned();
            marker!(ordered "freeze", word.as_mut_ptr().expose_provenance());
            word.assume_init()
        };
        word & guard.mask == guard.bits
    }
}

struct Module {
    _module: Owned<sys::CUmodule>,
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
        let (number, ptx) = launch.variant()?;
        ensure!(
            launch.blocks <= i32::MAX as usize,
            "the shape needs {} blocks, more than a GPU can start",
            launch.blocks
        );
        let _current = self.enter()?;
        let slot = &self.modules.0[number];
        let module = match slot.get() {
            Some(module) => module,
            None => self.load(ptx).map(|module| slot.get_or_init(|| module))?,
        };
        let start = |parameter: *const u8| {
            let home = self.home().0;
            let mut parameters =
                [parameter.cast_mut().cast::<c_void>(), (&raw const home).cast_mut().cast()];
            let function = ptr::with_exposed_provenance_mut(module.function);
            let (blocks, threads) = (launch.blocks as u32, BLOCK_THREADS as u32);
            // SAFETY: these are the two parameters that the device compiler gave the kernel, and the
            // driver copies them before it returns. The caller promises the rest.
            unsafe {
                call!(cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    0,
                    self.stream(),
                    parameters.as_mut_ptr(),
                    ptr::null_mut()
                ))
            }
        };
        if !matx_abi::passed_by_address(launch.layout.size(), launch.layout.align()) {
            return start(launch.parameter);
        }
        let (allocation, address) = self.allocate(launch.layout)?;
        // SAFETY: the allocation has the parameter's size, and is freed after the kernel. The driver
        // stages a copy from the stack before it returns.
        unsafe {
            let copied =
                self.copy(address, launch.parameter.expose_provenance(), launch.layout.size());
            let started = copied.and_then(|()| start((&raw const address).cast()));
            self.free(allocation);
            started
        }
    }

    /// Has the driver compile PTX for this GPU. The context is current.
    #[cold]
    fn load(&self, ptx: &str) -> Result<Module> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let text = CString::new(ptx).expect("PTX holds no NUL");
        let mut errors = [0u8; 2048];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values =
            [errors.as_mut_ptr().cast(), ptr::without_provenance_mut(errors.len() - 1)];
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the pointers are to locals of the sizes given, and `self` keeps the context.
        unsafe {
            let loaded = call!(cuModuleLoadDataEx(
                &mut module,
                text.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            ));
            let log = CStr::from_bytes_until_nul(&errors).unwrap_or_default().to_string_lossy();
            loaded.map_err(|error| match log.is_empty() {
                true => error,
                false => Error::NoKernel(format!(
                    "the driver rejected a kernel, which is a bug in matx: {log}"
                )),
            })?;
            let module = Owned::new(self.context(), module, |module| call!(cuModuleUnload(module)));
            call!(cuModuleGetFunction(
                &mut function,
                module.handle,
                matx_abi::KERNEL_NAME.as_ptr()
            ))?;
            Ok(Module { _module: module, function: function.expose_provenance() })
        }
    }
}
