//! The kernels that `cargo matx` embedded in this program.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use matx_abi::Kernel;

use crate::error::{Error, Result};

/// Whether the device compiler linked this program. If so it left a table, even for no kernels.
pub(super) fn has_device_code() -> bool {
    section().iter().any(|&byte| byte != 0)
}

/// What to say of a program with no device code. `cargo matx` sets the flag on each crate that it builds.
pub(super) const HOW_TO_BUILD: &str = if cfg!(matx_device_code) {
    "this program was linked without its GPU code. The build said why in a warning, and so does \
     `cargo matx doctor`"
} else {
    "this program has no GPU code. Build it with `cargo matx build`, or run `cargo matx init` once \
     so that plain `cargo` commands include it"
};

pub(super) struct Entry {
    pub kernel: Kernel<'static>,
    /// How many variants the entries before this one have.
    pub variants_before: usize,
}

#[cfg(target_os = "linux")]
fn section() -> &'static [u8] {
    /// Makes the section exist when there are no kernels.
    #[unsafe(link_section = "matx_kernels")]
    static ANCHOR: u8 = 0;
    unsafe extern "C" {
        static __start_matx_kernels: u8;
        static __stop_matx_kernels: u8;
    }
    std::hint::black_box(&ANCHOR);
    let (start, stop) = (&raw const __start_matx_kernels, &raw const __stop_matx_kernels);
    // SAFETY: the linker puts these symbols at the ends of the section, which is constant.
    unsafe { std::slice::from_raw_parts(start, stop.addr() - start.addr()) }
}

#[cfg(not(target_os = "linux"))]
fn section() -> &'static [u8] {
    &[]
}

/// All kernels, by key.
pub(super) fn entries() -> Result<&'static [Entry]> {
    static ENTRIES: OnceLock<Option<Vec<Entry>>> = OnceLock::new();
    let read = || {
        let mut kernels = matx_abi::decode(section())?;
        kernels.sort_by_key(|kernel| kernel.key);
        let entries = kernels.into_iter().scan(0, |total, kernel| {
            let variants_before = std::mem::replace(total, *total + kernel.variants.len());
            Some(Entry { kernel, variants_before })
        });
        Some(entries.collect())
    };
    ENTRIES.get_or_init(read).as_deref().ok_or_else(|| {
        let version = env!("CARGO_PKG_VERSION");
        Error::Unavailable(format!("this program's GPU code is from another release: install cargo-matx {version} and rebuild"))
    })
}

pub(super) fn find(key: u64) -> Result<&'static Entry> {
    /// The entries found last, by some bits of their keys. A search would miss the cache at each step.
    static RECENT: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];

    let (entries, recent) = (entries()?, &RECENT[key as usize % RECENT.len()]);
    let search = || {
        let found = entries.binary_search_by_key(&key, |entry| entry.kernel.key);
        found.inspect(|&k| recent.store(k, Ordering::Relaxed)).map(|k| &entries[k])
    };
    let last = entries.get(recent.load(Ordering::Relaxed)).filter(|entry| entry.kernel.key == key);
    match last.map_or_else(search, Ok) {
        Ok(entry) if entry.kernel.refusal.is_empty() => Ok(entry),
        Ok(entry) => Err(Error::NoKernel(entry.kernel.refusal.into())),
        Err(_) if entries.is_empty() => Err(Error::NoKernel(HOW_TO_BUILD.into())),
        Err(_) => Err(Error::NoKernel(
            "this expression has no GPU kernel: either the device compiler failed on it and said so \
             in a warning, or its code was linked without `cargo matx`"
                .into(),
        )),
    }
}
