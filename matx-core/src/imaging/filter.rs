//! How a value between pixels is made from those around it.

use num_traits::Float;

use super::{Channel, Pixel};
use crate::math::fma;

/// A filter chosen at run time. [`Nearest`], [`Linear`] and [`Cubic`] choose one at compile time,
/// which makes a smaller and faster kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest pixel. Halfway between two, it is the later one.
    Nearest,
    /// Two pixels along each axis.
    Linear,
    /// Four pixels along each axis, by Keys's kernel with `a = -0.75`, as in OpenCV.
    Cubic,
}

macro_rules! fixed {
    ($($name:ident)*) => {$(
        #[doc = concat!("[`Filter::", stringify!($name), "`], fixed at compile time.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl From<$name> for Filter {
            #[inline(always)]
            fn from(_: $name) -> Filter {
                Filter::$name
            }
        }
    )*};
}
fixed!(Nearest Linear Cubic);

/// The longest axis whose positions are all `f32` values, and so the furthest coordinate.
pub(super) const LIMIT: usize = 1 << 24;

/// A coordinate within ±2²⁴. NaN becomes the lowest.
#[inline(always)]
#[allow(clippy::manual_clamp, reason = "`clamp` would keep NaN")]
pub fn limited(coordinate: f32) -> f32 {
    coordinate.max(-(LIMIT as f32)).min(LIMIT as f32)
}

/// The filtered value at a point with `N` coordinates. `locate(axis, position)` prepares a whole
/// position, and `fetch` reads the pixel at one of those for each axis.
#[inline(always)]
pub fn interpolate<P: Pixel, L: Copy, const N: usize>(
    filter: Filter,
    at: [f32; N],
    locate: impl Fn(usize, i32) -> L,
    fetch: impl Fn([L; N]) -> P,
) -> P::Float {
    const { assert!(matches!(N, 1..=3), "only one to three axes can be sampled") };
    match filter {
        Filter::Nearest => with_taps::<P, L, N, 1>(at, locate, fetch),
        Filter::Linear => with_taps::<P, L, N, 2>(at, locate, fetch),
        Filter::Cubic => with_taps::<P, L, N, 4>(at, locate, fetch),
    }
}

#[inline(always)]
fn with_taps<P: Pixel, L: Copy, const N: usize, const TAPS: usize>(
    at: [f32; N],
    locate: impl Fn(usize, i32) -> L,
    fetch: impl Fn([L; N]) -> P,
) -> P::Float {
    // Each level blends along one axis. Repeated calls are merged by the optimiser.
    macro_rules! along {
        ($axis:literal, $taps:ident => $inner:expr) => {{
            let (first, fraction) = split::<TAPS>(at[$axis % N]);
            blend::<P, _, P::Float, TAPS>(
                fraction,
                #[inline(always)]
                |tap| {
                    let mut $taps = $taps;
                    $taps[$axis % N] = locate($axis, first.wrapping_add(tap));
                    $inner
                },
            )
        }};
    }
    let taps = [locate(0, 0); N];
    if const { N == 1 } {
        along!(0, taps => fetch(taps))
    } else if const { N == 2 } {
        along!(0, taps => along!(1, taps => fetch(taps)))
    } else {
        along!(0, taps => along!(1, taps => along!(2, taps => fetch(taps))))
    }
}

/// The position of the first tap, and how far the coordinate is past a whole number.
#[inline(always)]
pub(super) fn split<const TAPS: usize>(coordinate: f32) -> (i32, f32) {
    let coordinate = limited(coordinate);
    let whole = Float::floor(coordinate);
    // SAFETY: it is a finite number within `LIMIT`.
    let (position, fraction) = (unsafe { whole.to_int_unchecked::<i32>() }, coordinate - whole);
    let shift = if TAPS == 1 { i32::from(fraction >= 0.5) } else { 1 - TAPS as i32 / 2 };
    (position.wrapping_add(shift), fraction)
}

/// Whether every value of a channel of `P` is finite.
pub(super) const fn is_finite<P: Pixel>() -> bool {
    P::Channel::MAX.is_some()
}

/// `sum + weight * value`. A tap of weight 0 adds nothing, even if its value is not finite.
#[inline(always)]
pub(super) fn add_tap(is_finite: bool, sum: f32, weight: f32, value: f32) -> f32 {
    if is_finite || weight != 0.0 { fma(weight, value, sum) } else { sum }
}

/// The value at fraction `t` among the taps, which come from a source with pixels `S`.
#[inline(always)]
pub(super) fn blend<S: Pixel, P: Pixel, V: Pixel<Channel = f32>, const TAPS: usize>(
    t: f32,
    tap: impl Fn(i32) -> P,
) -> V {
    let value = |pixel: P, k: usize| pixel.channel(k).to_f32();
    if const { TAPS == 1 } {
        let a = tap(0);
        V::from_channels(
            #[inline(always)]
            |k| value(a, k),
        )
    } else if const { TAPS == 2 } {
        // Just below 0 the fraction rounds to one, though the first tap still has some weight.
        let (a, b, rest) = (tap(0), tap(1), 1.0 - t + f32::MIN_POSITIVE);
        V::from_channels(
            #[inline(always)]
            |k| {
                if const { is_finite::<S>() } {
                    return fma(t, b.channel(k).biased() - a.channel(k).biased(), value(a, k));
                }
                // A difference could overflow, or be NaN where the blend is infinite.
                add_tap(false, rest * value(a, k), t, value(b, k))
            },
        )
    } else {
        const A: f32 = -0.75;
        let mut sum = V::from_channels(|_| 0.0);
        // Written out, the taps would be 16 copies of the source's code, and slow to compile.
        for number in 0..4 {
            let (pixel, d) = (tap(number), if number < 2 { t } else { 1.0 - t });
            let weight = match number {
                1 | 2 => fma(fma(A + 2.0, d, -(A + 3.0)), d * d, 1.0),
                _ => A * d * (1.0 - d) * (1.0 - d),
            };
            sum = V::from_channels(
                #[inline(always)]
                |k| add_tap(const { is_finite::<S>() }, sum.channel(k), weight, value(pixel, k)),
            );
        }
        sum
    }
}
