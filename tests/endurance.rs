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

const THREADS: usize = 8;

/// Makes so many new tensors, of which one in a hundred fails, and checks some of the others.
fn churn(runs: usize, salt: u32) -> matx::Result<()> {
    let (ramp, mut sum) =
        (Tensor::from_vec([256], (0..256u32).collect())?, Tensor::<u32, 1>::zeros([256])?);
    for run in 1..=runs {
        let divisor = u32::from(run % 100 != 0);
        let next = apply!(move |sum, x| sum + (x ^ salt) / divisor, &sum, &ramp).to_tensor();
        match divisor {
            0 => assert!(
                next.and_then(|next| next.to_vec())
                    .is_err_and(|error| error.to_string().contains("by zero"))
            ),
            _ => sum = next?,
        }
        if divisor == 0 {
            // It fails in a row's team, while it holds a temporary.
            let staged = &ramp ^ (ramp.cummax(0) / divisor).max().keepdims();
            assert!(staged.to_vec().is_err_and(|error| error.to_string().contains("by zero")));
        }
    }
    let good = (runs - runs / 100) as u32;
    assert!(sum.to_vec()?.into_iter().eq((0..256).map(|x| good * (x ^ salt))));
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_allocates_nothing_and_memory_stays_flat_over_millions_that_succeed_and_fail()
-> anyhow::Result<()> {
    let (b, mut a) = (Tensor::from_vec([256], (0..256u32).collect())?, Tensor::zeros([256])?);
    let mut calls = [0; 3];
    for calls in &mut calls {
        let before = CALLS.load(Ordering::Relaxed);
        a.assign(&b + &b).run()?;
        *calls = CALLS.load(Ordering::Relaxed) - before;
    }
    assert_eq!(calls[2], 0);

    // A program that never waits keeps no more record of its runs than the GPU is behind.
    let mut most = 0;
    for _ in 0..1_000_000 {
        a = apply!(|sum, x| sum + 1000 / (x + 1), &a, &b).to_tensor()?;
        most = most.max(LIVE_BYTES.load(Ordering::Relaxed));
    }
    assert!(most < 8 << 20, "{most}");
    assert!(a.to_vec()?.into_iter().eq((0..256).map(|x| 2 * x + 1_000_000 * (1000 / (x + 1)))));

    let from_threads = |runs: usize| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS)
                .map(|k| scope.spawn(move || churn(runs / THREADS, k as u32)))
                .collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        in_use(b.device())
    };
    let (before, after) = (from_threads(40_000)?, from_threads(1_000_000)?);
    println!("{before:?} became {after:?}");
    let slack = [4096, 4 << 20, 4 << 20];
    assert!((0..3).all(|k| after[k] <= before[k] + slack[k]));
    Ok(())
}
