//! Canny's edge detector.

use super::{Border, Channel, Pixel, images};
use crate::engine::Mode;
use crate::error::Result;
use crate::stages::{Flooded, Forest};
use crate::windows::{Fixed, OfWindow, Plane, Windowed};
use crate::{Operand, ensure, repeat};

// A gradient is the bits of its magnitude, with one of these in the lowest two.
const ACROSS: u32 = 0;
const DOWN: u32 = 1;
const FALLING: u32 = 2;
const RISING: u32 = 3;

/// Sobel's gradient of whichever channel is steepest.
#[derive(Clone, Copy)]
struct Gradient;

impl<P: Pixel> OfWindow<[[P; 3]; 3]> for Gradient {
    type Output = u32;
    const NAME: &'static str = "gradient";

    #[inline(always)]
    fn call<M: Mode>(&self, window: [[P; 3]; 3], _: [bool; 2]) -> u32 {
        let (mut dx, mut dy, mut steepest) = (0.0f32, 0.0f32, 0.0f32);
        repeat!(P::CHANNELS, |k| {
            macro_rules! difference {
                ($i:literal $j:literal) => {
                    window[$i][$j].channel(k).biased() - window[2 - $i][2 - $j].channel(k).biased()
                };
            }
            let (falling, rising) = (difference!(2 2), difference!(0 2));
            let (x, y) = (
                falling + rising + 2.0 * difference!(1 2),
                falling - rising + 2.0 * difference!(2 1),
            );
            if x.abs() + y.abs() > steepest {
                (dx, dy, steepest) = (x, y, x.abs() + y.abs());
            }
        });
        // The tangent of 22.5°, to the 15 bits that OpenCV has.
        let (near, diagonal) = (
            dx.abs() * (13573.0 / 32768.0),
            if (dx < 0.0) == (dy < 0.0) { FALLING } else { RISING },
        );
        let steep = if dy.abs() - 2.0 * dx.abs() > near { DOWN } else { diagonal };
        steepest.to_bits() & !3 | if dy.abs() < near { ACROSS } else { steep }
    }
}

/// Keeps the crests of the gradient, and sorts them by the two thresholds.
#[derive(Clone, Copy)]
struct Crests([f32; 2]);

impl OfWindow<[[u32; 3]; 3]> for Crests {
    type Output = u32;
    const NAME: &'static str = "crests";

    #[inline(always)]
    fn call<M: Mode>(
        &self,
        [[nw, n, ne], [w, own, e], [sw, s, se]]: [[u32; 3]; 3],
        _: [bool; 2],
    ) -> u32 {
        use core::hint::select_unpredictable as pick;
        let size = |gradient: u32| f32::from_bits(gradient & !3);
        let (is_diagonal, is_second) = (own & FALLING != 0, own & DOWN != 0);
        let before = size(pick(is_diagonal, pick(is_second, ne, nw), pick(is_second, n, w)));
        let after = size(pick(is_diagonal, pick(is_second, sw, se), pick(is_second, s, e)));
        let ([low, high], own) = (self.0, size(own));
        let is_crest = (own > before) & ((own > after) | (!is_diagonal & (own == after)));
        pick(is_crest & (own > low), pick(own > high, Forest::SOURCE, Forest::OPEN), Forest::WALL)
    }
}

/// OpenCV's `Canny`, with its 3×3 Sobel and `|dx| + |dy|`: 255 on the crests of the gradient that are above `high`,
/// and on those above `low` that are joined to one, however far away. The rest is 0. It does not blur first.
///
/// ```
/// use matx::imaging::canny;
/// use matx::prelude::*;
///
/// let step = Tensor::from_vec([1, 5], vec![10u8, 10, 90, 100, 100])?;
/// assert_eq!(canny(&step, 50.0, 150.0)?.to_vec()?, [0, 0, 255, 0, 0]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// Unless `0 <= low <= high`, and an image has under 2³² pixels.
pub fn canny<P: Pixel, X: Operand<Item = P>>(
    image: X,
    low: f32,
    high: f32,
) -> Result<images!(u8, X)> {
    ensure!(
        0.0 <= low && low <= high,
        "`canny` needs thresholds with 0 <= low <= high, not {low} and {high}"
    );
    // SAFETY: each window takes whole items, and gives whole results, of which the last are a forest's.
    unsafe {
        let gradient = Windowed::<_, u32, _>::over(
            image.node(),
            Border::Clamp,
            Fixed::<P, Plane<3, 3>, _>::new(Gradient),
        )?;
        let crests = Fixed::<u32, Plane<3, 3>, _>::new(Crests([low, high]));
        Flooded::from_sources(
            Windowed::<_, u32, _>::over(gradient.0, Border::Constant(0), crests)?.0,
        )
    }
}
