//! Gaussian and box filters, and the thresholds that compare with them.

use core::marker::PhantomData;

use super::channels::{channelwise, check_odd, check_sigma};
use super::separable::{Line, kind, weighted};
use super::{Border, Channel, Pixel, images};
use crate::error::Result;
use crate::math::fast;
use crate::windows::{Fold, Folds, LONGEST_SIDE, Separable, check_size};
use crate::{Expr, Op, Operand, apply, ensure};

/// A Gaussian along one axis.
#[derive(Clone, Copy)]
struct Bell {
    len: usize,
    /// What the square of a distance is multiplied by in the exponent.
    spread: f32,
    peak: f32,
    /// The weights from the middle outwards, if the size alone has chosen them, and otherwise zeros.
    given: [f32; 5],
}

impl Bell {
    /// `len` is odd.
    fn new(len: usize, sigma: f64) -> Bell {
        let given = match len {
            _ if sigma > 0.0 => [0; 5],
            1 => [256, 0, 0, 0, 0],
            3 => [128, 64, 0, 0, 0],
            5 => [96, 64, 16, 0, 0],
            7 => [72, 56, 28, 8, 0],
            9 => [60, 51, 30, 13, 4],
            _ => [0; 5],
        };
        let sigma = if sigma > 0.0 { sigma } else { 0.15 * len as f64 + 0.35 };
        let spread = ((-0.5 / (sigma * sigma)) as f32).max(f32::MIN);
        let bell = Bell { len, spread, peak: 1.0, given: given.map(|k: u16| f32::from(k) / 256.0) };
        let total: f64 = (0..len).map(|k| f64::from(bell.weight(k))).sum();
        Bell { peak: (1.0 / total) as f32, ..bell }
    }
}

impl Line for Bell {
    const HAS_ZEROS: bool = false;

    #[inline(always)]
    fn taps(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn weight(&self, position: usize) -> f32 {
        let distance = (position as u32).abs_diff(self.len as u32 / 2);
        if self.given[0] > 0.0 {
            return self.given.weight(distance as usize);
        }
        // A weight of 0 would turn an infinity into NaN.
        let square = distance.wrapping_mul(distance) as f32;
        (self.peak * fast::exp(self.spread * square)).max(f32::MIN_POSITIVE)
    }
}

kind!(Gaussian, "gaussian_blur");

/// OpenCV's `GaussianBlur`, with the size that it would choose: three sigmas each way for 8-bit images, and
/// otherwise four. A sigma of 0 changes nothing.
///
/// ```
/// use matx::imaging::{Mirror, gaussian_blur};
/// use matx::prelude::*;
///
/// let white = matx::full([40, 60], [255u8; 3]).to_tensor()?;
/// assert!(gaussian_blur(&white, 3.0, Mirror)?.equals(&white)?);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If `sigma` is negative or NaN, or so large that the window passes [`LONGEST_SIDE`].
pub fn gaussian_blur<P: Pixel, X: Operand<Item = P>, S: Into<f64>, E: Into<Border<P>>>(
    image: X,
    sigma: S,
    border: E,
) -> Result<images!(P, X)> {
    let (sigma, reach) = (sigma.into(), if size_of::<P::Channel>() == 1 { 6.0 } else { 8.0 });
    check_sigma("gaussian_blur", sigma)?;
    let len = libm::rint(reach * sigma + 1.0) as usize | 1;
    ensure!(
        len <= LONGEST_SIDE,
        "a sigma of {sigma} needs a window of more than {LONGEST_SIDE} pixels a side"
    );
    gaussian_blur_sized(image, [len; 2], [sigma; 2], border)
}

/// [`gaussian_blur`] with a size and a sigma for each axis. As in OpenCV, a sigma of 0 follows from the size.
///
/// # Errors
/// If a size is even or too large, or a sigma is negative or NaN.
pub fn gaussian_blur_sized<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    size: [usize; 2],
    sigma: [f64; 2],
    border: E,
) -> Result<images!(P, X)> {
    check_size("gaussian_blur", &size, true)?;
    for k in 0..2 {
        check_odd("gaussian_blur", size[k]).and(check_sigma("gaussian_blur", sigma[k]))?;
    }
    let bells = (Bell::new(size[0], sigma[0]), Bell::new(size[1], sigma[1]));
    weighted::<Gaussian, P, _, _, _, _>(image.node(), bells, border.into())
}

#[derive(Clone, Copy)]
struct Total<C: Channel>(C::Sum);

