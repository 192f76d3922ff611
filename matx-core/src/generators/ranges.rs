//! Evenly spaced numbers.

use core::fmt::Debug;

use half::{bf16, f16};

use crate::error::Result;
use crate::math::Cast;
use crate::nodes::gather;
use crate::{Element, Expr, Op, ensure, shape};

/// A number that [`arange`] can count in. Integers count exactly, and floats in `f64`.
pub trait Steps: Element + Debug {
    /// How many steps from `self` fall before `stop`, or `None` if that has no answer.
    fn steps_to(self, stop: Self, step: Self) -> Option<usize>;

    /// The value after `k` steps.
    #[must_use]
    fn after(self, k: usize, step: Self) -> Self;
}

macro_rules! steps {
    ($($int:ty)*; $($float:ty)*) => {
        $(impl Steps for $int {
            fn steps_to(self, stop: Self, step: Self) -> Option<usize> {
                let span = if (stop > self) == (step > 0) { stop.abs_diff(self) } else { 0 };
                (step != 0).then(|| shape::saturated(span.div_ceil(step.abs_diff(0)) as u128))
            }

            #[inline(always)]
            fn after(self, k: usize, step: Self) -> Self {
                self.wrapping_add(step.wrapping_mul(k as Self))
            }
        })*
        $(impl Steps for $float {
            fn steps_to(self, stop: Self, step: Self) -> Option<usize> {
                let steps = (f64::from(stop) - f64::from(self)) / f64::from(step);
                // 0.3f32 is a little over three times 0.1f32, but was not meant to be.
                let rounding = f64::from(Self::EPSILON) * steps.abs();
                let steps = libm::ceil(steps - rounding.min(1e-3));
                steps.is_finite().then(|| shape::saturated(steps as u128))
            }

            #[inline(always)]
            fn after(self, k: usize, step: Self) -> Self {
                (f64::from(self) + k as f64 * f64::from(step)).convert()
            }
        })*
    };
}
steps!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize; f16 bf16 f32 f64);

/// `start`, `start + step` and so on, while before `stop`.
///
/// ```
/// use matx::prelude::*;
///
/// assert_eq!(matx::arange(5, 0, -2)?.to_vec()?, [5, 3, 1]);
/// assert_eq!(matx::linspace(0.0, 1.0, 3).to_vec()?, [0.0, 0.5, 1.0]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If `step` is 0, or the count is not finite or too large.
pub fn arange<T: Steps>(
    start: T,
    stop: T,
    step: T,
) -> Result<Expr<impl Op<Item = T, Rank = [usize; 1]>>> {
    let len = start.steps_to(stop, step);
    ensure!(len.is_some(), "cannot count from {start:?} to {stop:?} in steps of {step:?}");
    let len = shape::count([len.unwrap_or(0)])?;
    Ok(gather("arange", (), [len], move |(), [k]| start.after(k, step)))
}

/// The `k`th of `len` points from `start` to exactly `stop`.
fn spaced(start: f64, stop: f64, len: usize) -> impl Fn(usize) -> f64 + Copy {
    let (last, gaps) = (len.max(2) - 1, (len.max(2) - 1) as f64);
    let step =
        if (stop - start).is_finite() { (stop - start) / gaps } else { stop / gaps - start / gaps };
    move |k| if k == last { stop } else { start + k as f64 * step }
}

/// `len` evenly spaced numbers, the first `start` and the last `stop`.
pub fn linspace<T: Cast<f64>>(
    start: T,
    stop: T,
    len: usize,
) -> Expr<impl Op<Item = T, Rank = [usize; 1]>>
where
    f64: Cast<T>,
{
    let point = spaced(start.convert(), stop.convert(), len);
    gather("linspace", (), [len], move |(), [k]| point(k).convert())
}

/// Ten to the power of each number of a [`linspace`].
pub fn logspace<T: Cast<f64>>(
    start: T,
    stop: T,
    len: usize,
) -> Expr<impl Op<Item = T, Rank = [usize; 1]>>
where
    f64: Cast<T>,
{
    let point = spaced(start.convert(), stop.convert(), len);
    gather("logspace", (), [len], move |(), [k]| libm::exp10(point(k)).convert())
}
