//! The owner of an array.

use std::marker::PhantomData;

use matx_core::engine::Strided;
use matx_core::shape::{self, Int, check_len};
use matx_core::views::Layout;
use matx_core::{Element, Rank, SharedViews, ViewOf, Views, ensure, impl_operand, impl_operators};

use crate::device::Device;
use crate::device::buffer::{Buffer, vec_with_room};
use crate::device::copy::{Place, copy};
use crate::device::failure::{Parts, host};
use crate::error::Result;
use crate::tensor::ViewMutOf;

/// A tensor with `N` axes. See [`TensorOf`] for its methods.
pub type Tensor<T, const N: usize> = TensorOf<T, [usize; N]>;

/// An array that owns its memory on one device, packed in row-major order.
///
/// ```
/// use matx::prelude::*;
///
/// let b = Tensor::from_vec([2, 3], vec![1.0f32, 2., 3., 4., 5., 6.])?;
/// let row = Tensor::from_vec([3], vec![10.0f32, 20., 30.])?;
/// let mut a = Tensor::<f32, 2>::zeros([2, 3])?;
/// a.assign(2.0 * &b + &row).run()?;
/// assert_eq!(a.to_vec()?, [12., 24., 36., 18., 30., 42.]);
/// # Ok::<(), matx::Error>(())
/// ```
///
/// A tensor can be dropped while queued work still reads it: the memory is freed after that work.
///
/// A run that panics leaves its destination *failed*. Reading that tensor, or anything computed from
/// it, then gives the same error every time, until what the run was to write has been overwritten.
pub struct TensorOf<T, R> {
    pub(crate) buffer: Buffer,
    shape: R,
    element: PhantomData<T>,
}

impl<T: Element, R: Rank> TensorOf<T, R> {
    /// A tensor of zeros on the [default device](Device::global).
    ///
    /// # Errors
    /// If the size overflows, memory runs out, or there is no default device.
    pub fn zeros(shape: R) -> Result<Self> {
        Self::zeros_on(Device::global()?, shape)
    }

    /// A tensor of zeros on `device`.
    ///
    /// # Errors
    /// If the size overflows or memory runs out.
    pub fn zeros_on(device: &Device, shape: R) -> Result<Self> {
        Buffer::new::<T>(device, shape::count(shape)?, true).map(|buffer| Self::new(buffer, shape))
    }

    /// A tensor with these elements, in row-major order, on the [default device](Device::global).
    ///
    /// # Errors
    /// If `shape` has another number of elements, memory runs out, or there is no default device.
    pub fn from_vec(shape: R, data: Vec<T>) -> Result<Self> {
        Self::from_vec_on(Device::global()?, shape, data)
    }

    /// A tensor with these elements on `device`. On the CPU it keeps the vector's memory.
    ///
    /// # Errors
    /// If `shape` has another number of elements, or memory runs out.
    pub fn from_vec_on(device: &Device, shape: R, data: Vec<T>) -> Result<Self> {
        check_len(shape, data.len())?;
        let host = Self::new(Buffer::from_vec(data), shape);
        if device.is_gpu() { host.to_device(device) } else { Ok(host) }
    }

    /// A tensor about to be overwritten. It must not be handed out unless a run or a copy has been queued to do that.
    pub(crate) fn unfilled(device: &Device, shape: R) -> Result<Self> {
        Buffer::new::<T>(device, shape::count(shape)?, false).map(|buffer| Self::new(buffer, shape))
    }

    fn new(buffer: Buffer, shape: R) -> Self {
        TensorOf { buffer, shape, element: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> R {
        self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.as_ref().iter().product()
    }

    /// Whether some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        &self.buffer.device
    }

    pub(crate) fn strided(&self) -> Strided<T, R> {
        let layout = Layout::packed(self.buffer.address, self.shape, size_of::<T>());
        Strided::new(layout, self.device().home()).with_key(self.buffer.key)
    }

    /// All of it, as a destination.
    pub(crate) fn whole(&self) -> Parts {
        self.buffer.place().parts(self.bytes())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }

    /// A view of the whole tensor, which a `move` closure can capture and index.
    pub fn view(&self) -> ViewOf<'_, T, R> {
        // SAFETY: the layout covers exactly the buffer, which stays borrowed.
        unsafe { ViewOf::from_strided(host::readable(self.strided())) }
    }

