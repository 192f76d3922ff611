//! What a C library and the panic runtime provide on the host.
//!
//! Nothing calls these in the source. The device compiler finds them by path, and puts them in the
//! place of the C function or LLVM intrinsic of the same name.

use core::sync::atomic::{AtomicU32, Ordering, fence};

use matx_abi::{Claims, Fault, Slot, Slots};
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

/// Rounds the top 64 bits, with any below them folded into the last, and scales exactly.
macro_rules! from_u128 {
    ($n:ident, $float:ty) => {{
        let shift = 64u32.saturating_sub($n.leading_zeros());
        let top = ($n >> shift) as u64 | u64::from($n.trailing_zeros() < shift);
        top as $float * (1u64 << (shift / 2)) as $float * (1u64 << shift.div_ceil(2)) as $float
    }};
}

const TWO_POW_64: f64 = 18_446_744_073_709_551_616.0;

stand_ins! {
    u128_to_f32(n: u128) -> f32 = from_u128!(n, f32);
    u128_to_f64(n: u128) -> f64 = from_u128!(n, f64);
    i128_to_f32(n: i128) -> f32 = u128_to_f32(n.unsigned_abs()) * if n < 0 { -1.0 } else { 1.0 };
    i128_to_f64(n: i128) -> f64 = u128_to_f64(n.unsigned_abs()) * if n < 0 { -1.0 } else { 1.0 };
    f32_to_u128(x: f32) -> u128 = f64_to_u128(x.into());
    f32_to_i128(x: f32) -> i128 = f64_to_i128(x.into());
    f64_to_u128(x: f64) -> u128 = {
        // Both halves are exact, and both saturate if the whole does.
        let high = (x / TWO_POW_64) as u64;
        let low = if high == u64::MAX { high } else { (x - high as f64 * TWO_POW_64) as u64 };
        u128::from(high) << 64 | u128::from(low)
    };
    f64_to_i128(x: f64) -> i128 = match f64_to_u128(x.abs()) {
        magnitude if x < 0.0 => 0i128.saturating_sub_unsigned(magnitude),
        magnitude => 0i128.saturating_add_unsigned(magnitude),
    };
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

/// Leaves word of a panic for the host, unless another thread of the launch already has. The thread
/// then exits: a trap would destroy the CUDA context.
///
/// # Safety
/// It runs on a GPU, whose home is the address of its [`Claims`], and `ticket` is the launch's.
#[inline(never)]
pub unsafe extern "C" fn record_panic(
    ticket: u64,
    key: u64,
    site: u64,
    first: u64,
    second: u64,
    caller: u64,
) {
    let claims = global(here().0).cast::<Claims>();
    // SAFETY: the claims and the slots outlive every launch, and only a claim's one winner writes
    // its slot, and the bytes that the launch was to fill.
    unsafe {
        let number = matx_abi::slot_of(ticket as u32, (*claims).first);
        let taken = &*(&raw const (*claims).taken).cast::<AtomicU32>().wrapping_add(number);
        if taken.load(Ordering::Relaxed) == 0 && taken.swap(1, Ordering::Relaxed) == 0 {
            let slots = global((*claims).slots as usize).cast::<Slots>();
            let slot = (&raw mut (*slots).each).cast::<Slot>().wrapping_add(number);
            (*slot).fault = Fault { key, values: [first, second], caller, site: 0 };
            // The host may be looking at a fixed slot now.
            fence(Ordering::SeqCst);
            (&raw mut (*slot).fault.site).write_volatile(site.wrapping_add(1));
            (*slots).any = 1;
            let fills = (&raw const (*slot).fills).cast::<u64>();
            wipe([fills.read_volatile(), fills.wrapping_add(1).read_volatile()]);
        }
    }
}

/// Zeroes what threads that exit leave unwritten, so that nothing goes on to read a dropped tensor's
/// bytes. One thread does it all, which costs a run that succeeds nothing.
///
/// # Safety
/// Any bytes may be written from the first address up to the second.
#[inline(always)]
unsafe fn wipe([start, end]: [u64; 2]) {
    let (mut at, end) = (start as usize, end as usize);
    while at < end {
        let is_stretch = at % 16 == 0 && end.wrapping_sub(at) >= 256;
        // SAFETY: promised by the caller, and the words are aligned.
        unsafe {
            // A turn of the loop takes a lone thread far longer than a store. These are volatile, or
            // they would be merged into a `memset`, which a GPU does byte by byte.
            macro_rules! words {
                ($($k:literal)*) => {{ $(global(at).cast::<u128>().wrapping_add($k).write_volatile(0);)* }};
            }
            if is_stretch { words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) } else { *global(at) = 0 }
        }
        at = at.wrapping_add(if is_stretch { 256 } else { 1 });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wipe_zeroes_just_its_bytes() {
        for (start, len) in (0..20).flat_map(|start| (0..560).map(move |len| (start, len))) {
            let mut bytes = [1u8; 600];
            let first = bytes.as_mut_ptr().expose_provenance() + start;
            // SAFETY: the array has those bytes.
            unsafe { wipe([first, first + len].map(|address| address as u64)) };
            let is_left = |k| u8::from(!(start..start + len).contains(&k));
            assert_eq!(bytes, core::array::from_fn(is_left), "{len} from {start}");
        }
    }

    #[test]
    fn wide_conversions_agree_with_as() {
        let patterns = [1, 3, 0x100_0001, 0x100_0003, (1 << 53) + 1, (1 << 53) + 3, u128::MAX];
        let shifted = (0..128).flat_map(|shift| patterns.map(|bits| bits << shift));
        for n in shifted.flat_map(|n| [n, n.wrapping_add(1), n - 1, !n]) {
            assert_eq!((u128_to_f32(n), u128_to_f64(n)), (n as f32, n as f64));
            let n = n as i128;
            assert_eq!((i128_to_f32(n), i128_to_f64(n)), (n as f32, n as f64));
            for x in [0.3, 1.0, -1.0, 2.0, f64::INFINITY, f64::NAN].map(|scale| scale * n as f64) {
                assert_eq!((f64_to_u128(x), f64_to_i128(x)), (x as u128, x as i128), "{x}");
            }
        }
    }
}
