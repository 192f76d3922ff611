//! A borrowed view that can be written.

use std::marker::PhantomData;

use matx_core::engine::{Home, Strided};
use matx_core::rank::Smaller;
use matx_core::shape::{self, Int};
use matx_core::views::Layout;
use matx_core::{Element, Rank, ViewOf, Views, ensure, s};

use crate::device::CPU;
use crate::device::Device;
use crate::device::failure::host;
use crate::error::Result;

/// A mutable view with `N` axes. See [`ViewMutOf`] for its methods.
pub type ViewMut<'a, T, const N: usize> = ViewMutOf<'a, T, [usize; N]>;

/// A strided view in which no two indices share an element, so that it can be a destination.
///
/// ```
/// use matx::prelude::*;
///
/// let mut a = Tensor::<i32, 2>::zeros([2, 3])?;
/// a.view_mut().slice(s![.., ..;2])?.assign(7).run()?;
/// assert_eq!(a.to_vec()?, [7, 0, 7, 7, 0, 7]);
/// # Ok::<(), matx::Error>(())
/// ```
#[must_use]
pub struct ViewMutOf<'a, T, R: Rank> {
    pub(crate) raw: Strided<T, R>,
    pub(crate) device: &'a Device,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: Element, R: Rank> ViewMutOf<'a, T, R> {
    /// # Safety
    /// `raw` describes distinct, aligned, initialised elements on `device`, which nothing else
    /// uses for `'a`.
    pub(crate) unsafe fn from_strided(raw: Strided<T, R>, device: &'a Device) -> Self {
        ViewMutOf { raw, device, borrow: PhantomData }
    }

    /// Views a host slice as a packed row-major array, for use on the CPU.
    ///
    /// # Errors
    /// If `shape` has another number of elements than `data`.
    pub fn from_slice(shape: R, data: &'a mut [T]) -> Result<Self> {
        matx_core::shape::check_len(shape, data.len())?;
        let layout = Layout::packed(data.as_mut_ptr().expose_provenance(), shape, size_of::<T>());
        // SAFETY: the layout covers each element of `data` once, and that is borrowed for `'a`.
        Ok(unsafe { Self::from_strided(Strided::new(layout, Home::HOST), &CPU) })
    }

    /// The length of each axis.
    pub fn shape(&self) -> R {
        self.raw.layout.shape
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// A read-only view of the same elements.
    pub fn view(&self) -> ViewOf<'_, T, R> {
        // SAFETY: nothing writes while `self` is borrowed.
        unsafe { ViewOf::from_strided(host::readable(self.raw)) }
    }

    /// A shorter borrow of the same elements, to rearrange without giving this one up.
    pub fn view_mut(&mut self) -> ViewMutOf<'_, T, R> {
        ViewMutOf { ..*self }
    }

    /// The same elements in another shape. One length may be -1.
    ///
    /// # Errors
    /// If the number of elements differs, or strides cannot express the new shape.
    pub fn reshape<const N: usize>(self, shape: [impl Int; N]) -> Result<ViewMut<'a, T, N>>
    where
        [usize; N]: Rank,
    {
        let layout = self.raw.layout.reshaped(shape)?;
        // SAFETY: restriding keeps each element once.
        Ok(unsafe { self.with_layout(layout) })
    }

    /// The elements in one row.
    ///
    /// # Errors
    /// If they are not evenly spaced.
    pub fn flatten(self) -> Result<ViewMut<'a, T, 1>> {
        self.reshape([-1])
    }

    /// The same bytes as another type. See [`ViewOf::reinterpret`].
    ///
    /// # Errors
    /// If rows are not contiguous, do not hold a whole number of `U`, or are not aligned for it.
    pub fn reinterpret<U: Element>(self) -> Result<ViewMutOf<'a, U, R>> {
        let raw = self.raw.reinterpret()?;
        // SAFETY: these are the same bytes, and any bytes are both a `T` and a `U`.
        Ok(unsafe { ViewMutOf::from_strided(raw, self.device) })
    }

    /// The parts before and from position `at` of an axis, which can be written separately.
    ///
    /// # Errors
    /// If there is no such axis, or it is shorter than `at`.
    pub fn split_at(self, axis: impl Int, at: usize) -> Result<(Self, Self)> {
        let (mut before, mut after) = (self.raw, self.raw);
        let (axis, shape) = (shape::axis(axis, R::N)?, self.shape());
        ensure!(at <= shape[axis], "cannot split axis {axis} of shape {shape:?} at {at}");
        (before.layout.shape[axis], after.layout.shape[axis]) = (at, shape[axis] - at);
        after.layout.origin = self.raw.layout.locate(R::ZERO.with(axis, at));
        Ok((ViewMutOf { raw: before, ..self }, ViewMutOf { raw: after, ..self }))
    }

    /// One view for each position of the first axis, such as the planes of an image.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let pairs = Tensor::from_vec([2], vec![[1, 10], [2, 20]])?;
    /// let mut planar = Tensor::zeros([2, 2])?;
    /// let [mut low, mut high] = planar.view_mut().unstack()?;
    /// (&mut low, &mut high).assign(apply(|[a, b]| (a, b), &pairs)).run()?;
    /// assert_eq!(planar.to_vec()?, [1, 2, 10, 20]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the length of that axis is not `K`.
    pub fn unstack<const K: usize>(self) -> Result<[ViewMutOf<'a, T, Smaller<R>>; K]> {
        let shape = self.shape();
        ensure!(
            shape.as_ref().first() == Some(&K),
            "cannot unstack shape {shape:?} into {K} parts"
        );
        // The copies of `self` are each cut down to a different position.
        Ok(std::array::from_fn(|k| ViewMutOf { ..self }.slice(s![k]).expect("it is on the axis")))
    }
}

impl<'a, T: Element> ViewMut<'a, T, 1> {
    /// The bytes as an image of another type. See [`ViewOf::pitched`].
    ///
    /// # Errors
    /// If the bytes are too few, have gaps or are misaligned, or the pitch is shorter than a row.
    pub fn pitched<U: Element>(
        self,
        shape: [usize; 2],
        pitch_bytes: usize,
    ) -> Result<ViewMut<'a, U, 2>> {
        let raw = self.raw.pitched(shape, pitch_bytes)?;
        // SAFETY: the rows lie apart within the same bytes, and any bytes are both a `T` and a `U`.
        Ok(unsafe { ViewMutOf::from_strided(raw, self.device) })
    }
}

// SAFETY: a part that reaches each element once is as exclusive as the whole.
unsafe impl<'a, T: Element, R: Rank> Views for ViewMutOf<'a, T, R> {
    type Rank = R;
    type View<Q: Rank> = ViewMutOf<'a, T, Q>;
    type Space = [usize; 1];

    fn layout(&self) -> Layout<[usize; 1], R> {
        self.raw.layout
    }

    unsafe fn with_layout<Q: Rank>(self, layout: Layout<[usize; 1], Q>) -> ViewMutOf<'a, T, Q> {
        ViewMutOf { raw: self.raw.with_layout(layout), device: self.device, borrow: PhantomData }
    }
}