impl<C: Channel> Fold<C::Sum, ()> for Total<C> {
    #[inline(always)]
    fn empty() -> Self {
        Total(C::NOTHING)
    }

    #[inline(always)]
    fn with(self, (): (), tap: C::Sum) -> Self {
        Total(C::plus(self.0, tap))
    }

    #[inline(always)]
    fn total(self) -> C::Sum {
        self.0
    }
}

/// The mean of a rectangle. Running sums would be quicker, but would carry a NaN or a rounding error along.
#[derive(Clone, Copy)]
struct Mean<C> {
    size: [usize; 2],
    /// The area, and its inverse.
    area: [f32; 2],
    channel: PhantomData<C>,
}

impl<C: Channel> Folds for Mean<C> {
    type In = C;
    type Mid = C::Sum;
    type Out = C;
    type Weight = ();
    type Fold = Total<C>;
    type FoldOnGpu = Total<C>;
    const NAME: &'static str = "box_blur";

    #[inline(always)]
    fn size(&self) -> [usize; 2] {
        self.size
    }

    #[inline(always)]
    fn weight(&self, _: bool, _: usize) {}

    #[inline(always)]
    fn widen(element: C) -> C::Sum {
        element.term()
    }

    #[inline(always)]
    fn finish(&self, sum: C::Sum) -> C {
        C::mean(sum, self.area)
    }
}

/// OpenCV's `blur`: the mean of a rectangle of `[height, width]`.
///
/// ```
/// use matx::imaging::{Clamp, box_blur};
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([1, 4], vec![0.0f32, 3., 6., 0.])?;
/// assert_eq!(box_blur(&x, [1, 3], Clamp)?.to_vec()?, [1., 3., 3., 2.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If a side is 0 or past [`LONGEST_SIDE`].
pub fn box_blur<P: Pixel, X: Operand<Item = P>, E: Into<Border<P>>>(
    image: X,
    size: [usize; 2],
    border: E,
) -> Result<images!(P, X)> {
    let area = size[0] as f32 * size[1] as f32;
    let mean = Mean::<P::Channel> { size, area: [area, 1.0 / area], channel: PhantomData };
    // SAFETY: the window is from one channel to another.
    unsafe { channelwise::<P, P, _, _>(image.node(), border.into(), Separable(mean)) }
}

fn above<P: Pixel, R: crate::Rank>(
    image: Expr<impl Op<Item = P, Rank = R>>,
    local: Expr<impl Op<Item = P, Rank = R>>,
    offset: f32,
) -> Result<Expr<impl Op<Item = P, Rank = R>>> {
    ensure!(
        !offset.is_nan(),
        "`adaptive_threshold` needs an offset that is a number, not {offset}"
    );
    let [black, white] = [0.0, P::Channel::MAX.unwrap_or(1.0)].map(P::Channel::from_f32);
    let compare = crate::windows::inlined(
        #[inline(always)]
        move |(pixel, local): (P, P)| {
            P::from_channels(
                #[inline(always)]
                |k| {
                    if pixel.channel(k).to_f32() - local.channel(k).to_f32() > -offset {
                        white
                    } else {
                        black
                    }
                },
            )
        },
    );
    Ok(apply(compare, (image, local)))
}

/// OpenCV's `adaptiveThreshold` by the mean: white where a channel is above the mean of the square around it
/// less `offset`, and otherwise 0. White is an integer's greatest value, or 1.
///
/// ```
/// use matx::imaging::adaptive_threshold;
/// use matx::prelude::*;
///
/// let page = Tensor::from_vec([1, 5], vec![90u8, 100, 40, 120, 130])?;
/// assert_eq!(adaptive_threshold(&page, 3, 10.0)?.to_vec()?, [255, 255, 0, 255, 255]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the size is even or too large, or the offset is NaN.
pub fn adaptive_threshold<P: Pixel, X: Operand<Item = P>>(
    image: X,
    size: usize,
    offset: f32,
) -> Result<images!(P, X)> {
    check_odd("adaptive_threshold", size)?;
    let image = image.node().expr();
    above(image, box_blur(image, [size; 2], Border::Clamp)?, offset)
}

/// [`adaptive_threshold`] by a Gaussian mean.
///
/// # Errors
/// As there.
pub fn adaptive_threshold_gaussian<P: Pixel, X: Operand<Item = P>>(
    image: X,
    size: usize,
    offset: f32,
) -> Result<images!(P, X)> {
    check_odd("adaptive_threshold", size)?;
    let image = image.node().expr();
    above(image, gaussian_blur_sized(image, [size; 2], [0.0; 2], Border::Clamp)?, offset)
}
