//! One bound for functions that are generic in their floats.

use core::fmt::Debug;
use core::ops::Neg;

use half::{bf16, f16};
use num_traits::NumAssign;
use num_traits::float::FloatCore;

use super::{Cast, Close, Magnitude, Real};
use crate::bins::{Narrow, Summand};
use crate::order::Ordered;
use crate::reducers::{Bounds, Widen};

/// `f16`, `bf16`, `f32` or `f64`. With this bound, an array has its operators, maths and reductions.
///
/// ```
/// use matx::prelude::*;
///
/// fn half_energy<T: matx::Float>(x: &Tensor<T, 1>) -> matx::Result<T> {
///     ((x * x).sum() * T::of(0.5)).item()
/// }
///
/// assert_eq!(half_energy(&Tensor::from_vec([2], vec![2.0f64, 4.0])?)?, 10.0);
/// # Ok::<(), matx::Error>(())
/// ```
pub trait Float:
    Real
    + FloatCore
    + NumAssign
    + Neg<Output = Self>
    + Bounds
    + Ordered<Middle = Self>
    + Summand
    + Narrow
    + Widen<Sum = Self, Mean = Self, Float: num_traits::Float>
    + Magnitude<Output = Self>
    + Cast<f32>
    + Cast<f64>
    + Cast<bool>
    + Cast<Self::Precise>
    + Close
    + Debug
{
    /// What a formula of several steps is worked out in: `f32`, or for `f64` itself.
    type Precise: Float + Cast<Self>;

    /// The value nearest to a literal.
    fn of(value: f64) -> Self;
}

macro_rules! floats {
    ($($float:ty: $precise:ty),*) => {$(
        impl Float for $float {
            type Precise = $precise;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value.convert()
            }
        }
    )*};
}
floats!(f16: f32, bf16: f32, f32: f32, f64: f64);
