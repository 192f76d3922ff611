//! Sobel's, Scharr's and Laplace's derivatives. Their results are floats in the pixels' own scale.

use super::channels::check_odd;
use super::convolve::{Correlation, Grid};
use super::separable::{Line, Table, kind, weighted};
use super::{Border, Pixel, images};
use crate::error::Result;
use crate::windows::{Either, Windowed};
use crate::{Operand, ensure};

/// The longest side, as in OpenCV. The weights double with each tap.
const LONGEST: usize = 31;

/// So many differences, and then smoothing to this length.
fn binomial(name: &str, order: usize, len: usize) -> Result<Table<LONGEST>> {
    check_odd(name, len)?;
    ensure!(len <= LONGEST, "`{name}` has a size of at most {LONGEST}, not {len}");
    let len = if order > 0 { len.max(3) } else { len };
    ensure!(order < len, "`{name}` of size {len} has no derivative of order {order}");
    let mut weights = [0i32; LONGEST];
    weights[0] = 1;
    for step in 1..len {
        let sign = if step <= order { -1 } else { 1 };
        for k in (0..=step).rev() {
            weights[k] = sign * weights[k] + if k > 0 { weights[k - 1] } else { 0 };
        }
    }
    Ok(Table(len, weights.map(|weight| weight as f32)))
}

kind!(Sobel, "sobel");
kind!(Scharr, "scharr");

/// OpenCV's `Sobel`: the derivative of order `[dy, dx]`, smoothed to a square of `size`, and not scaled. A size
/// of 1 does not smooth.
///
/// ```
/// use matx::imaging::{Clamp, sobel};
/// use matx::prelude::*;
///
/// let ramp = Tensor::from_vec([1, 4], vec![9u8, 4, 1, 0])?;
/// assert_eq!(sobel(&ramp, [0, 1], 3, Clamp)?.to_vec()?, [-20., -32., -16., -4.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the size is even or over 31, or an order is not below it.
pub fn sobel<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    [dy, dx]: [usize; 2],
    size: usize,
    border: E,
) -> Result<images!(P::Float, X)> {
    let weights = (binomial("sobel", dy, size)?, binomial("sobel", dx, size)?);
    weighted::<Sobel, P::Float, _, _, _, _>(image.node(), weights, border.into())
}

/// OpenCV's `Scharr`: a first derivative of 3×3 that is more even in direction than Sobel's.
///
/// # Errors
/// Unless the order is `[1, 0]` or `[0, 1]`.
pub fn scharr<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    order: [usize; 2],
    border: E,
) -> Result<images!(P::Float, X)> {
    ensure!(
        matches!(order, [1, 0] | [0, 1]),
        "`scharr` needs the order [1, 0] or [0, 1], not {order:?}"
    );
    let weights = order.map(|order| if order == 1 { [-1.0, 0.0, 1.0] } else { [3.0, 10.0, 3.0] });
    weighted::<Scharr, P::Float, _, _, _, _>(image.node(), weights.into(), border.into())
}

/// The sum of Sobel's second derivatives, from the weights that smooth and those that differ. It is 3×3 if `SMALL`.
#[derive(Clone, Copy)]
struct Laplace<const SMALL: bool>([Table<LONGEST>; 2]);

impl<const SMALL: bool> Grid for Laplace<SMALL> {
    const NAME: &'static str = "laplacian";
    const SIZE: Option<[usize; 3]> = if SMALL { Some([1, 3, 3]) } else { None };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        Self::SIZE.unwrap_or([1, self.0[1].0, self.0[1].0])
    }

    #[inline(always)]
    fn weight(&self, row: usize, column: usize) -> f32 {
        let [smooth, second] = &self.0;
        second.weight(row) * smooth.weight(column) + smooth.weight(row) * second.weight(column)
    }
}

/// OpenCV's `Laplacian`: the sum of both second derivatives by [`sobel`]. A size of 1 is the usual five points.
///
/// # Errors
/// If the size is even or over 31.
pub fn laplacian<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    size: usize,
    border: E,
) -> Result<images!(P::Float, X)> {
    let mut weights = [binomial("laplacian", 0, size)?, binomial("laplacian", 2, size)?];
    if size == 1 {
        weights[0].1.swap(0, 1);
    }
    let windows = match size {
        ..=3 => Either::First(Correlation::<P, P::Float, _>::by(Laplace::<true>(weights))),
        _ => Either::Second(Correlation::<P, P::Float, _>::by(Laplace::<false>(weights))),
    };
    // SAFETY: each window takes whole pixels, and gives whole ones.
    unsafe { Windowed::<_, P::Float, _>::over(image.node(), border.into(), windows) }
}
