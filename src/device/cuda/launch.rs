//! Loading and launching kernels.

use std::alloc::Layout;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;
use std::sync::{Mutex, OnceLock};

use matx_abi::{BLOCK_THREADS, Guard};
use matx_core::{ensure, marker};
use matx_gpu_kernels::Kernel;
use matx_gpu_kernels::entry::{self, Block};
use smallvec::SmallVec;

use super::driver::{Owned, call, get, outside_capture, own};
use super::generation::{for_gpu, waits_at_start};
use super::journal::{Risk, Step};
use super::queue::Start;
use super::tailor::Pattern;
use super::{Gpu, api, table};
use crate::device::failure::Parts;
use crate::device::lock;
use crate::error::{Error, Result};

/// A kernel and its grid, with the type erased so that what follows is compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    key: u64,
    parameter: *const u8,
    layout: Layout,
    blocks: usize,
    block: Option<Block>,
    shared_bytes: usize,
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
            block: kernel.block(),
            shared_bytes: kernel.shared_bytes(),
            borrow: PhantomData,
        }
    }

    /// The PTX that would run, before it is tailored.
    pub fn ptx(&self) -> Result<&'static str> {
        let entry = table::find(self.key)?;
        Ok(entry.kernel.variants[variant(entry, self.copy_into(&mut Bytes::new()))].ptx)
    }

    /// A copy of the parameter, with arbitrary bytes for its padding.
    fn copy_into<'b>(&self, bytes: &'b mut Bytes) -> &'b [u8] {
        bytes.reserve_exact(self.layout.size());
        // SAFETY: there is room for the parameter. The copy passes through assembly, which may have
        // written it, before its padding is taken as numbers.
        unsafe {
            bytes.as_mut_ptr().copy_from_nonoverlapping(self.parameter, self.layout.size());
            marker!(ordered "freeze", bytes.as_mut_ptr().expose_provenance());
            bytes.set_len(self.layout.size());
        }
        bytes
    }
}

/// Room for a parameter. Most fit on the stack.
type Bytes = SmallVec<[u8; 1024]>;

fn word(parameter: &[u8], offset: u64) -> u64 {
    u64::from_ne_bytes(
        *parameter[offset as usize..].first_chunk().expect("it is within the parameter"),
    )
}

/// The first variant whose guards hold.
fn variant(entry: &table::Entry, parameter: &[u8]) -> usize {
    let holds = |guard: &Guard| word(parameter, guard.offset) & guard.mask == guard.bits;
    let mut variants = entry.kernel.variants.iter();
    variants.position(|variant| variant.guards.iter().all(holds)).expect("the last has no guards")
}

struct Module {
    _module: Owned,
    function: Function,
}

/// A kernel that is loaded.
#[derive(Clone, Copy)]
struct Function {
    handle: usize,
    may_start_early: bool,
}

/// A slot for each variant in the program. Only those that run are handed to the driver.
pub(super) struct Modules(Box<[Forms]>);

#[derive(Default)]
struct Forms {
    plain: OnceLock<Module>,
    /// Those, and the launches that have found none.
    tailored: Mutex<(Vec<(Pattern, Module)>, usize)>,
}

impl Modules {
    pub fn new() -> Result<Modules> {
        let variants = table::entries()?.iter().flat_map(|entry| &entry.kernel.variants);
        Ok(Modules(variants.map(|_| Forms::default()).collect()))
    }
}

