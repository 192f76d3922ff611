//! Summed-area tables.

use super::{Channel, Pixel, images};
use crate::error::Result;
use crate::nodes::{gather, sized};
use crate::reducers::{Fold, Ring};
use crate::stages::Scanned;
use crate::{Op, Operand, Rank, f16};

/// A pixel that [`integral`] can sum: a channel, or an array of them.
pub trait Integrable: Pixel {
    /// As many `i64` for integers, or `f64` for floats.
    type Total: Ring;

    #[doc(hidden)]
    fn total(self) -> Self::Total;
}

macro_rules! channels {
    ($($channel:ty: $total:ty),*) => {$(
        impl Integrable for $channel {
            type Total = $total;

            #[inline(always)]
            fn total(self) -> $total {
                self.into()
            }
        }
    )*};
}
channels!(u8: i64, u16: i64, f16: f64, f32: f64);

impl<C: Channel + Integrable, const N: usize> Integrable for [C; N]
where
    Self: Pixel,
{
    type Total = [C::Total; N];

    #[inline(always)]
    fn total(self) -> Self::Total {
        self.map(C::total)
    }
}

/// OpenCV's `integral`: at `[i, j]`, the sum of the pixels above row `i` and left of column `j`. So it has one more
/// row and one more column than the image.
///
/// ```
/// use matx::imaging::integral;
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 2], vec![1u8, 2, 3, 255])?;
/// assert_eq!(integral(&x)?.to_vec()?, [0, 0, 0, 0, 1, 3, 0, 4, 261]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the image has no shape of its own.
pub fn integral<P: Integrable, X: Operand<Item = P>>(image: X) -> Result<images!(P::Total, X)> {
    const { assert!(X::Shape::N >= 2, "an image has at least two axes") };
    let (image, from) = sized(image)?;
    let shape = X::Shape::from_fn(|k| from[k] + usize::from(k + 2 >= X::Shape::N));
    let padded = gather(
        "zeros before",
        (image,),
        shape,
        #[inline(always)]
        |(image,), index: X::Shape| {
            let rows = X::Shape::N - 2;
            if index[rows] == 0 || index[rows + 1] == 0 {
                return P::Total::ZERO;
            }
            image.eval(Rank::from_fn(|k| index[k].wrapping_sub((k >= rows).into()))).total()
        },
    );
    let sum = Fold(P::Total::ZERO, P::Total::plus);
    Ok(Scanned::along(Scanned::along(padded.0, sum, -1).0, sum, -2))
}
