//! The parts of LLVM's C interface that the compiler uses, from the toolchain's own `libLLVM`.
//!
//! Modules, builders and target machines own their objects. Values, blocks and types are plain
//! handles with LLVM's rules: each is used only while its module lives, and only with methods that
//! suit its kind. The stages test the kind first, and keep no handle past its module. Everything
//! lives in one context for each thread, and no handle can leave its thread.

mod builder;
mod debug;
mod module;
mod numbers;
mod target;
mod types;
mod value;

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use libloading::Library;

pub use builder::Builder;
pub use debug::Frame;
pub use module::Module;
pub use numbers::{Convention, Kind, Linkage, Opcode};
pub use target::Target;
pub use types::Type;
pub use value::{Attribute, Block, Value};

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// Loads LLVM. This comes before any other use of this module.
pub fn load(path: &Path) -> Result<()> {
    if LIBRARY.get().is_some() {
        return Ok(());
    }
    // SAFETY: this is the library that rustc itself runs.
    let library =
        unsafe { Library::new(path) }.with_context(|| format!("cannot load {}", path.display()))?;
    LIBRARY.get_or_init(|| library);
    let mut options = [
        c"matx",
        // Only `libm` is left to the inliner's judgement, and its larger functions should stay calls.
        c"-inline-threshold=20",
        // `default<O2>` would vectorise loops, whatever its options say. A thread has no wide
        // registers to gain from that, and NVPTX aborts on some of the operations that it makes.
        c"-force-vector-width=1",
    ]
    .map(CStr::as_ptr)
    .to_vec();
    if version()[0] >= 22 {
        // LLVM 22's straight-line strength reduction takes `sext(a + 1)` for `sext(a) + 1` in an
        // address, though the sum may wrap. 23 mends that, but its kernels are faster without the
        // pass too. This has it put off its first rewrite for ever.
        options.push(c"-debug-counter=slsr-counter=9223372036854775807".as_ptr());
    }
    // SAFETY: the options are static strings.
    unsafe {
        ffi!(LLVMInitializeNVPTXTargetInfo() -> ());
        ffi!(LLVMInitializeNVPTXTarget() -> ());
        ffi!(LLVMInitializeNVPTXTargetMC() -> ());
        ffi!(LLVMInitializeNVPTXAsmPrinter() -> ());
        ffi!(LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr()) -> ());
    }
    numbers::learn()
}

/// The major, minor and patch version of the library.
pub fn version() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: the pointers are to locals.
    unsafe { ffi!(LLVMGetVersion(&raw mut major, &raw mut minor, &raw mut patch) -> ()) };
    [major, minor, patch]
}

fn symbol(name: &str) -> usize {
    let library = LIBRARY.get().expect("LLVM is loaded");
    // SAFETY: only the address is read.
    let address = unsafe { library.get::<*const ()>(name) };
    address.unwrap_or_else(|_| panic!("this toolchain's LLVM has no {name}")).expose_provenance()
}

/// Calls a C function, whose signature is that of the arguments and the result as written.
macro_rules! ffi {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),*) -> $output:ty) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = *ADDRESS.get_or_init(|| $crate::llvm::symbol(stringify!($name)));
        let function: unsafe extern "C" fn($(ffi!(@infer $argument)),*) -> $output =
            std::mem::transmute_copy(&address);
        function($($argument),*)
    }};
}
use ffi;

/// Defines functions that are each one call to LLVM.
macro_rules! calls {
    ($($(#[$doc:meta])* $vis:vis fn $method:ident $parameters:tt $(-> $output:ty)? = $name:ident $arguments:tt;)*) => {$(
        $(#[$doc])*
        $vis fn $method $parameters $(-> $output)? {
            use $crate::llvm::Returned;
            // SAFETY: the arguments and the result have the types in LLVM's header, slices are
            // passed with their lengths, and handles follow the rules of this module.
            Returned::from_raw(unsafe { ffi!($name $arguments -> <calls!(@or_unit $($output)?) as Returned>::Raw) })
        }
    )*};
    (@or_unit) => { () };
    (@or_unit $output:ty) => { $output };
}
use calls;

/// A result, and what C returns for it.
trait Returned {
    type Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

impl Returned for bool {
    type Raw = i32;

    fn from_raw(raw: i32) -> bool {
        raw != 0
    }
}

/// LLVM counts in `unsigned`.
impl Returned for usize {
    type Raw = u32;

    fn from_raw(raw: u32) -> usize {
        raw as usize
    }
}

macro_rules! returned_as_is {
    ($($type:ty),*) => {$(
        impl Returned for $type {
            type Raw = Self;

            fn from_raw(raw: Self) -> Self {
                raw
            }
        }
    )*};
}
returned_as_is!(
    (),
    u32,
    u64,
    i64,
    Raw,
    Option<Raw>,
    Value,
    Option<Value>,
    Block,
    Option<Block>,
    Type,
    Attribute,
    Option<Attribute>
);

/// A pointer to any LLVM object.
type Raw = NonNull<c_void>;

/// For arguments that name a new value.
const UNNAMED: *const c_char = c"".as_ptr();

fn context() -> Raw {
    thread_local! {
        // SAFETY: the context is never freed, so it outlives everything made in it.
        static CONTEXT: Raw = unsafe {
            let context = ffi!(LLVMContextCreate() -> Raw);
            ffi!(LLVMContextSetDiscardValueNames(context, 1) -> ());
            context
        };
    }
    CONTEXT.with(|&context| context)
}

/// Copies bytes that LLVM owns.
///
/// # Safety
/// `start` is null or readable for `len` bytes.
unsafe fn bytes(start: *const c_char, len: usize) -> Vec<u8> {
    if start.is_null() {
        Vec::new()
    } else {
        // SAFETY: promised by the caller.
        unsafe { std::slice::from_raw_parts(start.cast(), len) }.to_vec()
    }
}

/// Calls a function that returns text and writes its length through the last argument.
macro_rules! text {
    ($name:ident($argument:expr), $len:ty) => {{
        let mut len: $len = 0;
        // SAFETY: the function returns that many bytes, and the handle follows this module's rules.
        let text = unsafe {
            let start = ffi!($name($argument, &raw mut len) -> *const std::ffi::c_char);
            $crate::llvm::bytes(start, len as usize)
        };
        String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
    }};
}
use text;

/// Takes a message that LLVM allocated.
///
/// # Safety
/// `message` is null or such a message.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: promised by the caller.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into();
        ffi!(LLVMDisposeMessage(message) -> ());
        text
    }
}

/// Takes a memory buffer that LLVM allocated.
///
/// # Safety
/// Nothing else owns `buffer`.
unsafe fn take_buffer(buffer: Raw) -> Vec<u8> {
    // SAFETY: promised by the caller.
    unsafe {
        let start = ffi!(LLVMGetBufferStart(buffer) -> *const c_char);
        let content = bytes(start, ffi!(LLVMGetBufferSize(buffer) -> usize));
        ffi!(LLVMDisposeMemoryBuffer(buffer) -> ());
        content
    }
}
