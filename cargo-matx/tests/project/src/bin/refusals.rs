//! Prints why each expression has no kernel. The comments name the lines that messages must give.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use matx::prelude::*;

/// `f` must work on the CPU, and on a GPU give the same error as asking for its PTX.
fn refused(name: &str, f: impl Fn(u32) -> u32 + Copy + Send + Sync) {
    let mut out = Tensor::from_vec_on(&Device::cpu(), [64], (0..64).collect()).unwrap();
    out.map_inplace(f).run().unwrap();
    assert!(out.to_vec().unwrap().into_iter().eq((0..64).map(f)));

    let mut out = Tensor::<u32, 1>::zeros([64]).unwrap();
    let words = out.map_inplace(f).ptx().expect_err(name).to_string();
    if out.device().is_gpu() {
        assert_eq!(out.map_inplace(f).run().unwrap_err().to_string(), words);
        out.device().synchronize().unwrap();
    }
    println!("== {name}\n{words}");
}

struct Gain {
    k: u32,
}

impl Gain {
    fn check(&self) {
        refused("field", move |x| x * self.k); // field
    }
}

static COUNTER: AtomicU32 = AtomicU32::new(3);

thread_local! {
    static LOCAL: Cell<u32> = Cell::new(black_box(4));
}

fn ackermann(m: u32, n: u32) -> u32 {
    match (m, n) {
        (0, _) => n + 1,
        (_, 0) => ackermann(m - 1, 1),
        _ => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

fn outer_helper(x: u32) -> u32 {
    inner_helper(x) + 1
}

fn inner_helper(x: u32) -> u32 {
    x + COUNTER.load(Ordering::Relaxed)
}

fn crc(x: u32) -> u32 {
    // SAFETY: every x86-64 processor of the last fifteen years has SSE 4.2.
    unsafe { std::arch::x86_64::_mm_crc32_u32(1, x) }
}

fn swapped(mut x: u32) -> u32 {
    // SAFETY: it only changes its register.
    unsafe { std::arch::asm!("bswap {0:e}", inout(reg) x) };
    x
}

unsafe extern "C" {
    safe fn getpid() -> i32;
}

fn main() {
    let (k, table) = (black_box(5u32), black_box(vec![1u32, 2, 3, 4]));
    let (reference, slice) = (&k, &table[..]);
    refused("forgotten move", |x| x + k); // forgotten move
    refused("reference", move |x| x + *reference); // reference
    refused("slice", move |x| slice[x as usize % 4]); // slice
    Gain { k }.check();
    let address = std::ptr::from_ref(reference).expose_provenance();
    // SAFETY: `k` is alive.
    refused("integer address", move |x| x + unsafe { *(address as *const u32) }); // integer address
    println!("== in a dependency\n{}", careless::captures_references([black_box(&1.0)]));

    refused("allocation", |x| (0..x).filter(|k| k % 3 == 0).collect::<Vec<_>>().len() as u32); // allocation
    refused("I/O", |x| { if x > 99 { println!("{x}") }; x }); // I/O
    let pointer: fn(u32) -> u32 = black_box(upstream::scale);
    refused("function pointer", move |x| pointer(x)); // function pointer
    let object: &(dyn Fn(u32) -> u32 + Sync) = black_box(&|x| x + 1);
    refused("dyn", move |x| object(x)); // dyn
    refused("recursion", |x| ackermann(x % 3, x % 2)); // recursion
    refused("static", |x| outer_helper(x)); // static
    refused("thread-local", |x| x + LOCAL.get()); // thread-local
    refused("intrinsic", |x| crc(x)); // intrinsic
    refused("assembly", |x| swapped(x)); // assembly
    refused("foreign function", |x| x ^ getpid() as u32); // foreign function
    COUNTER.store(black_box(0), Ordering::Relaxed);
}
