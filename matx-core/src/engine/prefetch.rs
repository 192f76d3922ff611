//! Telling the CPU what it will soon need.

/// The bytes in a line of the CPU's cache.
pub(crate) const CACHE_LINE: usize = 64;

/// Has the processor start to load an address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: every x86-64 has this instruction, and it accepts any address.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// `prefetch` of each whole line of so many bytes, a constant.
#[inline(always)]
pub fn prefetch_lines(first: *const u8, bytes: usize) {
    for line in 0..bytes / CACHE_LINE {
        prefetch(first.wrapping_add(line * CACHE_LINE));
    }
}
