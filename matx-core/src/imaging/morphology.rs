//! The least and the greatest value under a shape. What is outside the image never counts.

use core::marker::PhantomData;

use num_traits::{Bounded, Zero};

use super::channels::channelwise;
use super::{Border, Channel, Mask, Pixel, images};
use crate::engine::{Lanes, Mode, fixed};
use crate::error::Result;
use crate::windows::{Folds, Form, Neighbourhood, Plain, Separable, Stencil, Taps, Windows, sweep};
use crate::{Op, Operand};

/// The `GREATEST` or the least channel under the shape `S`. NaN is both.
#[derive(Clone, Copy)]
pub struct Extreme<C, S, const GREATEST: bool>(S, PhantomData<C>);

impl<C: Channel, const GREATEST: bool> Folds for Extreme<C, [usize; 2], GREATEST> {
    type In = C;
    type Mid = C::Key;
    type Out = C;
    type Weight = ();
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
    fn identity() -> C::Key {
        if GREATEST { Zero::zero() } else { Bounded::max_value() }
    }

    #[inline(always)]
    fn add(so_far: C::Key, (): (), tap: C::Key) -> C::Key {
        if GREATEST { so_far.max(tap) } else { so_far.min(tap) }
    }

    #[inline(always)]
    fn finish(&self, key: C::Key) -> C {
        C::from_key(key)
    }
}

type Rectangle<C, const GREATEST: bool> = Extreme<C, [usize; 2], GREATEST>;

impl<C: Channel, const GREATEST: bool> Neighbourhood for Extreme<C, Mask, GREATEST> {
    type In = C;
    type Out = C;
    const NAME: &'static str = <Rectangle<C, GREATEST>>::NAME;
    const FORM: Form = Form::SIZED;

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        let [height, width] = self.0.size();
        [1, height, width]
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<C, M>) -> Lanes<C, M> {
        let mut keys = Lanes::<_, M>::from_fn(#[inline(always)] |_| <Rectangle<C, GREATEST>>::identity());
        let [height, width] = self.0.size();
        // SAFETY: each place is within the window, and the lanes are those of `M`.
        unsafe {
            sweep([fixed(height), fixed(width)], #[inline(always)] |row, column| {
                if self.0.has([row, column]) {
                    keys.update(#[inline(always)] |lane, key| {
                        <Rectangle<C, GREATEST>>::add(key, (), taps.get(lane, [0, row, column]).key(GREATEST))
                    });
                }
            });
            Lanes::from_fn(#[inline(always)] |lane| C::from_key(keys.get(lane)))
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
fn there_and_back<const FIRST: bool, const SECOND: bool, P: Pixel, X: Operand<Item = P>, S: Footprint>(
    image: X,
    shape: S,
) -> Result<images!(P, X)> {
    let [_, height, width] = shape.windows::<P::Channel, FIRST>().chosen_size();
    let first = extreme::<FIRST, _, _, _>(image.node(), shape)?;
    extreme::<SECOND, _, _, _>(first.0, shape.turned()?)?.anchor([(height - 1) / 2, (width - 1) / 2])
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
pub fn erode<P: Pixel, X: Operand<Item = P>, S: Footprint>(image: X, shape: S) -> Result<images!(P, X)> {
    extreme::<false, _, _, _>(image.node(), shape)
}

/// OpenCV's `dilate`: the greatest value under a shape, or NaN if there is one.
///
/// # Errors
/// As for [`erode`].
pub fn dilate<P: Pixel, X: Operand<Item = P>, S: Footprint>(image: X, shape: S) -> Result<images!(P, X)> {
    extreme::<true, _, _, _>(image.node(), shape)
}

/// Removes what is bright and has no room for the shape: [`erode`], and then [`dilate`] by the shape turned
/// half round.
///
/// # Errors
/// As for those.
pub fn open<P: Pixel, X: Operand<Item = P>, S: Footprint>(image: X, shape: S) -> Result<images!(P, X)> {
    there_and_back::<false, true, _, _, _>(image, shape)
}

/// Fills what is dark and has no room for the shape: [`dilate`], and then [`erode`] by the shape turned half round.
///
/// # Errors
/// As for those.
pub fn close<P: Pixel, X: Operand<Item = P>, S: Footprint>(image: X, shape: S) -> Result<images!(P, X)> {
    there_and_back::<true, false, _, _, _>(image, shape)
}
