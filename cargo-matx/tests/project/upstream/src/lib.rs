//! A dependency that has kernels of its own.

use matx::prelude::*;

const FACTOR: u32 = 770_001;

/// Runs `f` over a ramp on the default device, and checks the result. Returns whether the kernel
/// exists and holds `constant`.
pub fn check(constant: u32, f: impl Fn(u32) -> u32 + Copy + Send + Sync) -> bool {
    let ramp = Tensor::from_vec([5, 1001], (0..5005).collect()).unwrap();
    let mut out = Tensor::zeros([5, 1001]).unwrap();
    out.assign(apply(f, &ramp)).run().unwrap();
    assert!(out.to_vec().unwrap().into_iter().eq((0..5005).map(f)));
    out.assign(apply(f, &ramp)).ptx().is_ok_and(|ptx| {
        // These differ only in a name, so an optimiser that merged them would lose one.
        assert!(ptx.contains("%tid.x") && ptx.contains("%ctaid.x"));
        assert!(!ptx.contains(".local"), "local memory in\n{ptx}");
        ptx.contains(&constant.to_string())
    })
}

#[inline(never)]
pub fn scale(x: u32) -> u32 {
    x.wrapping_mul(FACTOR)
}

#[inline(never)]
pub fn has_own_kernel() -> bool {
    check(FACTOR, |x| scale(x) ^ 1)
}

/// In an optimised build, each crate that calls this gets its own copy of `libm`'s `hypot`.
#[inline(always)]
pub fn inline_length(x: f64) -> f64 {
    let hypot = matx::math::Real::hypot;
    hypot(hypot(hypot(x, 1.0), 2.0), 3.0)
}

#[inline(never)]
pub fn length(x: f64) -> f64 {
    inline_length(x)
}
