//! Weighted sums along rows and then down columns.

use core::marker::PhantomData;

use super::channels::channelwise;
use super::filter::add_tap;
use super::{Border, Channel, Pixel};
use crate::error::Result;
use crate::windows::{Fold, Folds, Separable, Stencil};
use crate::{Op, Operand, ensure};

/// The weights along one axis, as a kernel holds them.
pub trait Line: Copy + Send + Sync {
    /// Whether one may be 0.
    const HAS_ZEROS: bool = true;

    fn taps(&self) -> usize;

    fn weight(&self, position: usize) -> f32;
}

impl<const N: usize> Line for [f32; N] {
    #[inline(always)]
    fn taps(&self) -> usize {
        N
    }

    #[inline(always)]
    fn weight(&self, position: usize) -> f32 {
        self.get(position).copied().unwrap_or(0.0)
    }
}

/// Up to `N` weights.
#[derive(Clone, Copy)]
pub struct Table<const N: usize>(pub(super) usize, pub(super) [f32; N]);

impl<const N: usize> Line for Table<N> {
    #[inline(always)]
    fn taps(&self) -> usize {
        self.0
    }

    #[inline(always)]
    fn weight(&self, position: usize) -> f32 {
        self.1.weight(position)
    }
}

/// The most weights of a slice. An expression holds a copy of them.
const MOST_IN_SLICE: usize = 255;

/// The weights of [`separable`] along one axis: an array, or a borrowed slice or vector of up to 255.
pub trait Weights {
    #[doc(hidden)]
    type Held: Line;

    #[doc(hidden)]
    fn held(self) -> Result<Self::Held>;
}

impl<const N: usize> Weights for [f32; N] {
    type Held = Self;

    fn held(self) -> Result<Self> {
        Ok(self)
    }
}

impl<S: AsRef<[f32]> + ?Sized> Weights for &S {
    type Held = Table<MOST_IN_SLICE>;

    fn held(self) -> Result<Self::Held> {
        let (weights, mut table) = (self.as_ref(), [0.0; _]);
        let len = weights.len();
        ensure!(
            len <= MOST_IN_SLICE,
            "a slice has at most {MOST_IN_SLICE} weights, not {len}: pass an array"
        );
        table[..len].copy_from_slice(weights);
        Ok(Table(len, table))
    }
}

/// What a weighted sum is called, and how far apart its windows are.
pub trait Kind: Copy + Send + Sync {
    const NAME: &'static str;
    const STEP: usize = 1;
}

macro_rules! kind {
    ($kind:ident, $name:literal $(, $step:literal)?) => {
        #[derive(Clone, Copy)]
        pub struct $kind;

        impl super::separable::Kind for $kind {
            const NAME: &'static str = $name;
            $(const STEP: usize = $step;)?
        }
    };
}
pub(super) use kind;

/// A sum of channels `C` by the weights of `A` or `B`.
#[derive(Clone, Copy)]
pub struct Products<C, A, B>(f32, PhantomData<(C, A, B)>);

impl<C: Channel, A: Line, B: Line> Fold<f32, f32> for Products<C, A, B> {
    #[inline(always)]
    fn empty() -> Self {
        Products(0.0, PhantomData)
    }

    #[inline(always)]
    fn with(self, weight: f32, tap: f32) -> Self {
        let is_finite = const { C::MAX.is_some() || !(A::HAS_ZEROS || B::HAS_ZEROS) };
        Products(add_tap(is_finite, self.0, weight, tap), PhantomData)
    }

    #[inline(always)]
    fn total(self) -> f32 {
        self.0
    }
}

/// From channels `C` to channels `D`, with the weights of the rows and those of the columns.
#[derive(Clone, Copy)]
pub struct Weighted<K, C, D, A, B>(A, B, PhantomData<(K, C, D)>);

impl<K: Kind, C: Channel, D: Channel, A: Line, B: Line> Folds for Weighted<K, C, D, A, B> {
    type In = C;
    type Mid = f32;
    type Out = D;
    type Weight = f32;
    type Fold = Products<C, A, B>;
    type FoldOnGpu = Products<C, A, B>;
    const NAME: &'static str = K::NAME;
    const STEP: usize = K::STEP;

    #[inline(always)]
    fn size(&self) -> [usize; 2] {
        [self.0.taps(), self.1.taps()]
    }

    #[inline(always)]
    fn weight(&self, is_column: bool, position: usize) -> f32 {
        if is_column { self.1.weight(position) } else { self.0.weight(position) }
    }

    #[inline(always)]
    fn widen(element: C) -> f32 {
        element.to_f32()
    }

    #[inline(always)]
    fn finish(&self, sum: f32) -> D {
        D::from_f32(sum)
    }
}

/// The weighted sums of each channel, as pixels of type `Q`.
pub(super) fn weighted<K: Kind, Q: Pixel, P: Pixel, O: Op<Item = P>, A: Line, B: Line>(
    image: O,
    (rows, columns): (A, B),
    border: Border<P>,
) -> Result<Stencil<O, Q, Separable<Weighted<K, P::Channel, Q::Channel, A, B>>>> {
    // SAFETY: the window is from one channel to the other.
    unsafe { channelwise(image, border, Separable(Weighted(rows, columns, PhantomData))) }
}

kind!(Given, "separable");

/// OpenCV's `sepFilter2D`: [`convolve`](super::convolve) with the kernel `down[i] * across[j]`, at a cost that
/// grows only with its sides. Its [anchor](crate::Expr::anchor) can be moved.
///
/// ```
/// use matx::imaging::{Clamp, separable};
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 2], vec![0u8, 40, 80, 120])?;
/// let soft = separable(&x, [0.25, 0.5, 0.25], &vec![1.0], Clamp)?;
/// assert_eq!(soft.to_vec()?, [20, 60, 60, 100]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If there are no weights along an axis, or too many.
pub fn separable<P: Pixel, X: Operand<Item = P>, A: Weights, B: Weights, E: Into<Border<P>>>(
    image: X,
    down: A,
    across: B,
    border: E,
) -> Result<Stencil<X::Node, P, Separable<Weighted<Given, P::Channel, P::Channel, A::Held, B::Held>>>>
{
    weighted::<Given, P, _, _, _, _>(image.node(), (down.held()?, across.held()?), border.into())
}
