//! Choosing vector instructions at run time, so that a default build is fast on any x86-64.

use matx_core::engine::{
    Access, Alone, Cursor, Fusion, HOST_RUN, HOST_RUN_ELEMENT_BYTES, Mode, Motion, Source,
};
use matx_core::{Op, Rank};

/// A run of neighbours, long enough for the loop over them to be vectorised. If `SHARES`, equal nodes
/// share their values.
pub(crate) struct Run<const SHARES: bool>;

/// A run's values. A vector that straddled two pages of the stack would take many cycles to store.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Aligned<T>([T; HOST_RUN]);

// SAFETY: the array has a slot for each lane, and the loop visits each once.
unsafe impl<const SHARES: bool> Mode for Run<SHARES> {
    const PACKET: usize = HOST_RUN;
    const ACCESS: Access = Access::Host;
    const SHARES: bool = SHARES;
    type Array<T: Copy> = Aligned<T>;
    type Team = Alone;

    #[inline(always)]
    fn each(mut f: impl FnMut(usize)) {
        let mut lane = 0;
        while lane < Self::LANES {
            f(lane);
            lane += 1;
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn close_up(from: *const [u8; 4], to: *mut [u8; 3]) {
        // SAFETY: promised by the caller, and the processor has the instructions.
        unsafe {
            match x86::has_avx2() {
                true => x86::close_up(from, to),
                false => Self::each(|k| to.add(k).copy_from_nonoverlapping(from.add(k).cast(), 1)),
            }
        }
    }
}

/// The bits of an index within a run. Narrow ones convert to floats in vector registers.
const fn index_bits<O: Op>() -> usize {
    if O::HINTS.computed || O::HINTS.has_index { (1 << 30) - 1 } else { usize::MAX }
}

/// Whether an expression may be read in runs. One with loops for its stages is not.
pub(crate) const fn has_runs<O: Op>() -> bool {
    O::HINTS.loaded_bytes + size_of::<O::Item>() <= HOST_RUN_ELEMENT_BYTES
        && matches!(O::HINTS.fusion, Fusion::None)
}

/// Has equal subtrees share their values, if there are enough values to pay for finding them.
pub(crate) fn share<O: Op, R: Rank>(source: &mut Source<O, R>) {
    if const { O::HINTS.fits_memo() } && source.shape.as_ref().iter().product::<usize>() >= 1 << 11
    {
        source.share(Motion::ANY);
    }
}

/// Whether the rows of `walk` can be read in runs, and are long enough to be worth it.
pub(crate) fn suits_runs<O: Op, R: Rank>(source: &Source<O, R>, walk: R) -> bool {
    source.has_packed_rows
        && has_runs::<O>()
        && source.shape.as_ref().iter().all(|&len| len <= index_bits::<O>())
        && walk.on(R::N.wrapping_sub(1)) >= HOST_RUN
}

/// The run that starts at `index`, of an expression that [suits runs](suits_runs).
#[inline(always)]
pub(crate) fn run_at<O: Op, R: Rank, const SHARES: bool>(index: R) -> Cursor<R, Run<SHARES>> {
    Cursor::grouped(index, R::ZERO, 0, const { index_bits::<O>() })
}

/// Calls `f`, which must be `#[inline(always)]`, compiled for the widest vectors that there are.
///
/// The compiler knows that a mutable `argument` overlaps nothing else, as it does not of a capture.
#[inline(always)]
pub(crate) fn widest<A, T>(argument: A, f: impl FnOnce(A) -> T) -> T {
    // A dev build does not vectorise, so one more copy would only slow the build.
    #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
    if x86::has_avx512() {
        // SAFETY: the processor has these instructions.
        return unsafe { x86::avx512(argument, f) };
    }
    fused(argument, f)
}

/// The same, compiled for AVX2 and FMA if there are those.
#[inline(always)]
pub(crate) fn fused<A, T>(argument: A, f: impl FnOnce(A) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx2() {
        // SAFETY: the processor has these instructions.
        return unsafe { x86::avx2(argument, f) };
    }
    #[inline(never)]
    fn baseline<A, T>(argument: A, f: impl FnOnce(A) -> T) -> T {
        f(argument)
    }
    baseline(argument, f)
}

/// The instructions that [`widest`] picks.
pub(crate) fn name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if x86::has_avx2() {
        return if x86::has_avx512() && !cfg!(debug_assertions) { "AVX-512" } else { "AVX2" };
    }
    "baseline"
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_setr_epi8, _mm_shuffle_epi8};

    use matx_core::engine::HOST_RUN;
    use matx_core::marker;

    macro_rules! level {
        ($has:ident $call:ident: $($feature:tt)*) => {
            #[inline]
            pub fn $has() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            #[cfg_attr(debug_assertions, allow(dead_code))]
            $(#[target_feature(enable = $feature)])*
            pub fn $call<A, T>(argument: A, f: impl FnOnce(A) -> T) -> T {
                f(argument)
            }
        };
    }

    /// # Safety
    /// As for `Mode::close_up` of a run.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub unsafe fn close_up(from: *const [u8; 4], to: *mut [u8; 3]) {
        // After assembly that may have written them, no bytes are uninitialised.
        // SAFETY: no kernel reaches it.
        unsafe { marker!(ordered "freeze", from.expose_provenance()) };
        let order = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
        for lane in (0..HOST_RUN).step_by(4) {
            // SAFETY: both have these four lanes. A whole vector is written only where the next step
            // overwrites its end.
            unsafe {
                let closed = _mm_shuffle_epi8(_mm_loadu_si128(from.add(lane).cast()), order);
                let bytes = if lane + 4 < HOST_RUN { 16 } else { 12 };
                to.add(lane)
                    .cast::<u8>()
                    .copy_from_nonoverlapping((&raw const closed).cast(), bytes);
            }
        }
    }

    level!(has_avx2 avx2: "avx2" "fma" "f16c" "bmi2");
    level!(has_avx512 avx512: "avx512f" "avx512bw" "avx512dq" "avx512vl" "bmi2");
}
