//! Scalar maths that gives the same bits on the CPU and the GPU.

mod binary;
mod cast;
mod close;
pub(crate) mod complex;
pub mod fast;
mod float;
mod halves;
mod magnitude;
mod real;

pub(crate) use binary::Binary;
pub use cast::Cast;
pub use close::{Close, Tolerance};
pub use complex::divide;
pub use float::Float;
pub use magnitude::Magnitude;
pub use real::{Analytic, Real};

/// Whether a value is not equal to itself.
#[inline(always)]
pub fn is_nan<T: PartialEq>(x: &T) -> bool {
    x.ne(x)
}

/// The smaller value, or NaN if either is, as in NumPy. Of equal values it is the first.
#[inline(always)]
pub fn minimum<T: PartialOrd>(a: T, b: T) -> T {
    if (a <= b) | is_nan(&a) { a } else { b }
}

/// The larger value, or NaN if either is, as in NumPy. Of equal values it is the first.
#[inline(always)]
pub fn maximum<T: PartialOrd>(a: T, b: T) -> T {
    if (a >= b) | is_nan(&a) { a } else { b }
}

/// `a * b + c`, rounded once.
#[inline(always)]
#[doc(hidden)]
pub fn fma(a: f32, b: f32, c: f32) -> f32 {
    num_traits::Float::mul_add(a, b, c)
}
