//! Scalar maths that gives the same bits on the CPU and the GPU.

pub mod fast;

/// `a * b + c`, rounded once.
#[inline(always)]
pub(crate) fn fma(a: f32, b: f32, c: f32) -> f32 {
    num_traits::Float::mul_add(a, b, c)
}
