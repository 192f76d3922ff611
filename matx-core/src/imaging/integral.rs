//! Summed-area tables.

use super::{Channel, Pixel, images};
use crate::engine::{Hints, Measured};
use crate::error::Result;
use crate::reducers::Ring;
use crate::stages::{Algorithms, Stage, Staged};
use crate::{Expr, Op, Operand, Rank, f16};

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
    let image = Measured::whole(image.node())?;
    Ok(Expr(Staged::measured(Integral(image.op()), image).op()))
}

/// The stage of [`integral`].
#[derive(Clone, Copy)]
struct Integral<O>(O);

/// The shape of the integral of an image.
pub fn integral_shape<R: Rank>(from: R) -> R {
    R::from_fn(|k| from[k].saturating_add((k + 2 >= R::N).into()))
}

impl<O: Op<Item: Integrable>> Stage for Integral<O> {
    type Input = O;
    type Item = <O::Item as Integrable>::Total;
    type Rank = O::Rank;
    const NAME: &'static str = "integral";
    const HINTS: Hints = Hints::CONSTANT;

    crate::stages::input_is!(0);

    fn shape(&self, from: O::Rank) -> O::Rank {
        integral_shape(from)
    }

    unsafe fn compute<A: Algorithms>(
        &self,
        input: Measured<O>,
        algorithms: A,
    ) -> core::result::Result<(), A::Error> {
        // SAFETY: promised by the caller.
        unsafe { algorithms.integral(input) }
    }
}
