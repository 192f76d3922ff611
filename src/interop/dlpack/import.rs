//! Taking over somebody else's tensor.

use std::ptr::NonNull;
use std::slice;

use matx_core::engine::Strided;
use matx_core::{Rank, ShapeError, View, ViewOf, ensure};

use super::{DataType, DlDevice, Dlpack, Managed, device_of};
use crate::device::Device;
use crate::device::cuda::{Release, Resource};
use crate::device::failure::new_key;
use crate::error::Result;
use crate::tensor::{ViewMut, ViewMutOf};

/// Calls a producer's deleter when dropped.
struct Owner(usize, unsafe fn(usize));

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: this is the one call, on the pointer that it was made for.
        unsafe { self.1(self.0) }
    }
}

/// A producer's tensor. Once this is dropped and the queued work is done, its deleter is called, at
/// the device's next wait or drop of an import.
pub struct Imported {
    owner: Option<Owner>,
    device: Device,
    first: usize,
    /// On a GPU, a key of borrowed memory. The CPU reports from the run itself.
    key: usize,
    dtype: DataType,
    shape: Vec<usize>,
    /// In elements.
    strides: Vec<i64>,
    is_read_only: bool,
}

impl Imported {
    /// Takes over a managed tensor. On an error its deleter is called.
    ///
    /// # Safety
    /// `managed` is valid, the caller gives up its ownership, and the deleter may be called on any
    /// thread. The producer's work on it is ordered before that of `device`: see
    /// [`stream_of`](super::stream_of). While a view of it is in use, the rules of
    /// [`Device::view`] or [`Device::view_mut`] hold.
    ///
    /// # Errors
    /// If it is of another major version, on another device, or has a negative length.
    pub unsafe fn new<M: Managed>(device: &Device, managed: NonNull<M>) -> Result<Imported> {
        let delete = |address| {
            // SAFETY: promised by the caller.
            unsafe { M::delete(std::ptr::with_exposed_provenance_mut(address)) }
        };
        let owner = Owner(managed.as_ptr().expose_provenance(), delete);
        // SAFETY: promised by the caller.
        let (tensor, is_read_only) = unsafe { managed.as_ref() }.tensor().map_err(|major| {
            ShapeError::new(format_args!("the tensor has DLPack version {major}, and matx reads 1"))
        })?;
        let place =
            if tensor.device.kind == DlDevice::CUDA_HOST { DlDevice::CPU } else { tensor.device };
        ensure!(place == device_of(device), "a tensor on {place:?} cannot be used on {device}");
        ensure!(tensor.ndim >= 0, "the tensor has rank {}", tensor.ndim);
        let list = |list: *mut i64| {
            // SAFETY: a list that is there has an entry for each axis.
            (!list.is_null()).then(|| unsafe { slice::from_raw_parts(list, tensor.ndim as usize) })
        };
        let lens = list(tensor.shape).unwrap_or_default();
        ensure!(lens.iter().all(|&len| len >= 0), "the tensor has shape {lens:?}");
        let packed =
            |k: usize| lens[k + 1..].iter().fold(1i64, |stride, &len| stride.saturating_mul(len));
        Ok(Imported {
            owner: Some(owner),
            device: device.clone(),
            first: tensor.data.expose_provenance().wrapping_add(tensor.byte_offset as usize),
            key: if device.is_gpu() { new_key() - 1 } else { 0 },
            dtype: tensor.dtype,
            shape: lens.iter().map(|&len| len as usize).collect(),
            strides: list(tensor.strides)
                .map_or_else(|| (0..lens.len()).map(packed).collect(), <[i64]>::to_vec),
            is_read_only,
        })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the elements are of type `T`.
    pub fn holds<T: Dlpack>(&self) -> bool {
        self.dtype == T::DTYPE
    }

    fn strided<T: Dlpack, R: Rank>(&self) -> Result<Strided<T, R>> {
        let (shape, name) = (&self.shape, std::any::type_name::<T>());
        ensure!(self.holds::<T>(), "the tensor has {:?}, not `{name}`", self.dtype);
        ensure!(shape.len() == R::N, "the tensor has shape {shape:?}, not rank {}", R::N);
        let strides =
            R::each(|k| (self.strides[k] as isize).saturating_mul(size_of::<T>() as isize));
        Ok(self.device.strided(self.first, R::from_fn(|k| shape[k]), strides)?.with_key(self.key))
    }

    /// The elements, to read.
    ///
    /// # Errors
    /// If the type or the rank is not the tensor's, or as for [`Device::view`].
    pub fn view<T: Dlpack, const N: usize>(&self) -> Result<View<'_, T, N>>
    where
        [usize; N]: Rank,
    {
        // SAFETY: promised to `new`, and the deleter waits for the work.
        self.strided().map(|raw| unsafe { ViewOf::from_strided(raw) })
    }

    /// The elements, to write. Afterwards, [`Device::hand_over_to_stream`] lets the producer's
    /// stream see the result.
    ///
    /// # Errors
    /// As for [`view`](Self::view), or if the tensor is read-only or has elements that overlap.
    pub fn view_mut<T: Dlpack, const N: usize>(&mut self) -> Result<ViewMut<'_, T, N>>
    where
        [usize; N]: Rank,
    {
        ensure!(!self.is_read_only, "the tensor is read-only");
        let raw = self.strided()?;
        raw.check_distinct()?;
        // SAFETY: as above, and the borrow is exclusive.
        Ok(unsafe { ViewMutOf::from_strided(raw, &self.device) })
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        let element_bytes = i64::from(self.dtype.bits.div_ceil(8)) * i64::from(self.dtype.lanes);
        let (mut low, mut high) = (self.first, self.first.saturating_add(element_bytes as usize));
        for (&len, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (stride.saturating_mul(element_bytes) as isize)
                .saturating_mul(len.max(1) as isize - 1);
            (low, high) =
                (low.saturating_add_signed(reach.min(0)), high.saturating_add_signed(reach.max(0)));
        }
        // On the CPU the work is done already.
        if let Some(gpu) = self.device.gpu() {
            let what = Resource::Other(Box::new(self.owner.take()));
            gpu.release(Release { words: low..=high, key: self.key, what });
        }
    }
}
