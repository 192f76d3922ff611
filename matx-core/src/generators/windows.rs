//! Symmetric window functions, as NumPy defines them.

use core::f64::consts::PI;
use core::marker::PhantomData;

use num_traits::Num;

use crate::engine::{Check, Sizing};
use crate::error::Result;
use crate::math::{Cast, Real};
use crate::{Expr, Op, shape};

/// The node of a window function. It has a name, so that rustc can tell that the items of the window
/// in `z * hann(n)` are not complex.
#[derive(Clone, Copy)]
pub struct Window<T, F> {
    name: &'static str,
    len: usize,
    scale: f64,
    value: F,
    item: PhantomData<fn() -> T>,
}

impl<T: Real, F: Fn(f64) -> T + Copy + Send + Sync> Op for Window<T, F> {
    type Item = T;
    type Rank = [usize; 1];

    #[inline(always)]
    fn size(&self) -> [usize; 1] {
        [self.len]
    }

    #[inline(always)]
    fn eval(&self, [k]: [usize; 1]) -> T {
        (self.value)(k.abs_diff(self.len.wrapping_sub(1).wrapping_sub(k)) as f64 * self.scale)
    }

    fn checked_size(&self, sizing: &mut Sizing) -> Result<[usize; 1]> {
        shape::count([self.len]).map(|_| sizing.note([self.len]))
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some(self.name)
    }
}

/// Each row is a window as a function of `x`, which runs from 1 at either end to 0 at the centre.
macro_rules! windows {
    ($($(#[$doc:meta])* $name:ident = |$x:ident, $c:ident| $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Real + Num>(len: usize) -> Expr<Window<T, impl Fn(f64) -> T + Copy + Send + Sync>>
        where
            f64: Cast<T>,
        {
            let value = |x: f64| {
                let $c = |constant: f64| -> T { constant.convert() };
                let $x = $c(x);
                $value
            };
            let scale = 1.0 / len.saturating_sub(1).max(1) as f64;
            Expr(Window { name: stringify!($name), len, scale, value, item: PhantomData })
        }
    )*};
}

windows! {
    /// The Hann window.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// assert_eq!(matx::hann::<f32>(3).to_vec()?, [0.0, 1.0, 0.0]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    hann = |x, c| c(0.5) + c(0.5) * (c(PI) * x).cos();
    /// The Hamming window.
    hamming = |x, c| c(0.54) + c(0.46) * (c(PI) * x).cos();
    /// The Blackman window.
    blackman = |x, c| c(0.42) + c(0.5) * (c(PI) * x).cos() + c(0.08) * (c(2.0 * PI) * x).cos();
    /// The Bartlett window, a triangle.
    bartlett = |x, c| c(1.0) - x;
}
