//! Memory over a long life. This is one test in a process of its own, since it counts allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use matx::prelude::*;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Ordering::Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: promised by the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: promised by the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The bytes in use on the heap, in the whole process, and on the GPU.
fn in_use(device: &Device) -> anyhow::Result<[usize; 3]> {
    device.synchronize()?;
    let pages =
        std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).unwrap().parse::<usize>()?;
    let on_gpu =
        device.is_gpu().then(|| cudarc::driver::CudaContext::new(0)?.mem_get_info()).transpose()?;
    Ok([
        LIVE_BYTES.load(Ordering::Relaxed),
        pages * 4096,
        on_gpu.map_or(0, |(free, total)| total - free),
    ])
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_allocates_nothing_and_a_million_new_tensors_leave_memory_flat() -> anyhow::Result<()> {
    let (b, mut a) = (Tensor::from_vec([256], vec![1u32; 256])?, Tensor::zeros([256])?);
    let mut calls = [0; 3];
    for calls in &mut calls {
        let before = CALLS.load(Ordering::Relaxed);
        a.assign(&b + &b).run()?;
        *calls = CALLS.load(Ordering::Relaxed) - before;
    }
    assert_eq!(calls[2], 0);

    let mut churn = |runs: usize| -> anyhow::Result<_> {
        (0..runs).try_for_each(|_| (&a + &b).to_tensor().map(|sum| a = sum))?;
        in_use(b.device())
    };
    let (before, after) = (churn(20_000)?, churn(1_000_000)?);
    assert_eq!(a.to_vec()?, [1_020_002; 256]);
    let slack = [4096, 4 << 20, 4 << 20];
    assert!((0..3).all(|k| after[k] <= before[k] + slack[k]), "{before:?} became {after:?}");
    Ok(())
}
