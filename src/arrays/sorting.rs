//! The methods that sort, and that select by order.

use matx_core::nodes::{gather, sized};
use matx_core::order::{
    ArgSort, ArgSorted, Ordered, Quantile, Selected, Side, Sort, Sorted, Top, searchsorted,
};
use matx_core::shape::Int;
use matx_core::stages::Halves;
use matx_core::{Expr, Op, Operand, Views, s, take};

use crate::algorithms::assign::Evaluate;
use crate::algorithms::compact::Compact;
use crate::error::Result;
use crate::tensor::{Tensor, TensorOf};

/// Sorting and selection, for `&Tensor`, views and expressions of integers, floats or `bool`. As in NumPy, NaN
/// comes after every number.
///
/// ```
/// use matx::prelude::*;
///
/// let x = Tensor::from_vec([2, 3], vec![3.0f32, 1., 2., 5., 5., 4.])?;
/// assert_eq!(x.sort(-1).to_vec()?, [1., 2., 3., 4., 5., 5.]);
/// assert_eq!(x.argsort(-1).descending().to_vec()?, [0, 2, 1, 0, 1, 2]);
/// assert_eq!((&x - x.median().axis(1).keepdims()).to_vec()?, [1., -1., 0., 0., 0., -1.]);
///
/// let (best, places) = x.top_k(1, -1)?.to_tensor()?;
/// assert_eq!((best.to_vec()?, places.to_vec()?), (vec![3., 5.], vec![0, 0]));
/// assert_eq!(x.unique_counts()?.1.to_vec()?, [1, 1, 1, 1, 2]);
/// # Ok::<(), matx::Error>(())
/// ```
pub trait Sorting: Operand<Item: Ordered> {
    /// The items in order along an axis, from the least up unless it is made `.descending()`. -0 comes before 0.
    fn sort(self, axis: impl Int) -> Sort<Self::Node> {
        Sorted::along(self.node(), axis)
    }

    /// The positions along an axis that would sort it. Equal items, such as -0 and 0 or two NaNs, keep their order.
    fn argsort(self, axis: impl Int) -> ArgSort<Self::Node> {
        ArgSorted::along(self.node(), axis)
    }

    /// The `k` greatest items along an axis, from the greatest down, and their positions on it. NaN is the
    /// greatest, and of equals the earliest comes first. Both are lazy, and one run finds them together.
    ///
    /// # Errors
    /// If there is no such axis, or it has fewer than `k` items, or more than 2^32 - 2.
    fn top_k(self, k: usize, axis: impl Int) -> Result<Halves<Top<Self::Node>>> {
        Ok(Top::along(self.node(), k, axis, true)?)
    }

    /// [`top_k`](Self::top_k), of the least items, from the least up.
    ///
    /// # Errors
    /// As there.
    fn bottom_k(self, k: usize, axis: impl Int) -> Result<Halves<Top<Self::Node>>> {
        Ok(Top::along(self.node(), k, axis, false)?)
    }

    /// The middle item, or the mean of the middle two. See [`quantile`](Self::quantile).
    fn median(self) -> Quantile<Self::Node> {
        self.quantile(0.5)
    }

    /// The value that lies this fraction of the way through the sorted items, interpolated linearly, or NaN if there
    /// is one. That of integers is an `f64`. Of nothing, or for a fraction outside 0 to 1, it is an error.
    fn quantile(self, fraction: f64) -> Quantile<Self::Node> {
        Selected::all(self.node(), fraction)
    }

    /// The distinct items, in order. All NaNs count as one, and so do both zeros. It waits, to learn how many there are.
    ///
    /// # Errors
    /// As for [`Evaluate::to_vec`].
    fn unique(self) -> Result<Tensor<Self::Item, 1>> {
        let sorted = Sorted::flat(self.node()).to_tensor()?;
        sorted.select(starts_run(&sorted))
    }

    /// [`unique`](Self::unique), and how often each occurs.
    ///
    /// # Errors
    /// As there.
    fn unique_counts(self) -> Result<(Tensor<Self::Item, 1>, Tensor<i64, 1>)> {
        runs(&Sorted::flat(self.node()).to_tensor()?)
    }

    /// [`unique`](Self::unique), and for each item its position among those.
    ///
    /// # Errors
    /// As there.
    fn unique_inverse(self) -> Result<(Tensor<Self::Item, 1>, TensorOf<i64, Self::Shape>)> {
        let items = self.node().expr();
        let distinct = items.unique()?;
        let inverse = searchsorted(&distinct, items, Side::Left)?.to_tensor()?;
        Ok((distinct, inverse))
    }
}

impl<X: Operand<Item: Ordered>> Sorting for X {}

/// Whether each item differs from the one before it.
fn starts_run<T: Ordered>(sorted: &Tensor<T, 1>) -> Expr<impl Op<Item = bool, Rank = [usize; 1]>> {
    gather("starts", (sorted.view(),), sorted.shape(), |(sorted,), [k]| {
        (k == 0) | (sorted[[k]].tied_key() != sorted[[k.saturating_sub(1)]].tied_key())
    })
}

/// The first item of each run of equals, and its length.
fn runs<T: Ordered>(sorted: &Tensor<T, 1>) -> Result<(Tensor<T, 1>, Tensor<i64, 1>)> {
    let (starts, len) = (starts_run(sorted).nonzero()?, sorted.len() as i64);
    let (starts, [runs]) = sized(starts.slice(s![0])?)?;
    let lengths = gather(
        "lengths",
        (starts,),
        [runs],
        move |(starts,), [k]| if k + 1 < runs { starts[[k + 1]] } else { len } - starts[[k]],
    );
    Ok((take(sorted, starts, 0)?.to_tensor()?, lengths.to_tensor()?))
}