impl Gpu {
    /// Queues a kernel of a run that `writes` these parts. If it panics, it zeroes `fills`.
    ///
    /// # Safety
    /// The grid is the one that the kernel was made for, the memory that it names is this handle's,
    /// and nothing else may use what it writes or fills.
    pub unsafe fn launch(
        &self,
        launch: Launch<'_>,
        fills: Range<usize>,
        writes: &dyn Fn() -> Parts,
        is_first: bool,
    ) -> Result<()> {
        let mut room = Bytes::new();
        let (entry, parameter) = (table::find(launch.key)?, launch.copy_into(&mut room));
        let variant = variant(entry, parameter);
        ensure!(
            launch.blocks <= i32::MAX as usize,
            "the shape needs {} blocks, more than a GPU can start",
            launch.blocks
        );
        let current = self.enter()?;
        let pattern = Pattern::of(&entry.kernel, (launch.blocks, launch.block), |offset| {
            word(parameter, offset)
        });
        let Function { handle: function, may_start_early } =
            self.function(entry, variant, pattern)?;
        let (name, can_panic) = (entry.kernel.name, !entry.kernel.sites.is_empty());
        let kernel = Start {
            name,
            function,
            blocks: launch.blocks as u32,
            threads: launch.block.map_or(BLOCK_THREADS, |block| block.threads) as u32,
            shared_bytes: launch.shared_bytes as u32,
            can_panic,
            fills,
            may_start_early,
        };
        let step = |risk| {
            let mut step = Step { is_first, ..Step::new(writes(), risk) };
            for &offset in &entry.kernel.reads {
                if word(parameter, offset - 8) as usize == self.home().0 {
                    step.reads.push(word(parameter, offset) as usize);
                }
            }
            step
        };
        let submit = |parameter: &[u8], loaded: &[u64]| {
            let mut queue = self.with_room(&current)?;
            match &mut queue.batch {
                Some(batch) if batch.is_open() => {
                    batch.push(kernel, (parameter, loaded), step(Risk::None));
                    if batch.is_full() { self.flush(&mut queue) } else { Ok(()) }
                }
                // SAFETY: promised by the caller.
                _ => self
                    .flush(&mut queue)
                    .and_then(|()| unsafe { self.start(&mut queue, &kernel, parameter, step) }),
            }?;
            self.catch_up(queue, &current)
        };
        if !matx_abi::passed_by_address(parameter.len(), launch.layout.align()) {
            return submit(parameter, &entry.kernel.loaded);
        }
        ensure!(
            !self.is_captured()?,
            "an expression of {} bytes, aligned to {}, cannot be captured into a graph: keep what it \
             captures in a tensor",
            parameter.len(),
            launch.layout.align()
        );
        let ((memory, address), source) =
            (self.allocate(launch.layout, false)?, parameter.to_vec());
        // SAFETY: the memory has the parameter's size. The copy may happen after this returns, so its
        // source is kept until then.
        let copied =
            unsafe { self.copy(address, source.as_ptr().expose_provenance(), source.len()) };
        let started = copied.and_then(|()| submit(&address.to_ne_bytes(), &[]));
        self.release(memory);
        self.retire(Box::new(source));
        started
    }

    /// The driver's function for a launch, which is loaded if it is the first. The context is current.
    fn function(
        &self,
        entry: &table::Entry,
        variant: usize,
        pattern: Option<Pattern>,
    ) -> Result<Function> {
        let (forms, ptx) =
            (&self.modules.0[entry.variants_before + variant], entry.kernel.variants[variant].ptx);
        let load = |ptx: &str| {
            log::debug!("loading {} on {}", entry.kernel.name, self.name());
            let ptx = for_gpu(ptx, self.attribute(api::Attribute::CapabilityMajor)?);
            outside_capture(|| self.load(&ptx))
        };
        if let Some(pattern) = pattern {
            let (tailored, misses) = &mut *lock(&forms.tailored);
            if let Some((_, module)) = tailored.iter().find(|form| form.0.words == pattern.words) {
                return Ok(module.function);
            } else if pattern.is_worth_a_form(tailored.iter().map(|form| &form.0), misses) {
                let module = load(&pattern.apply(&entry.kernel, ptx))?;
                let function = module.function;
                tailored.push((pattern, module));
                return Ok(function);
            }
        }
        match forms.plain.get() {
            Some(module) => Ok(module.function),
            None => load(ptx).map(|module| forms.plain.get_or_init(|| module).function),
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
            let handle = get!(cuModuleGetFunction(module.handle, matx_abi::KERNEL_NAME.as_ptr()))?;
            if ptx.contains(".extern .shared") {
                call!(cuFuncSetAttribute(
                    handle,
                    api::MOST_DYNAMIC_SHARED_BYTES,
                    self.most_shared_bytes as i32
                ))?;
            }
            let function = Function { handle, may_start_early: waits_at_start(ptx) };
            Ok(Module { _module: module, function })
        }
    }
}
