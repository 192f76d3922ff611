//! A borrowed, strided view of memory.

use core::marker::PhantomData;
use core::ops::Index;

use super::{Layout, SharedViews, Views};
use crate::element::Element;
use crate::engine::{
    Access, Binder, ByLane, Check, Cursor, Depth, Hints, Home, Mode, Strided, Twins, fault, twins,
};
use crate::error::Result;
use crate::op::Op;
use crate::rank::Rank;
use crate::stages::Planner;

/// A read-only view with `N` axes. See [`ViewOf`] for its methods.
pub type View<'a, T, const N: usize> = ViewOf<'a, T, [usize; N]>;

/// A read-only strided view. It is `Copy`, so a `move` closure can capture and index it.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([3], vec![1, 2, 3])?;
/// let mut a = Tensor::zeros([3])?;
/// let src = b.view();
/// a.assign(apply_idx(move |[i]| src[[2 - i]])).run()?;
/// assert_eq!(a.to_vec()?, [3, 2, 1]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// Indexing checks the bounds, that the code runs on the device that holds the memory, and that the
/// tensor has not failed.
#[derive(Clone, Copy)]
#[must_use]
pub struct ViewOf<'a, T, R: Rank> {
    pub(crate) raw: Strided<T, R>,
    /// Once it is bound: 0, or if its rows are packed, the widest word that they all start on, in bytes.
    alignment: usize,
    /// What equal views of one tree have in common.
    class: usize,
    borrow: PhantomData<&'a T>,
}

impl<'a, T: Element, R: Rank> ViewOf<'a, T, R> {
    /// # Safety
    /// For `'a`, `raw` describes aligned, initialised elements that nothing changes.
    #[doc(hidden)]
    pub unsafe fn from_strided(raw: Strided<T, R>) -> Self {
        ViewOf { raw, alignment: 0, class: 0, borrow: PhantomData }
    }

    #[doc(hidden)]
    pub fn strided(&self) -> Strided<T, R> {
        self.raw
    }

    /// Binds a view that is at this home, or whose memory is still to be found.
    pub(crate) fn bind_at<Q: Rank>(
        &mut self,
        home: Option<Home>,
        binder: &mut Binder<Q>,
    ) -> Result<()> {
        let widest = if binder.is_shifted { 1 } else { usize::MAX };
        self.raw.bind_at(home, binder)?;
        self.alignment =
            if binder.is_one_row { self.raw.alignment_over(0) } else { self.raw.alignment() }
                .min(widest);
        Ok(())
    }

    /// `Op::number`, for a view that is equal to any other with this `identity`.
    pub(crate) fn number_as<I: Copy>(&mut self, identity: &I, twins: &mut Twins) -> usize {
        let strides = self.raw.layout.strides;
        let moving =
            strides.as_ref().iter().fold(0, |bits, &[stride]| bits << 1 | u32::from(stride != 0));
        let number = twins.number::<(Self, I), _>(identity, &[], moving);
        self.class = twins.class(number);
        number
    }

    /// Views a host slice as a packed row-major array, for use on the CPU.
    ///
    /// # Errors
    /// If `shape` has another number of elements than `data`.
    pub fn from_slice(shape: R, data: &'a [T]) -> Result<Self> {
        crate::shape::check_len(shape, data.len())?;
        let layout = Layout::packed(data.as_ptr().expose_provenance(), shape, size_of::<T>());
        // SAFETY: the layout covers exactly `data`, which is borrowed for `'a`.
        Ok(unsafe { Self::from_strided(Strided::new(layout, Home::HOST)) })
    }

    /// The length of each axis.
    #[inline(always)]
    pub fn shape(&self) -> R {
        self.raw.layout.shape
    }

    /// The distance in bytes between neighbours along each axis.
    pub fn byte_strides(&self) -> R::Of<isize> {
        self.raw.layout.byte_strides()
    }

    /// The address of the first element, in the memory of the view's device.
    pub fn address(&self) -> usize {
        self.raw.layout.origin[0]
    }

    /// The element at `index`, or `None` if that is out of bounds.
    ///
    /// # Panics
    /// If this runs on another device than the one that holds the memory.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: R) -> Option<T> {
        let (locate, shape) = (self.raw.locator(), self.raw.shape_here());
        let mut inside = true;
        for k in 0..R::N {
            inside &= index[k] < shape[k];
        }
        // SAFETY: the index is within the view, and the memory is on this side.
        if inside { Some(unsafe { locate(index).read() }) } else { None }
    }

    /// Panics unless `index` is within the shape.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn check_bounds(&self, index: R) {
        check_bounds(index, self.shape());
    }

    /// Stretches axes of length 1, and adds leading axes, to make `shape`.
    ///
    /// # Errors
    /// If the view does not broadcast to `shape`.
    pub fn broadcast_to<Q: Rank>(self, shape: Q) -> Result<ViewOf<'a, T, Q>> {
        // SAFETY: a broadcast only repeats elements.
        self.raw.layout.broadcast_to(shape).map(|layout| unsafe { self.with_layout(layout) })
    }

    /// Reads the same bytes as another type, such as bytes as pixels. The last axis is scaled.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let bytes = Tensor::from_vec([1, 6], vec![1u8, 2, 3, 4, 5, 6])?;
    /// let pixels = bytes.view().reinterpret::<[u8; 3]>()?;
    /// assert_eq!(pixels.to_vec()?, [[1, 2, 3], [4, 5, 6]]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// Both types must be [`PLAIN`](Element::PLAIN), or the call does not compile.
    ///
    /// # Errors
    /// If rows are not contiguous, do not hold a whole number of `U`, or are not aligned for it.
    pub fn reinterpret<U: Element>(self) -> Result<ViewOf<'a, U, R>> {
        // SAFETY: these are the same bytes, aligned for `U`, and any bytes are a `U`.
        self.raw.reinterpret().map(|raw| unsafe { ViewOf::from_strided(raw) })
    }
}

