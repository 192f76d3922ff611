//! From a sensor's mosaic to `[r, g, b]`.

use core::hint::select_unpredictable as pick;
use core::num::Wrapping;
use core::ops::{Add, Mul, Shr, Sub};

use super::channels::Truncated;
use super::{Border, Channel, Linear, images};
use crate::engine::{Access, Mode, fixed};
use crate::error::Result;
use crate::nodes::sized;
use crate::sealed::Sealed;
use crate::windows::{Extent, Fixed, OfWindow, Plane, Windowed, last_three};
use crate::{Operand, ensure};

/// The colours of a mosaic's first two pixels, and then of the two below them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Bayer {
    Rggb,
    Grbg,
    Gbrg,
    Bggr,
}

/// The 5×5 demosaicing of Malvar, He and Cutler (2004), which corrects each colour by the others' gradients.
#[derive(Clone, Copy, Debug)]
pub struct Malvar;

/// An integer with room for a weighted sum of levels.
pub trait Wide:
    Copy
    + Ord
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Shr<usize, Output = Self>
{
    fn of(level: u16) -> Self;
    fn level(self) -> u32;
}

macro_rules! wide {
    ($($int:ty)*) => {$(
        impl Wide for Wrapping<$int> {
            #[inline(always)]
            fn of(level: u16) -> Self {
                Wrapping(level as $int)
            }

            #[inline(always)]
            fn level(self) -> u32 {
                self.0 as u32
            }
        }
    )*};
}
wide!(i16 i32);

/// What a mosaic holds: `u8` or `u16`.
pub trait Level: Channel + Truncated + Into<u16> {}

impl Level for u8 {}

impl Level for u16 {}

/// How [`demosaic`] finds the missing colours: [`Linear`] or [`Malvar`].
pub trait Demosaicing: Copy + Send + Sync + Sealed {
    #[doc(hidden)]
    type Extent: Extent;

    /// The pixel's own colour, and estimates of those that lie beside it, above it, on all four sides and on the
    /// corners. `top` is the greatest level.
    #[doc(hidden)]
    fn estimates<C: Level, N: Wide>(window: <Self::Extent as Extent>::Array<C>, top: N) -> [N; 5];
}

impl Sealed for Linear {}

impl Demosaicing for Linear {
    type Extent = Plane<3, 3>;

    #[inline(always)]
    fn estimates<C: Level, N: Wide>(
        [[nw, n, ne], [w, own, e], [sw, s, se]]: [[C; 3]; 3],
        _: N,
    ) -> [N; 5] {
        let pair = |a: C, b: C| N::of(a.into()) + N::of(b.into()) + N::of(1);
        let (beside, above) = (pair(w, e), pair(n, s));
        [
            N::of(own.into()),
            beside >> 1,
            above >> 1,
            (beside + above) >> 2,
            (pair(nw, sw) + pair(ne, se)) >> 2,
        ]
    }
}

impl Sealed for Malvar {}

impl Demosaicing for Malvar {
    type Extent = Plane<5, 5>;

    #[inline(always)]
    fn estimates<C: Level, N: Wide>(rows: [[C; 5]; 5], top: N) -> [N; 5] {
        let [
            [_, _, nn, _, _],
            [_, nw, n, ne, _],
            [ww, w, own, e, ee],
            [_, sw, s, se, _],
            [_, _, ss, _, _],
        ] = rows;
        let (pair, k) = (|a: C, b: C| N::of(a.into()) + N::of(b.into()), N::of);
        let (own, corners) = (N::of(own.into()), pair(nw, sw) + pair(ne, se));
        let (beside, above, far_beside, far_above) =
            (pair(w, e), pair(n, s), pair(ww, ee), pair(nn, ss));
        let level = |sixteenths: N| ((sixteenths + k(8)) >> 4).max(k(0)).min(top);
        [
            own,
            level(k(10) * own + k(8) * beside - k(2) * (corners + far_beside) + far_above),
            level(k(10) * own + k(8) * above - k(2) * (corners + far_above) + far_beside),
            level(k(8) * own + k(4) * (beside + above) - k(2) * (far_beside + far_above)),
            level(k(12) * own + k(4) * corners - k(3) * (far_beside + far_above)),
        ]
    }
}

/// The method `D` for levels `C`, and whether the rows and the columns of red are odd.
#[derive(Clone, Copy)]
struct Mosaic<C, D>([usize; 2], core::marker::PhantomData<(C, D)>);

impl<C: Level, D: Demosaicing> Mosaic<C, D> {
    #[inline(always)]
    fn colours<N: Wide>(
        &self,
        window: <D::Extent as Extent>::Array<C>,
        is_odd: [bool; 2],
    ) -> [C; 3] {
        let [own, beside, above, sides, corners] =
            D::estimates(window, N::of(C::truncated(!0).into()));
        let (is_red_row, is_red_column) =
            (is_odd[0] == (self.0[0] == 1), is_odd[1] == (self.0[1] == 1));
        let red =
            pick(is_red_row, pick(is_red_column, own, beside), pick(is_red_column, above, corners));
        let green = pick(is_red_row == is_red_column, sides, own);
        let blue =
            pick(is_red_row, pick(is_red_column, corners, above), pick(is_red_column, beside, own));
        [C::truncated(red.level()), C::truncated(green.level()), C::truncated(blue.level())]
    }
}

impl<C: Level, D: Demosaicing> OfWindow<<D::Extent as Extent>::Array<C>> for Mosaic<C, D> {
    type Output = [C; 3];
    const NAME: &'static str = "demosaic";

    #[inline(always)]
    fn tailored(&self) -> Self {
        Mosaic([fixed(self.0[0]), fixed(self.0[1])], self.1)
    }

    #[inline(always)]
    fn call<M: Mode>(&self, window: <D::Extent as Extent>::Array<C>, is_odd: [bool; 2]) -> [C; 3] {
        // A CPU's vectors hold twice as many narrow sums, whereas a GPU would have to trim each.
        if const { size_of::<C>() == 1 && matches!(M::ACCESS, Access::Host) } {
            self.colours::<Wrapping<i16>>(window, is_odd)
        } else {
            self.colours::<Wrapping<i32>>(window, is_odd)
        }
    }
}

/// A Bayer mosaic as `[r, g, b]`. With [`Linear`] it is OpenCV's `demosaicing`, but at the very edge, which is
/// mirrored here.
///
/// ```
/// use matx::imaging::{Bayer, Linear, demosaic};
/// use matx::prelude::*;
///
/// let raw = Tensor::from_vec([2, 2], vec![200u8, 90, 90, 10])?;
/// assert_eq!(demosaic(&raw, Bayer::Rggb, Linear)?.to_vec()?, [[200, 90, 10]; 4]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// If the mosaic has just one row or one column, and so lacks a colour.
pub fn demosaic<C: Level, X: Operand<Item = C>, D: Demosaicing>(
    mosaic: X,
    pattern: Bayer,
    _method: D,
) -> Result<images!([C; 3], X)> {
    let (mosaic, shape) = sized(mosaic)?;
    ensure!(!last_three(shape)[1..].contains(&1), "a mosaic of shape {shape:?} lacks a colour");
    let red =
        Mosaic::<C, D>([pattern as usize / 2, pattern as usize % 2], core::marker::PhantomData);
    // SAFETY: the window takes whole items, and gives whole results.
    unsafe {
        Windowed::<_, [C; 3], _>::over(mosaic, Border::Mirror, Fixed::<C, D::Extent, _>::new(red))
    }
}
