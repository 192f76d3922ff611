//! `ndarray`'s views, to and from ours, with no copy. They are all on the CPU.
//!
//! ```
//! use matx::interop::ndarray::{from_array, from_array_mut};
//! use matx::prelude::*;
//!
//! let b = ndarray::array![[1, 2], [3, 4]];
//! let mut a = ndarray::Array2::zeros([2, 2]);
//! from_array_mut(a.view_mut())?.assign(from_array(b.t())? * 10).run()?;
//! assert_eq!(a, ndarray::array![[10, 30], [20, 40]]);
//! # Ok::<(), matx::Error>(())
//! ```

use ::ndarray::{ArrayView, ArrayViewMut, Axis, Dim, Dimension, RawArrayViewMut, ShapeBuilder};
use matx_core::engine::{Homes, Strided};
use matx_core::{Element, Rank, View, ensure};

use crate::device::CPU;
use crate::error::Result;
use crate::tensor::ViewMut;

fn parts<T, const N: usize>(shape: &[usize], strides: &[isize]) -> ([usize; N], [isize; N]) {
    // The stride of an axis that has no second element may be anything.
    let bytes = |k: usize| strides[k].wrapping_mul(size_of::<T>() as isize);
    (std::array::from_fn(|k| shape[k]), std::array::from_fn(bytes))
}

/// An `ndarray` view, with any strides, as an operand.
///
/// # Errors
/// If it has more elements than a tensor can.
pub fn from_array<T: Element, const N: usize>(
    array: ArrayView<'_, T, Dim<[usize; N]>>,
) -> Result<View<'_, T, N>>
where
    [usize; N]: Rank,
    Dim<[usize; N]>: Dimension,
{
    let (shape, strides) = parts::<T, N>(array.shape(), array.strides());
    // SAFETY: the array's elements are borrowed for as long as the result.
    unsafe { CPU.view(array.as_ptr(), shape, strides) }
}

/// A mutable `ndarray` view as a destination.
///
/// # Errors
/// As for [`from_array`].
pub fn from_array_mut<T: Element, const N: usize>(
    mut array: ArrayViewMut<'_, T, Dim<[usize; N]>>,
) -> Result<ViewMut<'_, T, N>>
where
    [usize; N]: Rank,
    Dim<[usize; N]>: Dimension,
{
    let (shape, strides) = parts::<T, N>(array.shape(), array.strides());
    // SAFETY: the array's elements are borrowed exclusively for as long as the result.
    unsafe { CPU.view_mut(array.as_mut_ptr(), shape, strides) }
}

/// Where `ndarray` would find the elements: its first address, shape, strides and reversed axes.
struct Placed<T, D> {
    first: *mut T,
    shape: ::ndarray::StrideShape<D>,
    reversed: Vec<Axis>,
}

fn placed<T: Element, D: Dimension, R: Rank>(raw: Strided<T, R>) -> Result<Placed<T, D>> {
    CPU.check_holds(Homes::One(raw.home))?;
    let (lens, bytes, size) = (raw.layout.shape, raw.layout.byte_strides(), size_of::<T>().max(1));
    let (mut shape, mut strides) = (D::zeros(R::N), D::zeros(R::N));
    shape.slice_mut().copy_from_slice(lens.as_ref());
    if lens.as_ref().contains(&0) {
        return Ok(Placed {
            first: std::ptr::dangling_mut(),
            shape: shape.strides(strides),
            reversed: Vec::new(),
        });
    }
    // `ndarray` takes only positive strides, from the lowest address.
    let lowest = R::from_fn(|k| if bytes[k] < 0 { lens[k] - 1 } else { 0 });
    for k in (0..R::N).filter(|&k| lens[k] > 1) {
        ensure!(
            bytes[k].unsigned_abs().is_multiple_of(size),
            "byte strides {:?} are not whole elements of {size} bytes",
            bytes.as_ref()
        );
        strides[k] = bytes[k].unsigned_abs() / size;
    }
    Ok(Placed {
        first: std::ptr::with_exposed_provenance_mut(raw.layout.locate(lowest)[0]),
        shape: shape.strides(strides),
        reversed: (0..R::N).filter(|&k| bytes[k] < 0).map(Axis).collect(),
    })
}

/// A view on the CPU as an `ndarray` view.
///
/// # Errors
/// If it is on a GPU or has failed, or a stride is not a whole number of elements.
pub fn to_array<T: Element, const N: usize>(
    view: View<'_, T, N>,
) -> Result<ArrayView<'_, T, Dim<[usize; N]>>>
where
    [usize; N]: Rank,
    Dim<[usize; N]>: Dimension,
{
    let Placed { first, shape, reversed } = placed(view.strided())?;
    // SAFETY: these are the view's elements, which stay borrowed.
    let mut array = unsafe { ArrayView::from_shape_ptr(shape, first) };
    reversed.into_iter().for_each(|axis| array.invert_axis(axis));
    Ok(array)
}

/// A mutable view on the CPU as a mutable `ndarray` view.
///
/// # Errors
/// As for [`to_array`].
pub fn to_array_mut<T: Element, const N: usize>(
    view: ViewMut<'_, T, N>,
) -> Result<ArrayViewMut<'_, T, Dim<[usize; N]>>>
where
    [usize; N]: Rank,
    Dim<[usize; N]>: Dimension,
{
    let Placed { first, shape, reversed } = placed(view.view().strided())?;
    // SAFETY: these are the view's elements, each once, which stay borrowed exclusively.
    let mut array = unsafe { RawArrayViewMut::from_shape_ptr(shape, first).deref_into_view_mut() };
    reversed.into_iter().for_each(|axis| array.invert_axis(axis));
    Ok(array)
}
