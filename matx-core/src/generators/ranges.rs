//! Evenly spaced numbers.

use core::fmt::Debug;

use half::{bf16, f16};

use crate::engine::Divisor;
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

/// `start + steps * step`, even if the product alone overflows.
#[inline(always)]
fn along(start: f64, steps: f64, step: f64) -> f64 {
    let way = steps * step;
    if way.is_finite() { start + way } else { 2.0 * (0.5 * start + steps * (0.5 * step)) }
}

/// The first number below `most` for which `holds` fails, as it does for all after it, or else `most`.
fn count_while(most: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) { low = middle + 1 } else { high = middle }
    }
    low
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
                let (from, to, by) = (f64::from(self), f64::from(stop), f64::from(step));
                let steps = if (to - from).is_finite() { (to - from) / by } else { to / by - from / by };
                // 0.3f32 is a little over three times 0.1f32, but was not meant to be.
                let rounding = f64::from(Self::EPSILON) * steps.abs();
                let steps = libm::ceil(steps - rounding.min(1e-3));
                let is_before = |k| if by > 0.0 { self.after(k, step) < stop } else { self.after(k, step) > stop };
                steps.is_finite().then(|| count_while(shape::saturated(steps as u128).max(1), is_before))
            }

            #[inline(always)]
            fn after(self, k: usize, step: Self) -> Self {
                if k == 0 { self } else { along(self.into(), k as f64, step.into()).convert() }
            }
        })*
    };
}
steps!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize; f16 bf16 f32 f64);

/// `start`, `start + step` and so on, while before `stop`. A float that rounds to `stop` is left out.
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

/// The `k`th of `len` points from `start` to `stop`, which are exact.
fn spaced(start: f64, stop: f64, len: usize) -> impl Fn(usize) -> f64 + Copy {
    let (last, gaps, span) = (len.max(2) - 1, (len.max(2) - 1) as f64, stop - start);
    let step = if span.is_finite() { span / gaps } else { stop / gaps - start / gaps };
    // A subnormal step would have too few digits to be multiplied.
    let (unit, step) =
        if step.abs() < f64::MIN_POSITIVE { (1.0 / gaps, span) } else { (1.0, step) };
    move |k| match k {
        0 => start,
        _ if k == last => stop,
        _ => along(start, k as f64 * unit, step),
    }
}

/// The same between integers, rounded down.
fn spaced_whole(start: u128, stop: u128, len: usize) -> impl Fn(usize) -> u128 + Copy {
    let (gaps, span, is_rising) = (len.max(2) - 1, start.abs_diff(stop), start <= stop);
    let (step, rest) = (span / gaps as u128, span % gaps as u128);
    let divisor = Divisor::new(gaps);
    move |k| {
        // Going down, the distance is rounded up.
        let over = rest.wrapping_mul(k as u128).wrapping_add(if is_rising {
            0
        } else {
            gaps.wrapping_sub(1) as u128
        });
        let carried = match isize::try_from(over) {
            Ok(over) => divisor.div_rem(over as usize).0 as u128,
            Err(_) => over.checked_div(gaps as u128).unwrap_or(0),
        };
        let way = step.wrapping_mul(k as u128).wrapping_add(carried);
        if is_rising { start.wrapping_add(way) } else { start.wrapping_sub(way) }
    }
}

/// `len` evenly spaced numbers, the first `start` and the last `stop`. Integers are exact, and
/// rounded down.
pub fn linspace<T: Cast<f64>>(
    start: T,
    stop: T,
    len: usize,
) -> Expr<impl Op<Item = T, Rank = [usize; 1]>>
where
    f64: Cast<T>,
{
    let point = spaced(start.convert(), stop.convert(), len);
    let whole = spaced_whole(start.ordinal().unwrap_or(0), stop.ordinal().unwrap_or(0), len);
    gather("linspace", (), [len], move |(), [k]| {
        T::from_ordinal(whole(k)).unwrap_or_else(|| point(k).convert())
    })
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