impl<'a, T: Element> View<'a, T, 1> {
    /// Reads the bytes as an image of another type, whose rows start `pitch_bytes` apart. The last
    /// row needs no padding.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let bytes = Tensor::from_vec([7], vec![1u8, 2, 0, 0, 0, 3, 4])?;
    /// assert_eq!(bytes.view().pitched::<[u8; 2]>([2, 1], 5)?.to_vec()?, [[1, 2], [3, 4]]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the bytes are too few, have gaps or are misaligned, or the pitch is shorter than a row.
    pub fn pitched<U: Element>(
        self,
        shape: [usize; 2],
        pitch_bytes: usize,
    ) -> Result<View<'a, U, 2>> {
        // SAFETY: these are some of the same bytes, aligned for `U`, and any bytes are a `U`.
        self.raw.pitched(shape, pitch_bytes).map(|raw| unsafe { ViewOf::from_strided(raw) })
    }
}

#[inline(always)]
#[track_caller]
fn check_bounds<R: Rank>(index: R, shape: R) {
    for k in 0..R::N {
        if index[k] >= shape[k] {
            fault::out_of_bounds(index[k], shape[k]);
        }
    }
}

impl<T: Element, R: Rank> Index<R> for ViewOf<'_, T, R> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: R) -> &T {
        let (locate, shape) = (self.raw.locator(), self.raw.shape_here());
        check_bounds(index, shape);
        // SAFETY: the index is within the view, and the memory is on this side.
        unsafe { &*locate(index) }
    }
}

impl<T: Element, R: Rank> Op for ViewOf<'_, T, R> {
    type Item = T;
    type Rank = R;
    const HINTS: Hints = Hints::view::<T>();

    #[inline(always)]
    fn size(&self) -> R {
        self.shape()
    }

    #[inline(always)]
    #[track_caller]
    fn eval(&self, index: R) -> T {
        self[index]
    }

    #[inline(always)]
    unsafe fn eval_inside(&self, index: R, _: Check) -> T {
        let (locate, _) = (self.raw.locator(), self.raw.shape_here());
        // SAFETY: the index is within the view, and the memory is on this side.
        unsafe { Strided::<T, R>::gather(locate(index)) }
    }

    #[inline(always)]
    fn memory(&self, _: Check) -> Option<Strided<T, R>> {
        Some(self.raw)
    }

    fn bind<Q: Rank>(&mut self, binder: &mut Binder<Q>) -> Result<()> {
        self.bind_at(Some(self.raw.home), binder)
    }

    #[inline(always)]
    unsafe fn lanes<Q: Rank, M: Mode, Left: Depth>(
        &self,
        cursor: Cursor<Q, M>,
    ) -> impl ByLane<Item = T> {
        let (class, outer) = (self.class, cursor.outer_lane);
        // SAFETY: the view is readable, and the caller promises the rest.
        let lanes = unsafe { self.raw.lanes(cursor, self.alignment) };
        #[inline(always)]
        move |lane| {
            if const { M::SHARES && !matches!(M::ACCESS, Access::Host) } {
                // SAFETY: only equal views have one class.
                unsafe { twins::loaded_twin(class, (outer, lane), lanes(lane)) }
            } else {
                lanes(lane)
            }
        }
    }

    fn prepare<P: Planner>(&mut self, _: &mut P, _: Check) -> core::result::Result<(), P::Error> {
        Ok(())
    }

    fn number(&mut self, twins: &mut Twins) -> usize {
        self.number_as(&{ self.raw }, twins)
    }

    fn label(&self, _: Check) -> Option<&'static str> {
        Some("view")
    }
}

crate::impl_operand!(['a, T: Element, R: Rank] ViewOf<'a, T, R> => Self, T, R, |view| view);

// SAFETY: a part of readable memory is readable.
unsafe impl<'a, T: Element, R: Rank> Views for ViewOf<'a, T, R> {
    type Rank = R;
    type View<Q: Rank> = ViewOf<'a, T, Q>;
    type Space = [usize; 1];

    fn layout(&self) -> Layout<[usize; 1], R> {
        self.raw.layout
    }

    unsafe fn with_layout<Q: Rank>(self, layout: Layout<[usize; 1], Q>) -> ViewOf<'a, T, Q> {
        ViewOf { raw: self.raw.with_layout(layout), alignment: 0, class: 0, borrow: PhantomData }
    }
}

// SAFETY: a view cannot be written.
unsafe impl<T: Element, R: Rank> SharedViews for ViewOf<'_, T, R> {}
