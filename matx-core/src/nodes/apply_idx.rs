//! A closure of the whole index.

use core::marker::PhantomData;

use crate::engine::{Binder, Check};
use crate::ensure;
use crate::error::Result;
use crate::expr::Expr;
use crate::op::Op;
use crate::rank::Rank;
use crate::shape::ANY;

/// The node of [`apply_idx`].
#[derive(Clone, Copy)]
pub struct ApplyIdx<F, R>(F, PhantomData<R>);

/// Computes each element from its index. The shape is the destination's, whose rank it must have.
///
/// ```
/// use matx::prelude::*;
///
/// let mut a = Tensor::zeros([2, 3])?;
/// a.assign(apply_idx(|[i, j]| 10 * i + j)).run()?;
/// assert_eq!(a.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), matx::Error>(())
/// ```
pub fn apply_idx<T, F, const N: usize>(f: F) -> Expr<ApplyIdx<F, [usize; N]>>
where
    T: Copy,
    F: Fn([usize; N]) -> T + Copy + Send + Sync,
{
    Expr(ApplyIdx(f, PhantomData))
}

impl<T: Copy, F: Fn(R) -> T + Copy + Send + Sync, R: Rank> Op for ApplyIdx<F, R> {
    type Item = T;
    type Rank = R;

    #[inline(always)]
    fn size(&self) -> R {
        R::from_fn(|_| ANY)
    }

    #[inline(always)]
    fn eval(&self, index: R) -> T {
        self.0(index)
    }

    fn bind<Q: Rank>(&mut self, binder: &mut Binder<Q>) -> Result<()> {
        ensure!(
            R::N == Q::N,
            "an `apply_idx` closure of rank {} cannot compute shape {:?}, which has rank {}",
            R::N,
            binder.shape,
            Q::N
        );
        binder.computed(self)
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("apply_idx")
    }
}
