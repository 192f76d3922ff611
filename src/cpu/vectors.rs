//! Choosing vector instructions at run time, so that a default build is fast on any x86-64.

use matx_core::engine::{Access, Mode};

/// A run of neighbours, long enough for the loop over them to be vectorised.
pub(crate) struct Run;

// SAFETY: the array has a slot for each lane, and the loop visits each once.
unsafe impl Mode for Run {
    const PACKET: usize = 32;
    const ACCESS: Access = Access::Host;
    type Array<T: Copy> = [T; 32];

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        let mut lane = 0;
        while lane < Self::LANES {
            f(lane);
            lane += 1;
        }
    }
}

/// Whether runs of elements of this size are worth it, and fit comfortably on the stack.
pub(crate) const fn suits_runs(bytes: usize) -> bool {
    bytes <= 256
}

/// Calls `f`, which must be `#[inline(always)]`, compiled for the widest vectors that there are.
#[inline(always)]
pub(crate) fn widest<T>(f: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx512() {
        // SAFETY: the processor has these instructions.
        return unsafe { x86::avx512(f) };
    }
    fused(f)
}

/// Calls `f`, which must be `#[inline(always)]`, compiled for AVX2 and FMA if there are those.
#[inline(always)]
pub(crate) fn fused<T>(f: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx2() {
        // SAFETY: the processor has these instructions.
        return unsafe { x86::avx2(f) };
    }
    #[inline(never)]
    fn baseline<T>(f: impl FnOnce() -> T) -> T {
        f()
    }
    baseline(f)
}

/// The instructions that [`widest`] picks.
pub(crate) fn name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx2() {
        return if x86::has_avx512() { "AVX-512" } else { "AVX2" };
    }
    "baseline"
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    macro_rules! level {
        ($has:ident $call:ident: $($feature:tt)*) => {
            pub fn $has() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            pub fn $call<T>(f: impl FnOnce() -> T) -> T {
                f()
            }
        };
    }

    level!(has_avx2 avx2: "avx2" "fma" "f16c" "bmi2");
    level!(has_avx512 avx512: "avx512f" "avx512bw" "avx512dq" "avx512vl" "bmi2");
}
