//! Constants, and closures with a shape.

use num_traits::{One, Zero};

use crate::engine::{Binder, Check, Hints, Sizing};
use crate::error::Result;
use crate::nodes::gather;
use crate::{Element, Expr, Op, Rank, ensure, shape};

/// The node of [`full`].
#[derive(Clone, Copy)]
pub struct Full<T, R>(T, R);

impl<T, R: Rank> Full<T, R> {
    fn checked(&self) -> Result<R> {
        // To the nodes above, that length would mean any.
        ensure!(!self.1.as_ref().contains(&shape::ANY), "shape {:?} overflows", self.1);
        shape::count(self.1).map(|_| self.1)
    }
}

impl<T: Element, R: Rank> Op for Full<T, R> {
    type Item = T;
    type Rank = R;
    const HINTS: Hints = Hints::CONSTANT;

    #[inline(always)]
    fn size(&self) -> R {
        self.1
    }

    #[inline(always)]
    fn eval(&self, _: R) -> T {
        self.0
    }

    fn checked_size(&self, _: &mut Sizing) -> Result<R> {
        self.checked()
    }

    fn bind<Q: Rank>(&mut self, binder: &mut Binder<Q>) -> Result<()> {
        binder.check(self.checked()?.as_ref())
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("full")
    }
}

/// One value at every index of `shape`.
///
/// ```
/// use matx::prelude::*;
///
/// assert_eq!((matx::full([2, 2], 5) + matx::eye(2)).to_vec()?, [6, 5, 5, 6]);
/// # Ok::<(), matx::Error>(())
/// ```
pub fn full<T: Element, const N: usize>(shape: [usize; N], value: T) -> Expr<Full<T, [usize; N]>> {
    Expr(Full(value, shape))
}

/// Zero at every index of `shape`.
pub fn zeros<T: Element + Zero, const N: usize>(shape: [usize; N]) -> Expr<Full<T, [usize; N]>> {
    full(shape, T::zero())
}

/// One at every index of `shape`.
pub fn ones<T: Element + One, const N: usize>(shape: [usize; N]) -> Expr<Full<T, [usize; N]>> {
    full(shape, T::one())
}

/// The identity matrix with `n` rows.
pub fn eye<T: Element + Zero + One>(n: usize) -> Expr<impl Op<Item = T, Rank = [usize; 2]>> {
    gather("eye", (), [n, n], |(), [i, j]| if i == j { T::one() } else { T::zero() })
}

/// The value of a closure at each index of `shape`: an [`apply_idx`](crate::apply_idx) with a shape.
pub fn from_fn<T: Copy, R: Rank>(
    shape: R,
    f: impl Fn(R) -> T + Copy + Send + Sync,
) -> Expr<impl Op<Item = T, Rank = R>> {
    gather(
        "from_fn",
        (),
        shape,
        #[inline(always)]
        move |(), index| f(index),
    )
}
