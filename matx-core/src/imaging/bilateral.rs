//! Smoothing that keeps edges.

use core::marker::PhantomData;

use super::channels::{check_odd, check_sigma};
use super::convolve::Sums;
use super::{Border, Channel, Pixel, images};
use crate::engine::{Lanes, Mode, fixed};
use crate::error::Result;
use crate::math::{fast, fma};
use crate::windows::{Form, Neighbourhood, Plain, Taps, Windowed, sweep};
use crate::{Operand, repeat};

#[derive(Clone, Copy)]
struct Bilateral<P> {
    diameter: usize,
    /// What the squares of the distances in colour and in space are multiplied by in the exponent.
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
        let (mut sums, mut total) = (
            Sums::<M>::new(),
            Lanes::<f32, M>::from_fn(
                #[inline(always)]
                |_| 0.0,
            ),
        );
        // SAFETY: each place is within the window, and the lanes are those of `M`.
        unsafe {
            let mut centres = Sums::<M>::new();
            centres.update::<P>(
                #[inline(always)]
                |lane, k, _| taps.get(lane, [0, diameter / 2, diameter / 2]).channel(k).to_f32(),
            );
            sweep(
                [diameter; 2],
                #[inline(always)]
                |row, column| {
                    let apart = square(row).wrapping_add(square(column));
                    if apart > square(0) {
                        return;
                    }
                    let tap = crate::windows::inlined(
                        #[inline(always)]
                        |lane, k| taps.get(lane, [0, row, column]).channel(k).to_f32(),
                    );
                    let weights = Lanes::<f32, M>::from_fn(
                        #[inline(always)]
                        |lane| {
                            let mut distance = -0.0;
                            repeat!(P::CHANNELS, |k| distance +=
                                (tap(lane, k) - centres.get(lane, k)).abs());
                            fast::exp(fma(distance * distance, in_colour, apart as f32 * in_space))
                        },
                    );
                    total.update(
                        #[inline(always)]
                        |lane, total| total + weights.get(lane),
                    );
                    sums.update::<P>(
                        #[inline(always)]
                        |lane, k, sum| fma(weights.get(lane), tap(lane, k), sum),
                    );
                },
            );
            Lanes::from_fn(
                #[inline(always)]
                |lane| {
                    sums.pixel(
                        lane,
                        #[inline(always)]
                        |sum| sum / total.get(lane),
                    )
                },
            )
        }
    }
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
    let spreads =
        [sigma_color, sigma_space].map(|sigma| ((-0.5 / (sigma * sigma)) as f32).max(f32::MIN));
    let window = Plain(Bilateral::<P> { diameter, spreads, pixel: PhantomData });
    // SAFETY: the window takes whole pixels, and gives whole ones.
    unsafe { Windowed::<_, P, _>::over(image.node(), border.into(), window) }
}