    /// A mutable view of the whole tensor. Its slices and other [`Views`] are destinations.
    pub fn view_mut(&mut self) -> ViewMutOf<'_, T, R> {
        // SAFETY: the layout covers each element of the buffer once, and that stays borrowed.
        unsafe { ViewMutOf::from_strided(self.strided(), self.device()) }
    }

    /// A view of the same elements in another shape. One length may be -1.
    ///
    /// # Errors
    /// If the number of elements differs.
    pub fn reshape<const N: usize>(&self, shape: [impl Int; N]) -> Result<ViewOf<'_, T, [usize; N]>>
    where
        [usize; N]: Rank,
    {
        Ok(self.view().restride(shape)?)
    }

    /// A view of the elements in one row.
    ///
    /// # Errors
    /// As for [`reshape`](Self::reshape).
    pub fn flatten(&self) -> Result<ViewOf<'_, T, [usize; 1]>> {
        self.reshape([-1])
    }

    /// A view stretched to `shape`.
    ///
    /// # Errors
    /// If the tensor does not broadcast to `shape`.
    pub fn broadcast_to<Q: Rank>(&self, shape: Q) -> Result<ViewOf<'_, T, Q>> {
        Ok(self.view().broadcast_to(shape)?)
    }

    /// The elements, in row-major order. It waits for queued work.
    ///
    /// # Errors
    /// If the tensor has failed, or memory runs out.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut host = vec_with_room::<T>(self.len())?;
        // SAFETY: the vector has room for the tensor's elements, and then holds them.
        unsafe {
            copy(Place::host(host.as_mut_ptr()), self.buffer.place(), self.bytes())?;
            host.set_len(self.len());
        }
        Ok(host)
    }

    /// Copies the elements into `host`. It waits for queued work.
    ///
    /// # Errors
    /// If the lengths differ, or the tensor has failed. `host` is then left as it was.
    pub fn copy_to_slice(&self, host: &mut [T]) -> Result<()> {
        check_len(self.shape, host.len())?;
        // SAFETY: both hold the same number of elements.
        unsafe { copy(Place::host(host.as_mut_ptr()), self.buffer.place(), self.bytes()) }
    }

    /// Overwrites the elements with those of `host`. It waits for queued work.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn copy_from_slice(&mut self, host: &[T]) -> Result<()> {
        check_len(self.shape, host.len())?;
        // SAFETY: both hold the same number of elements.
        unsafe { copy(self.buffer.place(), Place::host(host.as_ptr()), self.bytes()) }
    }

    /// Overwrites the elements with those of a tensor on any device, after the work queued on both.
    /// It waits only if one of them is on the CPU. If the source has failed, so does this tensor.
    ///
    /// # Errors
    /// If the shapes differ, or the source has failed and one of the two is on the CPU.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        ensure!(
            self.shape == source.shape,
            "cannot copy shape {:?} to shape {:?}",
            source.shape,
            self.shape
        );
        // SAFETY: the tensors are distinct and have the same size.
        unsafe { copy(self.buffer.place(), source.buffer.place(), self.bytes()) }
    }

    /// A copy on `device`. See [`copy_from`](Self::copy_from).
    ///
    /// # Errors
    /// As for `copy_from`, or if memory runs out.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        let mut tensor = Self::unfilled(device, self.shape)?;
        tensor.copy_from(self).map(|()| tensor)
    }
}

impl<T: Element> Tensor<T, 0> {
    /// The one element. It waits for queued work.
    ///
    /// # Errors
    /// As for [`to_vec`](Self::to_vec).
    pub fn item(&self) -> Result<T> {
        Ok(self.to_vec()?[0])
    }
}

impl<T: Element, R: Rank> std::fmt::Debug for TensorOf<T, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "tensor of {} {:?} on {}", std::any::type_name::<T>(), self.shape, self.device())
    }
}

impl_operand!(['a, T: Element, R: Rank] &'a TensorOf<T, R> => ViewOf<'a, T, R>, T, R, |tensor| tensor.view());

// SAFETY: it is the tensor's view that is rearranged.
unsafe impl<'a, T: Element, R: Rank> Views for &'a TensorOf<T, R> {
    type Rank = R;
    type View<Q: Rank> = ViewOf<'a, T, Q>;
    type Space = [usize; 1];

    fn layout(&self) -> Layout<[usize; 1], R> {
        self.strided().layout
    }

    unsafe fn with_layout<Q: Rank>(self, layout: Layout<[usize; 1], Q>) -> ViewOf<'a, T, Q> {
        // SAFETY: the caller's promise is the same for the view.
        unsafe { self.view().with_layout(layout) }
    }
}

// SAFETY: its views cannot be written.
unsafe impl<T: Element, R: Rank> SharedViews for &TensorOf<T, R> {}

impl_operators!(['a, T: Element, R: Rank] &'a TensorOf<T, R> => T);
