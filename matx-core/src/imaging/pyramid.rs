//! Halving and doubling an image, for Gaussian and Laplacian pyramids.

use super::separable::{kind, weighted};
use super::{Border, Pixel, images};
use crate::error::Result;
use crate::nodes::{gather, sized};
use crate::{Op, Operand, Rank, ensure};

const BINOMIAL: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

kind!(Down, "pyr_down", 2);
kind!(Up, "pyr_up");

/// OpenCV's `pyrDown`: every other row and column of a 5×5 Gaussian blur. Odd lengths round up.
///
/// ```
/// use matx::imaging::{pyr_down, pyr_up};
/// use matx::prelude::*;
///
/// let x = matx::full([5, 8], 7.0f32).to_tensor()?;
/// let half = pyr_down(&x)?.to_tensor()?;
/// assert_eq!(half.shape(), [3, 4]);
/// assert_eq!((&x - pyr_up(&half, [5, 8])?).to_vec()?, [0.0; 40]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the image has no shape of its own.
pub fn pyr_down<P: Pixel, X: Operand<Item = P>>(image: X) -> Result<images!(P, X)> {
    weighted::<Down, P, _, _, _, _>(image.node(), (BINOMIAL, BINOMIAL), Border::Mirror)
}

/// OpenCV's `pyrUp`, to a `[height, width]` that [`pyr_down`] would take to this image's.
///
/// # Errors
/// Unless each of those is twice the image's, or one less.
pub fn pyr_up<P: Pixel, X: Operand<Item = P>>(image: X, size: [usize; 2]) -> Result<images!(P, X)> {
    let ((image, from), rows) = (sized(image)?, X::Shape::N.wrapping_sub(2));
    let own = [from.on(rows), from.on(rows.wrapping_add(1))];
    ensure!(size.map(|len| len.div_ceil(2)) == own, "`pyr_up` cannot double {own:?} to {size:?}");
    let shape = X::Shape::from_fn(|k| if k < rows { from[k] } else { size[k - rows] });
    let spaced = gather(
        "zeros between",
        (image,),
        shape,
        #[inline(always)]
        |(image,), index: X::Shape| {
            let rows = X::Shape::N - 2;
            match (index[rows] | index[rows + 1]) % 2 {
                0 => image.eval(Rank::from_fn(|k| if k < rows { index[k] } else { index[k] / 2 })),
                _ => P::from_channels(|_| 0.into()),
            }
        },
    );
    // An axis of one pixel has no zeros to make up for.
    let weights =
        size.map(|len| BINOMIAL.map(|weight| if len > 1 { 2.0 * weight } else { weight }));
    weighted::<Up, P, _, _, _, _>(spaced.0, weights.into(), Border::Mirror)
}
