//! What filters need of a channel, and applying a window to each channel alone.

use half::f16;
use num_traits::{PrimInt, WrappingAdd};

use super::{Border, Channel, Pixel};
use crate::error::Result;
use crate::windows::{Stencil, Windowed, Windows};
use crate::{Op, ensure};

/// A channel whose order is that of unsigned integers. Those compare in one instruction, and have no NaN.
pub trait Ordered: Copy {
    type Key: Truncated + WrappingAdd + Send + Sync;

    /// Its place in the order, with -0 below 0, and NaN at one end.
    fn key(self, is_nan_greatest: bool) -> Self::Key;

    fn from_key(key: Self::Key) -> Self;
}

macro_rules! ordered {
    ($($int:ty)*; $($float:ty: $bits:ty, $signed:ty;)*) => {
        $(impl Ordered for $int {
            type Key = $int;

            #[inline(always)]
            fn key(self, _: bool) -> $int {
                self
            }

            #[inline(always)]
            fn from_key(key: $int) -> $int {
                key
            }
        })*
        $(impl Ordered for $float {
            type Key = $bits;

            #[inline(always)]
            fn key(self, is_nan_greatest: bool) -> $bits {
                let (bits, sign) = (self.to_bits(), !(<$bits>::MAX >> 1));
                let key = bits ^ (sign | (bits as $signed >> (<$bits>::BITS - 1)) as $bits);
                let end = if is_nan_greatest { <$bits>::MAX } else { 0 };
                if bits & !sign > <$float>::INFINITY.to_bits() { end } else { key }
            }

            #[inline(always)]
            fn from_key(key: $bits) -> $float {
                let sign = !(<$bits>::MAX >> 1);
                <$float>::from_bits(key ^ (sign | (!key as $signed >> (<$bits>::BITS - 1)) as $bits))
            }
        })*
    };
}
ordered!(u8 u16; f16: u16, i16; f32: u32, i32;);

/// A key as an `R`: itself on the CPU, and a `u32` on a GPU, which would have to trim each narrow result, and which
/// compares three whole words at once.
#[inline(always)]
pub fn held<K: Into<u32>, R: Truncated>(key: K) -> R {
    // High bits keep the optimiser from narrowing it again, and these cost nothing to set.
    R::truncated(key.into() | if size_of::<K>() < size_of::<R>() { u8::BIAS.to_bits() } else { 0 })
}

/// The key that is [`held`].
#[inline(always)]
pub fn released<K: Truncated, R: Truncated>(held: R) -> K {
    K::truncated(held.into())
}

/// An unsigned integer of up to 32 bits.
pub trait Truncated: PrimInt + Into<u32> {
    /// The low bits.
    fn truncated(word: u32) -> Self;
}

macro_rules! truncated {
    ($($int:ty)*) => {$(
        impl Truncated for $int {
            #[inline(always)]
            fn truncated(word: u32) -> $int {
                word as $int
            }
        }
    )*};
}
truncated!(u8 u16 u32);

/// A channel whose sum over any window is exact, if it is an integer.
pub trait Summed: Copy {
    type Sum: Copy;
    const NOTHING: Self::Sum;

    fn term(self) -> Self::Sum;

    fn plus(a: Self::Sum, b: Self::Sum) -> Self::Sum;

    /// The nearest value to a sum over a count, given also as its inverse.
    fn mean(sum: Self::Sum, count: [f32; 2]) -> Self;
}

macro_rules! summed {
    ($($type:ty: $sum:ty, $term:expr, $plus:expr, |$total:ident, $count:ident| $mean:expr;)*) => {$(
        impl Summed for $type {
            type Sum = $sum;
            const NOTHING: $sum = 0 as $sum;

            #[inline(always)]
            fn term(self) -> $sum {
                $term(self)
            }

            #[inline(always)]
            fn plus(a: $sum, b: $sum) -> $sum {
                $plus(a, b)
            }

            #[inline(always)]
            fn mean($total: $sum, $count: [f32; 2]) -> Self {
                Channel::from_f32($mean)
            }
        }
    )*};
}

summed! {
    u8: i32, i32::from, i32::wrapping_add, |sum, count| sum as f32 * count[1];
    u16: i64, i64::from, i64::wrapping_add, |sum, count| sum as f32 * count[1];
    f16: f32, Channel::to_f32, core::ops::Add::add, |sum, count| sum * count[1];
    f32: f32, Channel::to_f32, core::ops::Add::add, |sum, count| sum / count[0];
}

/// Fails to compile unless the bytes of a `P` are its channels and nothing else.
pub const fn assert_just_channels<P: Pixel>() {
    assert!(
        P::PLAIN
            && matches!(P::CHANNELS, 1..=4)
            && size_of::<P>() == P::CHANNELS * size_of::<P::Channel>(),
        "a filter's pixels are one to four channels with no padding: give a struct `#[repr(C)]`"
    );
}

/// The channel that is so many into a pixel's bytes.
#[inline(always)]
pub fn stored<P: Pixel>(pixel: P, k: usize) -> P::Channel {
    const { assert_just_channels::<P>() };
    // SAFETY: the pixel is that many channels.
    unsafe { (&raw const pixel).cast::<P::Channel>().add(k % P::CHANNELS).read_unaligned() }
}

/// A window over each channel of an image, for pixels of type `Q`.
///
/// # Safety
/// Each window takes a channel of the image, and gives one of `Q`.
pub(super) unsafe fn channelwise<P: Pixel, Q: Pixel, O: Op<Item = P>, W: Windows>(
    image: O,
    border: Border<P>,
    windows: W,
) -> Result<Stencil<O, Q, W>> {
    const { assert!(P::CHANNELS == Q::CHANNELS) };
    let (from, to) =
        (P::from_channels(|k| (k as u8).into()), Q::from_channels(|k| (k as u8).into()));
    ensure!(
        (0..P::CHANNELS).all(|k| stored(from, k).to_f32() == stored(to, k).to_f32()),
        "`{}` needs a pixel and its `Float` to keep their channels in the same order",
        W::NAME
    );
    // SAFETY: both are just their channels, and the caller promises the rest.
    unsafe { Windowed::over(image, border, windows) }
}

/// Checks that a window has a middle.
pub(super) fn check_odd(name: &str, size: usize) -> Result<()> {
    ensure!(size % 2 == 1, "`{name}` needs an odd size, not {size}");
    Ok(())
}

/// Checks a standard deviation.
pub(super) fn check_sigma(name: &str, sigma: f64) -> Result<()> {
    ensure!(sigma >= 0.0, "`{name}` needs a sigma of 0 or more, not {sigma}");
    Ok(())
}
