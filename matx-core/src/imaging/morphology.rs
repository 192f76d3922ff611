//! The least and the greatest value under a shape. What is outside the image never counts.

use core::marker::PhantomData;

use super::channels::{Truncated, channelwise, held, released};
use super::{Border, Channel, Mask, Pixel, images};
use crate::engine::{Access, Lanes, Mode, fixed};
use crate::error::Result;
use crate::windows::{
    Fold, Folds, Form, Neighbourhood, Plain, Separable, Stencil, Taps, Windows, sweep,
};
use crate::{Op, Operand};

/// The `GREATEST` or the least key so far, [`held`] as an `R`.
#[derive(Clone, Copy)]
pub struct Best<R, const GREATEST: bool>(R);

impl<K: Truncated, R: Truncated, const GREATEST: bool> Fold<K, ()> for Best<R, GREATEST> {
    #[inline(always)]
    fn empty() -> Self {
        Best(if GREATEST { R::zero() } else { R::max_value() })
    }

    #[inline(always)]
    fn with(self, (): (), tap: K) -> Self {
        Best(if GREATEST { self.0.max(held(tap)) } else { self.0.min(held(tap)) })
    }

    #[inline(always)]
    fn total(self) -> K {
        released(self.0)
    }
}

/// The `GREATEST` or the least channel under the shape `S`. NaN is both.
#[derive(Clone, Copy)]
pub struct Extreme<C, S, const GREATEST: bool>(S, PhantomData<C>);

impl<C: Channel, const GREATEST: bool> Folds for Extreme<C, [usize; 2], GREATEST> {
    type In = C;
    type Mid = C::Key;
    type Out = C;
    type Weight = ();
    type Fold = Best<C::Key, GREATEST>;
    type FoldOnGpu = Best<u32, GREATEST>;
    const NAME: &'static str = if GREATEST { "dilate" } else { "erode" };

    #[inline(always)]
    fn size(&self) -> [usize; 2] {
        self.0
    }

    #[inline(always)]
    fn weight(&self, _: bool, _: usize) {}

    #[inline(always)]
    fn widen(element: C) -> C::Key {
        element.key(GREATEST)
    }

    #[inline(always)]
    fn finish(&self, key: C::Key) -> C {
        C::from_key(key)
    }
}

impl<C: Channel, const GREATEST: bool> Neighbourhood for Extreme<C, Mask, GREATEST> {
    type In = C;
    type Out = C;
    const NAME: &'static str = <Extreme<C, [usize; 2], GREATEST>>::NAME;
    const FORM: Form = Form::SIZED;

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        let [height, width] = self.0.size();
        [1, height, width]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<C, M>) -> Lanes<C, M> {
        // SAFETY: promised by the caller.
        unsafe {
            if const { matches!(M::ACCESS, Access::Host) } {
                self.folded::<Best<C::Key, GREATEST>, M>(taps)
            } else {
                self.folded::<Best<u32, GREATEST>, M>(taps)
            }
        }
    }
}

impl<C: Channel, const GREATEST: bool> Extreme<C, Mask, GREATEST> {
    /// # Safety
    /// As for [`Neighbourhood::lanes`].
    #[inline(always)]
    unsafe fn folded<A: Fold<C::Key, ()>, M: Mode>(&self, taps: Taps<C, M>) -> Lanes<C, M> {
        let mut keys = Lanes::<_, M>::from_fn(
            #[inline(always)]
            |_| A::empty(),
        );
        let [height, width] = self.0.size();
        // SAFETY: each place is within the window, and the lanes are those of `M`.
        unsafe {
            sweep(
                [fixed(height), fixed(width)],
                #[inline(always)]
                |row, column| {
                    if self.0.has([row, column]) {
                        keys.update(
                            #[inline(always)]
                            |lane, key| {
                                key.with((), taps.get(lane, [0, row, column]).key(GREATEST))
                            },
                        );
                    }
                },
            );
            Lanes::from_fn(
                #[inline(always)]
                |lane| C::from_key(keys.get(lane).total()),
            )
        }
    }
}

