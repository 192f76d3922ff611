// The canary: `matx-gpu-kernels` in miniature. It is not a module of the tool, but text that the
// user's rustc compiles, with `answer.rs` after it.

#![no_std]

use core::hash::{Hash, Hasher};

macro_rules! marker {
    ($text:literal, $first:expr $(, $operand:expr)*) => {{
        let mut value: usize = $first;
        // SAFETY: the template is a comment.
        unsafe { core::arch::asm!($text, inlateout(reg) value $(, in(reg) $operand)*) };
        value
    }};
}

pub trait Kernel: 'static {
    fn run(&self, thread: usize);
}

/// Writes an answer for each thread.
#[repr(C)]
pub struct Sound {
    address: usize,
    len: usize,
    weights: [u32; 8],
}

impl Kernel for Sound {
    fn run(&self, thread: usize) {
        let start = core::ptr::with_exposed_provenance_mut(marker!("/* matx.global {} */", self.address));
        // SAFETY: the launch gives `len` words.
        let words: &mut [u32] = unsafe { core::slice::from_raw_parts_mut(start, self.len) };
        let local = self.weights;
        words[thread] = answer(thread as u32, &local) ^ answer(7, &WEIGHTS); // checked
    }
}

/// Follows a pointer into the host.
pub struct Unsound(*mut usize);

impl Kernel for Unsound {
    fn run(&self, thread: usize) {
        // SAFETY: it never runs.
        unsafe { *self.0 = thread } // refused
    }
}

struct Key(u64);

impl Hasher for Key {
    fn write(&mut self, _: &[u8]) {}

    fn write_u64(&mut self, word: u64) {
        self.0 ^= word;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub mod entry {
    use super::*;

    #[inline(never)]
    pub fn kernel_entry<K: Kernel>(kernel: &K) {
        let (mut key, name) = (Key(0), core::any::type_name::<K>().as_ptr().expose_provenance());
        core::any::TypeId::of::<K>().hash(&mut key);
        marker!("/* matx.entry {} {} {} {} */", key.0 as usize, size_of::<K>(), align_of::<K>(), name);
        kernel.run(marker!("/* matx.nvvm.read.ptx.sreg.tid.x {} */", 0));
    }
}

pub mod runtime {
    #[inline(never)]
    pub extern "C" fn record_panic(_: u64, _: u64, _: u64, _: u64, _: u64, _: u64) {}
}

pub static ENTRIES: (fn(&Sound), fn(&Unsound)) = (entry::kernel_entry, entry::kernel_entry);
