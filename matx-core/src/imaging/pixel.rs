//! What can be sampled.

use half::f16;

use super::channels::{Ordered, Summed};
use crate::Element;
use crate::sealed::Sealed;

/// One channel of a pixel: `u8`, `u16`, `f16` or `f32`. A texture's format follows from it, so it is sealed.
pub trait Channel: Element + From<u8> + Ordered + Summed + Sealed {
    /// The greatest value of an integer channel, and `None` for a float.
    const MAX: Option<f32>;

    /// What [`biased`](Channel::biased) adds.
    #[doc(hidden)]
    const BIAS: f32 = if Self::MAX.is_some() { WHOLE } else { 0.0 };

    /// The value plus [`BIAS`](Channel::BIAS), exactly. A difference of two needs no correction.
    #[doc(hidden)]
    fn biased(self) -> f32;

    /// The same value, not scaled.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self.biased() - Self::BIAS
    }

    /// The nearest value, with ties to even. Integers saturate, and NaN gives 0.
    fn from_f32(value: f32) -> Self;
}

/// From here to twice this, the low bits of a float count whole numbers. That converts small
/// integers by one addition, where a GPU's conversions are slow and a CPU's do not vectorise.
const WHOLE: f32 = 8_388_608.0;

macro_rules! channels {
    ($($type:ty: $max:expr, |$x:ident| $to:expr, $from:expr;)*) => {$(
        impl Sealed for $type {}

        impl Channel for $type {
            const MAX: Option<f32> = $max;

            #[inline(always)]
            fn biased(self) -> f32 {
                let $x = self;
                $to
            }

            #[inline(always)]
            fn from_f32($x: f32) -> Self {
                $from
            }
        }

        impl Pixel for $type {
            type Channel = Self;
            type Float = f32;
            const CHANNELS: usize = 1;

            #[inline(always)]
            fn channel(self, _: usize) -> Self {
                self
            }

            #[inline(always)]
            fn from_channels(f: impl Fn(usize) -> Self) -> Self {
                f(0)
            }
        }
    )*};
}

#[inline(always)]
fn from_whole(n: u32) -> f32 {
    f32::from_bits(WHOLE.to_bits() | n)
}

#[inline(always)]
#[allow(clippy::manual_clamp, reason = "`clamp` would keep NaN")]
fn to_whole(x: f32, max: f32) -> u32 {
    (x.max(0.0).min(max) + WHOLE).to_bits()
}

channels! {
    u8: Some(255.0), |x| from_whole(x.into()), to_whole(x, 255.0) as u8;
    u16: Some(65535.0), |x| from_whole(x.into()), to_whole(x, 65535.0) as u16;
    f16: None, |x| x.into(), f16::from_f32(x);
    f32: None, |x| x, x;
}

/// A [`Channel`], or an array of one to four. A struct of channels can implement it too.
pub trait Pixel: Element {
    /// The type of each channel.
    type Channel: Channel;
    /// As many `f32`.
    type Float: Pixel<Channel = f32>;
    /// The number of channels.
    const CHANNELS: usize;

    /// One channel.
    fn channel(self, k: usize) -> Self::Channel;

    /// Makes a pixel from each of its channels.
    fn from_channels(f: impl Fn(usize) -> Self::Channel) -> Self;

    /// The same values, not scaled.
    #[inline(always)]
    fn to_float(self) -> Self::Float {
        Pixel::from_channels(
            #[inline(always)]
            |k| self.channel(k).to_f32(),
        )
    }

    /// The nearest pixel. See [`Channel::from_f32`].
    #[inline(always)]
    fn from_float(value: Self::Float) -> Self {
        Self::from_channels(
            #[inline(always)]
            |k| Channel::from_f32(value.channel(k)),
        )
    }
}

macro_rules! arrays {
    ($($n:literal [$($k:literal)*])*) => {$(
        impl<C: Channel> Pixel for [C; $n] {
            type Channel = C;
            type Float = [f32; $n];
            const CHANNELS: usize = $n;

            #[inline(always)]
            fn channel(self, k: usize) -> C {
                self[k]
            }

            #[inline(always)]
            fn from_channels(f: impl Fn(usize) -> C) -> Self {
                [$(f($k)),*]
            }
        }
    )*};
}
arrays!(1 [0] 2 [0 1] 3 [0 1 2] 4 [0 1 2 3]);
