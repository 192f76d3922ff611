//! Smoothing that keeps edges.

use core::marker::PhantomData;

use super::channels::{check_odd, check_sigma};
use super::convolve::Sums;
use super::{Border, Channel, Pixel, images};
use crate::engine::{Lanes, Mode, fixed};
use crate::error::Result;
use crate::math::fast::ROUNDER;
use crate::math::fma;
use crate::windows::{Form, Neighbourhood, Plain, Taps, Windowed, inlined, sweep};
use crate::{Operand, repeat};

#[derive(Clone, Copy)]
struct Bilateral<P> {
    diameter: usize,
    /// What the squares of the distances in colour and in space are multiplied by in a power of 2.
    spreads: [f32; 2],
    pixel: PhantomData<P>,
}

impl<P: Pixel> Neighbourhood for Bilateral<P> {
    type In = P;
    type Out = P;
    const NAME: &'static str = "bilateral_filter";
    const FORM: Form = Form { groups: 1, ..Form::SIZED };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        [1, self.diameter, self.diameter]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<P, M>) -> Lanes<P, M> {
        let (diameter, [in_colour, in_space]) = (fixed(self.diameter), self.spreads);
        let square = |k: usize| {
            let apart = (k as u32).abs_diff(diameter as u32 / 2);
            apart.wrapping_mul(apart)
        };
        let (mut centres, mut sums) = (Sums::<M>::new(), Sums::<M>::new());
        let mut total = Lanes::<f32, M>::from_fn(
            #[inline(always)]
            |_| 1.0,
        );
        // SAFETY: each place is within the window, and the lanes are those of `M`.
        unsafe {
            let middle = [0, diameter / 2, diameter / 2];
            centres.update::<P>(
                #[inline(always)]
                |lane, k, _| taps.get(lane, middle).channel(k).biased(),
            );
            sweep(
                [diameter; 2],
                #[inline(always)]
                |row, column| {
                    let apart = square(row).wrapping_add(square(column));
                    if !(1..=square(0)).contains(&apart) {
                        return;
                    }
                    let difference = inlined(
                        #[inline(always)]
                        |lane, k| {
                            taps.get(lane, [0, row, column]).channel(k).biased()
                                - centres.get(lane, k)
                        },
                    );
                    let weights = Lanes::<f32, M>::from_fn(
                        #[inline(always)]
                        |lane| {
                            let mut distance = -0.0;
                            repeat!(P::CHANNELS, |k| distance += difference(lane, k).abs());
                            falling(fma(distance * distance, in_colour, apart as f32 * in_space))
                        },
                    );
                    total.update(
                        #[inline(always)]
                        |lane, total| total + weights.get(lane),
                    );
                    sums.update::<P>(
                        #[inline(always)]
                        |lane, k, sum| fma(weights.get(lane), difference(lane, k), sum),
                    );
                },
            );
            total.update(
                #[inline(always)]
                |_, total| 1.0 / total,
            );
            sums.update::<P>(
                #[inline(always)]
                |lane, k, sum| fma(sum, total.get(lane), centres.get(lane, k) - P::Channel::BIAS),
            );
            Lanes::from_fn(
                #[inline(always)]
                |lane| sums.pixel(lane),
            )
        }
    }
}

/// 2 to a power of at most 0, to within 3 parts in a million. From -127 down, and for NaN, it is 0. It takes half
/// the steps of a full `exp`.
#[inline(always)]
fn falling(power: f32) -> f32 {
    let power = if power > -127.0 { power } else { -127.0 };
    let whole = power + ROUNDER;
    let rest = power - (whole - ROUNDER);
    let scale = fma(
        fma(fma(fma(0.009_582_7, rest, 0.055_906_877), rest, 0.240_241_04), rest, 0.693_124_1),
        rest,
        1.0,
    );
    f32::from_bits(scale.to_bits().wrapping_add(whole.to_bits() << 23))
}

/// OpenCV's `bilateralFilter`: a mean over a disc, in which a pixel's weight falls with its distance and with how
/// far its channels are from the centre's, summed. `sigma_color` is in the pixels' own scale.
///
/// ```
/// use matx::imaging::{Mirror, bilateral_filter};
/// use matx::prelude::*;
///
/// let step = Tensor::from_vec([1, 6], vec![10u8, 14, 10, 200, 204, 200])?;
/// let calm = bilateral_filter(&step, 3, 20.0, 2.0, Mirror)?;
/// assert_eq!(calm.to_vec()?, [12, 12, 11, 201, 202, 202]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the diameter is even or over 255, or a sigma is negative or NaN.
pub fn bilateral_filter<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    diameter: usize,
    sigma_color: f64,
    sigma_space: f64,
    border: E,
) -> Result<images!(P, X)> {
    let name = Bilateral::<P>::NAME;
    check_odd(name, diameter)
        .and(check_sigma(name, sigma_color))
        .and(check_sigma(name, sigma_space))?;
    let spreads = [sigma_color, sigma_space]
        .map(|sigma| ((-0.5 * core::f64::consts::LOG2_E / (sigma * sigma)) as f32).max(f32::MIN));
    let window = Plain(Bilateral::<P> { diameter, spreads, pixel: PhantomData });
    // SAFETY: the window takes whole pixels, and gives whole ones.
    unsafe { Windowed::<_, P, _>::over(image.node(), border.into(), window) }
}
