//! Any closure over a neighbourhood whose size only a run knows.

use core::marker::PhantomData;

use super::{
    Border, Form, Neighbourhood, Plain, Planes, Stencil, Taps, WindowItem, Windowed, last_three,
};
use crate::engine::{Lanes, Mode, fault, fixed};
use crate::error::Result;
use crate::{Element, IntoOp, Rank};

/// One window of [`stencil_sized`], with `N` axes.
#[derive(Clone, Copy)]
pub struct Neighbours<'a, T, const N: usize> {
    planes: Planes<T>,
    size: [usize; 3],
    window: PhantomData<&'a T>,
}

impl<T: Copy, const N: usize> Neighbours<'_, T, N> {
    /// The length of each side.
    #[inline(always)]
    pub fn size(&self) -> [usize; N] {
        core::array::from_fn(|k| self.size[3 - N + k])
    }

    /// The element at an index, which counts from the window's first.
    ///
    /// # Panics
    /// If that is outside the window.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: [usize; N]) -> T {
        let mut at = [0; 3];
        for k in 0..N {
            if index[k] >= self.size[3 - N + k] {
                fault::out_of_bounds(index[k], self.size[3 - N + k]);
            }
            at[3 - N + k] = index[k];
        }
        // SAFETY: it is within the window.
        unsafe { self.planes.down(at[0], at[1]).get(at[2], false) }
    }

    /// The elements, in row-major order.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = T> {
        let (planes, [depth, height, width]) = (self.planes, self.size);
        let rows =
            (0..depth).flat_map(move |slice| (0..height).map(move |row| planes.down(slice, row)));
        // SAFETY: each is within the window, which the iterator borrows as this does.
        rows.flat_map(move |row| (0..width).map(move |column| unsafe { row.get(column, false) }))
    }
}

/// A closure over windows whose size only a run knows.
#[derive(Clone, Copy)]
pub struct Open<T, F, const N: usize>(F, [usize; 3], PhantomData<fn(T)>);

impl<T: Copy, U: Copy, F, const N: usize> Neighbourhood for Open<T, F, N>
where
    F: Fn(Neighbours<'_, T, N>) -> U + Copy + Send + Sync,
{
    type In = T;
    type Out = U;
    const NAME: &'static str = "stencil";
    const FORM: Form = Form { axes: N, is_total: false, groups: 1, ..Form::SIZED };

    #[inline(always)]
    fn size(&self) -> [usize; 3] {
        self.1
    }

    #[inline(always)]
    unsafe fn lanes<M: Mode>(&self, taps: Taps<T, M>) -> Lanes<U, M> {
        let size = Rank::from_fn(|k| if k + N >= 3 { fixed(self.1[k]) } else { 1 });
        Lanes::from_fn(
            #[inline(always)]
            |lane| {
                let planes = taps.planes.along(taps.skew.wrapping_add(lane), 1);
                self.0(Neighbours { planes, size, window: PhantomData })
            },
        )
    }
}

/// [`stencil`](super::stencil) with a size that is known only at run time, over the last one, two or three axes.
///
/// ```
/// use matx::imaging::{Clamp, stencil_sized};
/// use matx::prelude::*;
///
/// let (x, width) = (Tensor::from_vec([1, 5], vec![3, 1, 4, 1, 5])?, 3);
/// let peaks = stencil_sized(&x, [1, width], Clamp, move |window| {
///     window.iter().all(|other| other <= window.at([0, width / 2]))
/// })?;
/// assert_eq!(peaks.to_vec()?, [true, false, true, false, true]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Errors
/// As there.
pub fn stencil_sized<T: WindowItem, U: Element, X: IntoOp<T>, F, const N: usize>(
    input: X,
    size: [usize; N],
    border: impl Into<Border<T>>,
    f: F,
) -> Result<Stencil<X::Op, U, Plain<Open<T, F, N>>>>
where
    [usize; N]: Rank,
    F: Fn(Neighbours<'_, T, N>) -> U + Copy + Send + Sync,
{
    const { assert!(matches!(N, 1..=3), "a window has one to three axes") };
    let window = Plain(Open(f, last_three(size), PhantomData));
    // SAFETY: the window takes whole items, and gives whole results.
    unsafe { Windowed::over(input.into_op(), border.into(), window) }
}
