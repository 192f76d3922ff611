//! Random numbers that are a function of a seed and a position, and so the same on every device.

use crate::math::Analytic;
use crate::mixing::{Reals, reals};
use crate::nodes::{Apply, gather};
use crate::{Element, Expr, Op, Rank, shape};

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
#[inline(always)]
fn philox(mut state: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = state;
        let (p, q) = (0xd251_1f53 * u64::from(a), 0xcd9e_8d57 * u64::from(c));
        state = [(q >> 32) as u32 ^ b ^ key[0], q as u32, (p >> 32) as u32 ^ d ^ key[1], p as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    state
}

/// Two words for a position. Each distribution has its own `stream`, so that they are independent.
#[inline(always)]
fn words(seed: u64, stream: u32, position: usize) -> [u64; 2] {
    let counter = [position as u32, (position as u64 >> 32) as u32, stream, 0];
    let [a, b, c, d] = philox(counter, [seed as u32, (seed >> 32) as u32]).map(u64::from);
    [a << 32 | b, c << 32 | d]
}

/// A float that random bits can be turned into: `f32` or `f64`.
pub trait Random: Element + crate::math::Real {
    /// Uniform on `[0, 1)`.
    fn uniform(bits: u64) -> Self;

    /// Standard normal, by Box and Muller's method.
    fn normal(bits: [u64; 2]) -> Self;
}

macro_rules! floats {
    ($($float:ident $int:ident,)*) => {$(
        impl Random for $float {
            #[inline(always)]
            fn uniform(bits: u64) -> Self {
                (bits >> (64 - Self::MANTISSA_DIGITS)) as $int as Self * (Self::EPSILON / 2.0)
            }

            #[inline(always)]
            fn normal([radius, angle]: [u64; 2]) -> Self {
                // All the bits go into the radius, so that the tails are not cut short.
                let above_zero = (radius | 1) as Self / u64::MAX as Self;
                let angle = core::$float::consts::TAU * Self::uniform(angle);
                Analytic::sqrt(-2.0 * Analytic::ln(above_zero)) * Analytic::cos(angle)
            }
        }
    )*};
}
floats!(f32 u32, f64 u64,);

/// Numbers uniform on `[0, 1)`. Each depends only on the seed and its row-major position.
///
/// ```
/// use matx::prelude::*;
///
/// let dice = (matx::uniform([1000], 7) * 6.0f32).cast::<u8>() + 1;
/// assert!(dice.to_vec()?.iter().all(|face| (1..=6).contains(face)));
/// # Ok::<(), matx::Error>(())
/// ```
///
/// They are not for cryptography.
pub fn uniform<T: Random, R: Rank>(
    shape: R,
    seed: u64,
) -> Expr<Apply<Reals, impl Op<Item = T, Rank = R>>> {
    reals(gather(
        "uniform",
        (),
        shape,
        #[inline(always)]
        move |(), index| T::uniform(words(seed, 0, shape::ravel(index, shape))[0]),
    ))
}

/// Normal numbers with mean 0 and variance 1. See [`uniform`].
pub fn normal<T: Random, R: Rank>(
    shape: R,
    seed: u64,
) -> Expr<Apply<Reals, impl Op<Item = T, Rank = R>>> {
    reals(gather(
        "normal",
        (),
        shape,
        #[inline(always)]
        move |(), index| T::normal(words(seed, 1, shape::ravel(index, shape))),
    ))
}

#[cfg(test)]
mod tests {
    /// The known answers that the generator's authors publish.
    #[test]
    fn philox_is_the_published_function() {
        let zeros = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
        assert_eq!(super::philox([0; 4], [0; 2]), zeros);
        let ones = [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd];
        assert_eq!(super::philox([!0; 4], [!0; 2]), ones);
    }
}
