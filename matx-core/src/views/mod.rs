//! Views: the same elements, rearranged without copying.

mod layout;
mod pitched;
mod reinterpret;
mod slice;
mod view;

#[doc(hidden)]
pub use layout::Layout;
pub use slice::Slices;
#[doc(hidden)]
pub use slice::{Slice, SlicePart, SliceRange, Stepped};
pub use view::{View, ViewOf};

use crate::ensure;
use crate::error::Result;
use crate::rank::{Larger, Minus, Rank, Smaller};
use crate::shape::{self, Int};

/// The views that `&Tensor`, views, mutable views and expressions all have.
///
/// No two indices of these views share an element, so the mutable ones can be destinations.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 3], vec![1, 2, 3, 4, 5, 6])?;
/// assert_eq!(b.t().to_vec()?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!((&b * 10).flip(-1)?.diagonal(0)?.to_vec()?, [30, 50]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// # Safety
/// `with_layout` is sound for any layout that reaches only what `layout` reaches.
pub unsafe trait Views: Sized {
    /// The rank before the view is taken.
    type Rank: Rank;
    /// A view of rank `Q`.
    type View<Q: Rank>;
    #[doc(hidden)]
    type Space: Rank;

    #[doc(hidden)]
    fn layout(&self) -> Layout<Self::Space, Self::Rank>;

    /// # Safety
    /// `layout` reaches only what `self.layout()` reaches, and each element once unless `Self`
    /// is [`SharedViews`].
    #[doc(hidden)]
    unsafe fn with_layout<Q: Rank>(self, layout: Layout<Self::Space, Q>) -> Self::View<Q>;

    /// Reverses the order of the axes, which transposes a matrix.
    fn t(self) -> Self::View<Self::Rank> {
        let layout = self.layout().reversed_axes();
        rearrange(self, layout)
    }

    /// Reorders the axes: axis `k` of the view is axis `axes[k]`.
    ///
    /// # Errors
    /// Unless `axes` lists each axis once.
    fn permute<I: Int>(self, axes: impl AsRef<[I]>) -> Result<Self::View<Self::Rank>> {
        let (axes, layout) = (axes.as_ref(), self.layout());
        ensure!(
            axes.len() == Self::Rank::N,
            "axes {axes:?} do not permute shape {:?}",
            layout.shape
        );
        shape::axis_mask::<Self::Rank>(axes)?;
        let order = Rank::from_fn(|k| axes[k].wide().rem_euclid(axes.len() as i128) as usize);
        Ok(rearrange(self, layout.permuted(order)))
    }

    /// Reverses the elements along an axis.
    ///
    /// # Errors
    /// If there is no such axis.
    fn flip(self, axis: impl Int) -> Result<Self::View<Self::Rank>> {
        self.layout().flipped(axis).map(|layout| rearrange(self, layout))
    }

    /// Takes the part that [`s!`](crate::s) lists.
    ///
    /// # Errors
    /// If a position is out of bounds, a step is 0, or there are more parts than axes.
    fn slice<D: Rank>(self, slices: Slices<D>) -> Result<Self::View<Minus<Self::Rank, D>>> {
        self.layout().sliced(slices.parts()).map(|layout| rearrange(self, layout))
    }

    /// Takes a range of an axis that is known only at run time.
    ///
    /// # Errors
    /// If there is no such axis, or the range is not within it.
    fn narrow(
        self,
        axis: impl Int,
        range: core::ops::Range<usize>,
    ) -> Result<Self::View<Self::Rank>> {
        self.layout().narrowed(axis, range).map(|layout| rearrange(self, layout))
    }

    /// Drops an axis of length 1.
    ///
    /// # Errors
    /// If there is no such axis, or it has another length.
    fn squeeze(self, axis: impl Int) -> Result<Self::View<Smaller<Self::Rank>>> {
        self.layout().squeezed(axis).map(|layout| rearrange(self, layout))
    }

    /// Inserts an axis of length 1. Position -1 is after the last axis.
    ///
    /// # Errors
    /// If there is no such position, or the rank is already 8.
    fn unsqueeze(self, position: impl Int) -> Result<Self::View<Larger<Self::Rank>>> {
        self.layout().unsqueezed(position).map(|layout| rearrange(self, layout))
    }

    /// Replaces the last two axes by their diagonal, `offset` places above the main one.
    ///
    /// # Errors
    /// If there are fewer than two axes.
    fn diagonal(self, offset: impl Int) -> Result<Self::View<Smaller<Self::Rank>>> {
        self.layout().diagonal(offset).map(|layout| rearrange(self, layout))
    }
}

/// The views in which indices may share an element. They are for reading only.
///
/// # Safety
/// Nothing can be written through `Self::View`.
pub unsafe trait SharedViews: Views {
    /// Sliding windows of length `len` along an axis, `hop` apart. That axis then counts the
    /// windows, and a new last axis runs within each.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let signal = Tensor::from_vec([5], vec![1, 2, 3, 4, 5])?;
    /// assert_eq!(signal.windows(0, 3, 2)?.to_vec()?, [1, 2, 3, 3, 4, 5]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such axis, it is shorter than `len`, or `hop` is 0.
    fn windows(
        self,
        axis: impl Int,
        len: usize,
        hop: usize,
    ) -> Result<Self::View<Larger<Self::Rank>>> {
        self.layout().windows(axis, len, hop).map(|layout| rearrange(self, layout))
    }
}

fn rearrange<V: Views, Q: Rank>(view: V, layout: Layout<V::Space, Q>) -> V::View<Q> {
    // SAFETY: the callers above derive `layout` from the view's own, by steps that stay within it.
    // Only `windows` repeats elements, and that needs `SharedViews`.
    unsafe { view.with_layout(layout) }
}
