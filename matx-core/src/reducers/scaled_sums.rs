//! Sums of squares and of exponentials, scaled so that they overflow only if their results do.

use num_complex::Complex;
use num_traits::float::FloatCore;
use num_traits::{One, Zero};

use super::Reducer;
use crate::math::{Analytic, Cast, Float, Magnitude, maximum};

/// Finds `ln(sum(exp(x)))`. A partial result is the greatest item, and the sum relative to it.
#[derive(Clone, Copy)]
pub struct LogSumExp;

impl<T: Float> Reducer<T> for LogSumExp {
    type Partial = [T::Precise; 2];
    type Output = T;
    const NAME: &'static str = "logsumexp";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        [FloatCore::neg_infinity(), Zero::zero()]
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> Self::Partial {
        [item.convert(), One::one()]
    }

    #[inline(always)]
    fn combine(&self, [a, s]: Self::Partial, [b, t]: Self::Partial) -> Self::Partial {
        // Equal infinities have no difference.
        let ratio = Analytic::exp(if a == b { Zero::zero() } else { -(a - b).magnitude() });
        let (kept, scaled) = if a >= b { (s, t) } else { (t, s) };
        [maximum(a, b), kept + scaled * ratio]
    }

    #[inline(always)]
    fn finish(&self, [greatest, sum]: Self::Partial, _: usize) -> T {
        Cast::<T>::convert(greatest + Analytic::ln(sum))
    }
}

/// Finds the Euclidean norm by Blue's method: small, middling and large items each have a sum of squares.
#[derive(Clone, Copy)]
pub struct Norm;

/// The least magnitude whose square is normal, and what scales the large ones down and, as a divisor, the
/// small ones up. All are powers of two.
#[inline(always)]
fn limits<T: Float>() -> (T, T) {
    let least = Analytic::sqrt(T::min_positive_value());
    (least, least * T::epsilon())
}

impl<T: Float> Reducer<T> for Norm {
    type Partial = [T::Precise; 3];
    type Output = T;
    const NAME: &'static str = "norm";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        [Zero::zero(); 3]
    }

    #[inline(always)]
    fn lift(&self, item: T, _: usize) -> Self::Partial {
        let (x, (least, down)) =
            (Cast::<T::Precise>::convert(item).magnitude(), limits::<T::Precise>());
        let (is_small, is_large, zero) =
            (x < least, x > T::Precise::epsilon() / least, Zero::zero());
        let x = x * if is_small {
            down.recip()
        } else if is_large {
            down
        } else {
            One::one()
        };
        let only = |is_chosen: bool| if is_chosen { x * x } else { zero };
        [only(is_small), only(!is_small & !is_large), only(is_large)]
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
    }

    #[inline(always)]
    fn finish(&self, [small, middling, large]: Self::Partial, _: usize) -> T {
        let (down, up) = (limits::<T::Precise>().1, limits::<T::Precise>().1.recip());
        let (squares, scale) = match () {
            () if large > Zero::zero() => (large + middling * down * down, up),
            () if middling == Zero::zero() => (small, down),
            () => (middling + small * down * down, One::one()),
        };
        Cast::<T>::convert(Analytic::sqrt(squares) * scale)
    }
}

impl<T: Float> Reducer<Complex<T>> for Norm {
    type Partial = [T::Precise; 3];
    type Output = T;
    const NAME: &'static str = "norm";

    #[inline(always)]
    fn identity(&self) -> Self::Partial {
        Reducer::<T>::identity(self)
    }

    #[inline(always)]
    fn lift(&self, z: Complex<T>, _: usize) -> Self::Partial {
        self.append((self.lift(z.re, 0), 1), z.im, 0)
    }

    #[inline(always)]
    fn combine(&self, a: Self::Partial, b: Self::Partial) -> Self::Partial {
        Reducer::<T>::combine(self, a, b)
    }

    #[inline(always)]
    fn finish(&self, all: Self::Partial, count: usize) -> T {
        Reducer::<T>::finish(self, all, count)
    }
}
