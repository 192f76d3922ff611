//! What a C library and the panic runtime provide on the host.
//!
//! Nothing calls these in the source. The device compiler finds them by path, and puts them in the
//! place of the C function or LLVM intrinsic of the same name.

use core::sync::atomic::{AtomicU64, Ordering};

use matx_abi::{Fault, FaultClaim};
use matx_core::engine::{global, here};
use matx_core::math::fast;

macro_rules! stand_ins {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[doc = concat!("Stands in for `", stringify!($name), "`.")]
        // Without this, rustc leaves a small function out of the library until something calls it.
        #[inline(never)]
        pub extern "C" fn $name($($argument: $type),*) -> $output {
            $body
        }
    )*};
}

macro_rules! from_libm {
    ($type:ty: $($unary:ident)*; $($binary:ident)*) => {
        stand_ins! {
            $($unary(x: $type) -> $type = libm::$unary(x);)*
            $($binary(x: $type, y: $type) -> $type = libm::$binary(x, y);)*
        }
    };
}

from_libm!(f64: acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 log log10
    log1p log2 sin sinh tan tanh tgamma; atan2 fdim fmod hypot pow);
from_libm!(f32: acosf acoshf asinf asinhf atanf atanhf cbrtf coshf erfcf exp10f exp2f expm1f log10f
    log1pf log2f sinhf tanf tgammaf; atan2f fdimf fmodf hypotf);

/// Squares and multiplies in the order of the host's `powi`, so that the bits agree.
macro_rules! powi {
    ($x:ident, $n:ident) => {{
        let (mut square, mut bits, mut power) = ($x, $n.unsigned_abs(), 1.0);
        while bits != 0 {
            power *= if bits & 1 == 1 { square } else { 1.0 };
            (square, bits) = (square * square, bits >> 1);
        }
        if $n < 0 { 1.0 / power } else { power }
    }};
}

stand_ins! {
    cosf(x: f32) -> f32 = fast::cos(x);
    erff(x: f32) -> f32 = fast::erf(x);
    expf(x: f32) -> f32 = fast::exp(x);
    logf(x: f32) -> f32 = fast::ln(x);
    sinf(x: f32) -> f32 = fast::sin(x);
    tanhf(x: f32) -> f32 = fast::tanh(x);
    powf(x: f32, y: f32) -> f32 = fast::powf(x, y);
    powi(x: f64, n: i32) -> f64 = powi!(x, n);
    powif(x: f32, n: i32) -> f32 = powi!(x, n);
    ldexp(x: f64, n: i32) -> f64 = libm::ldexp(x, n);
    ldexpf(x: f32, n: i32) -> f32 = libm::ldexpf(x, n);
}

/// Stands in for `memcmp` and `bcmp`.
///
/// # Safety
/// Both pointers are readable for `len` bytes.
#[inline(never)]
pub unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
    // SAFETY: `k` is below `len`.
    let difference = |k: usize| unsafe { i32::from(*a.add(k)) - i32::from(*b.add(k)) };
    (0..len).map(difference).find(|&d| d != 0).unwrap_or(0)
}

/// Leaves word of a panic for the host, unless another thread already has. The thread then exits:
/// a trap would destroy the CUDA context.
///
/// # Safety
/// It runs on a GPU, whose home is the address of its [`FaultClaim`].
#[inline(never)]
pub unsafe extern "C" fn record_panic(key: u64, site: u64, first: u64, second: u64) {
    let claim = global(here().0).cast::<FaultClaim>();
    // SAFETY: the claim outlives every launch, and only its one winner writes the fault.
    unsafe {
        let taken = &*(&raw const (*claim).taken).cast::<AtomicU64>();
        if taken.load(Ordering::Relaxed) == 0 && taken.swap(1, Ordering::Relaxed) == 0 {
            let fault = global((*claim).fault as usize).cast::<Fault>();
            *fault = Fault { key, values: [first, second], site: site.wrapping_add(1) };
        }
    }
}
