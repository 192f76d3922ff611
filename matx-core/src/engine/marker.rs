//! Markers: points in the code that mean nothing on the CPU, and that the device compiler rewrites.
//!
//! A marker is inline assembly that holds only a comment. It costs no instruction, yet the host
//! optimiser can neither see through it nor merge two with different names.

use core::mem::MaybeUninit;

use super::Home;

/// Marker `name` on `usize` operands. On the CPU its value is the first operand.
///
/// A `pure` marker depends only on its operands, so it can be moved, merged or dropped.
/// An `ordered` one keeps its place among memory accesses.
///
/// # Safety
/// It needs an `unsafe` block. The name is one that the device compiler knows, or that no kernel
/// reaches, and what the marker becomes on a GPU is sound with these operands.
#[macro_export]
#[doc(hidden)]
macro_rules! marker {
    (pure $name:literal, $($operands:tt)*) => {
        $crate::marker!(@(pure, nomem,) $name, $($operands)*)
    };
    (ordered $name:literal, $($operands:tt)*) => {
        $crate::marker!(@() $name, $($operands)*)
    };
    (@($($option:ident,)*) $name:literal, $first:expr $(, $slot:ident = $operand:expr)*) => {{
        #[allow(unused_mut)]
        let mut value: usize = $first;
        $(let $slot: usize = $operand;)*
        #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
        ::core::arch::asm!(
            concat!("/* matx.", $name, " {0}", $(" {", stringify!($slot), "}",)* " */"),
            inlateout(reg) value,
            $($slot = in(reg) $slot,)*
            options($($option,)* nostack, preserves_flags),
        );
        // The block is needed on every processor.
        #[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
        ::core::hint::assert_unchecked(true);
        $(let _ = $slot;)*
        value
    }};
}

/// The bits that a length or an offset may use for a GPU to handle it in one register.
pub const NARROW: usize = 0x7fff_ffff;

/// Where this code is running.
#[inline(always)]
pub fn here() -> Home {
    // SAFETY: it only gives a number.
    Home(unsafe { marker!(pure "here", Home::HOST.0) })
}

/// Whether this is device code. There it is a constant, so the other branch is never compiled.
#[inline(always)]
pub fn on_gpu() -> bool {
    // SAFETY: it only gives a number.
    unsafe { marker!(pure "on_gpu", 0) != 0 }
}

/// A pointer to tensor memory. The device compiler refuses pointers that come from anywhere else
/// outside the kernel, which is how it catches captured references.
#[inline(always)]
pub fn global(address: usize) -> *mut u8 {
    // SAFETY: it only gives a raw pointer.
    core::ptr::with_exposed_provenance_mut(unsafe { marker!(pure "global", address) })
}

/// Returns `value`, through which the tensor with this key is read.
///
/// The device compiler lists where each such key lies in the kernel's parameter. So a launch knows
/// which tensors it reads, even of those that a closure captures. Where a view is picked by an index,
/// the list has every place, and a key is known by the [`Home`] that it must follow in memory.
#[inline(always)]
pub fn reading(value: usize, key: usize) -> usize {
    // SAFETY: it gives its first operand.
    unsafe { marker!(pure "reading", value, k = key) }
}

/// The bits of a word, of which any that are padding become arbitrary.
///
/// # Safety
/// This is compiled for x86-64 or Arm, and is not run by Miri, or else `word` is initialised.
#[inline(always)]
#[allow(asm_sub_register, reason = "the register is named only in a comment")]
pub unsafe fn frozen(#[allow(unused_mut)] mut word: MaybeUninit<u32>) -> u32 {
    // SAFETY: the template is a comment, and the compiler must take it to have set every bit.
    unsafe {
        #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
        core::arch::asm!(
            "/* matx.frozen {0} */",
            inlateout(reg) word,
            options(pure, nomem, nostack, preserves_flags)
        );
        word.assume_init()
    }
}

/// Keeps the optimiser from moving loads across this point. It leaves nothing in the kernel.
#[inline(always)]
pub fn fence() {
    // SAFETY: it does nothing.
    unsafe { marker!(ordered "fence", 0) };
}

/// Keeps the driver from putting off the loads so far until their values are needed. It would do that with
/// the last of many, and the thread would then wait for memory twice.
#[inline(always)]
pub(crate) fn issue_loads() {
    // SAFETY: it does nothing.
    unsafe { marker!(ordered "issue_loads", 0) };
}

/// Returns `value`, a field of the kernel's parameter, of which `value & mask == bits` is likely.
///
/// The device compiler builds one variant of the kernel that knows all such guesses to hold, and a
/// launch takes it if they do. `mask` and `bits` must fold to constants.
#[inline(always)]
pub fn speculate(value: usize, mask: usize, bits: usize) -> usize {
    // SAFETY: it gives its first operand, in any variant that a launch takes.
    unsafe { marker!(pure "speculate", value, m = mask, b = bits) }
}

/// Returns `value`, a small field of the kernel's parameter. A kernel is tailored to it when it is loaded.
#[inline(always)]
pub fn fixed(value: usize) -> usize {
    // SAFETY: it gives its operand, in any form of the kernel that a launch takes.
    unsafe { marker!(pure "fixed", value) }
}
