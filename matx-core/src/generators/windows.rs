//! Symmetric window functions, as NumPy defines them.

use core::f64::consts::PI;

use num_traits::Num;

use super::tabled;
use crate::math::{Cast, Real};
use crate::mixing::Reals;
use crate::nodes::Apply;
use crate::{Expr, Op};

/// Each row is a window as a function of `x`, which runs from 1 at either end to 0 at the centre.
macro_rules! windows {
    ($($(#[$doc:meta])* $name:ident = |$x:ident, $c:ident| $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Real + Num>(len: usize) -> Expr<Apply<Reals, impl Op<Item = T, Rank = [usize; 1]>>>
        where
            f64: Cast<T>,
        {
            let last = len.saturating_sub(1);
            let scale = 1.0 / last.max(1) as f64;
            tabled((stringify!($name), len), [0; 2], move |k| {
                let $c = |constant: f64| -> T { constant.convert() };
                let $x = $c(k.abs_diff(last.wrapping_sub(k)) as f64 * scale);
                $value
            })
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