/// The shape of [`erode`] and its kin: a rectangle of `[height, width]`, or a [`Mask`]. Its pixel at half of
/// each side, rounded down, lies on the result.
pub trait Footprint: Copy + crate::sealed::Sealed {
    #[doc(hidden)]
    type Windows<C: Channel, const GREATEST: bool>: Windows;

    #[doc(hidden)]
    fn windows<C: Channel, const GREATEST: bool>(self) -> Self::Windows<C, GREATEST>;

    /// The same, turned half round.
    #[doc(hidden)]
    fn turned(self) -> Result<Self>;
}

impl crate::sealed::Sealed for [usize; 2] {}

impl Footprint for [usize; 2] {
    type Windows<C: Channel, const GREATEST: bool> = Separable<Extreme<C, Self, GREATEST>>;

    fn windows<C: Channel, const GREATEST: bool>(self) -> Self::Windows<C, GREATEST> {
        Separable(Extreme(self, PhantomData))
    }

    fn turned(self) -> Result<Self> {
        Ok(self)
    }
}

impl crate::sealed::Sealed for Mask {}

impl Footprint for Mask {
    type Windows<C: Channel, const GREATEST: bool> = Plain<Extreme<C, Self, GREATEST>>;

    fn windows<C: Channel, const GREATEST: bool>(self) -> Self::Windows<C, GREATEST> {
        Plain(Extreme(self, PhantomData))
    }

    fn turned(self) -> Result<Self> {
        let [height, width] = self.size();
        Mask::from_fn([height, width], |[i, j]| self.has([height - 1 - i, width - 1 - j]))
    }
}

fn extreme<const GREATEST: bool, P: Pixel, O: Op<Item = P>, S: Footprint>(
    image: O,
    shape: S,
) -> Result<Stencil<O, P, S::Windows<P::Channel, GREATEST>>> {
    let outside = Channel::from_f32(if GREATEST { f32::NEG_INFINITY } else { f32::INFINITY });
    // SAFETY: the window is from one channel to another.
    unsafe { channelwise(image, Border::Constant(P::from_channels(|_| outside)), shape.windows()) }
}

/// One extreme, and then the other under the shape turned about its anchor, so that nothing moves.
fn there_and_back<
    const FIRST: bool,
    const SECOND: bool,
    P: Pixel,
    X: Operand<Item = P>,
    S: Footprint,
>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    let [_, height, width] = shape.windows::<P::Channel, FIRST>().chosen_size();
    let first = extreme::<FIRST, _, _, _>(image.node(), shape)?;
    extreme::<SECOND, _, _, _>(first.0, shape.turned()?)?
        .anchor([(height - 1) / 2, (width - 1) / 2])
}

/// OpenCV's `erode`: the least value under a shape, or NaN if there is one.
///
/// ```
/// use matx::imaging::{Mask, dilate, erode};
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 3], vec![5u8, 6, 7, 4, 9, 8])?;
/// assert_eq!(erode(&x, [1, 3])?.to_vec()?, [5, 5, 6, 4, 4, 8]);
/// assert_eq!(dilate(&x, Mask::cross([3, 3])?)?.to_vec()?, [6, 9, 8, 9, 9, 9]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If a side is 0 or past [`LONGEST_SIDE`](crate::windows::LONGEST_SIDE).
pub fn erode<P: Pixel, X: Operand<Item = P>, S: Footprint>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    extreme::<false, _, _, _>(image.node(), shape)
}

/// OpenCV's `dilate`: the greatest value under a shape, or NaN if there is one.
///
/// # Errors
/// As for [`erode`].
pub fn dilate<P: Pixel, X: Operand<Item = P>, S: Footprint>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    extreme::<true, _, _, _>(image.node(), shape)
}

/// Removes what is bright and has no room for the shape: [`erode`], and then [`dilate`] by the shape turned
/// half round.
///
/// # Errors
/// As for those.
pub fn open<P: Pixel, X: Operand<Item = P>, S: Footprint>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    there_and_back::<false, true, _, _, _>(image, shape)
}

/// Fills what is dark and has no room for the shape: [`dilate`], and then [`erode`] by the shape turned half round.
///
/// # Errors
/// As for those.
pub fn close<P: Pixel, X: Operand<Item = P>, S: Footprint>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    there_and_back::<true, false, _, _, _>(image, shape)
}
