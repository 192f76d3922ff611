//! Other people's streams and memory.

use std::ffi::c_void;
use std::ptr;

use matx_core::engine::Strided;
use matx_core::{Element, Rank, View, ViewOf};

use crate::device::Device;
use crate::device::cuda::Gpu;
use crate::error::Result;
use crate::tensor::{ViewMut, ViewMutOf};

impl Device {
    /// A handle that queues its work on the caller's `CUstream`, in the caller's `CUcontext`.
    ///
    /// A null stream is the legacy default stream. No call changes the thread's current context.
    /// Make one handle for a stream and keep it: each loads the kernels that it runs.
    ///
    /// # Safety
    /// Both stay live until this handle, its clones, and all that was made on it are dropped. No
    /// graph that you have captured from its runs is launched after that.
    ///
    /// # Errors
    /// If the GPU cannot be used, or the stream is of another context, is the per-thread stream, or
    /// is being captured.
    pub unsafe fn from_raw(context: *mut c_void, stream: *mut c_void) -> Result<Device> {
        // SAFETY: promised by the caller.
        unsafe { Gpu::on(context.addr(), stream.addr(), None) }.map(Device::from_gpu)
    }

    /// The `CUcontext` of a GPU handle.
    pub fn raw_context(&self) -> Option<*mut c_void> {
        self.gpu().map(|gpu| ptr::with_exposed_provenance_mut(gpu.context))
    }

    /// The `CUstream` of a GPU handle. Inside a replay, runs reach it only when the replay ends, or at
    /// [`hand_over_to_stream`](Self::hand_over_to_stream).
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.gpu().map(|gpu| ptr::with_exposed_provenance_mut(gpu.stream))
    }

    /// Makes later work on this device wait for what `stream` has queued. The host does not wait.
    ///
    /// # Safety
    /// `stream` is a live `CUstream` of this handle's context. The CPU ignores it.
    ///
    /// # Errors
    /// If the driver fails.
    pub unsafe fn wait_for_stream(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: promised by the caller.
        let order =
            |gpu: &Gpu| unsafe { gpu.hold_back(gpu.stream, &gpu.mark(stream.addr(), false)?) };
        self.gpu().map_or(Ok(()), order)
    }

    /// Makes later work on `stream` wait for what this device has queued. The host does not wait.
    ///
    /// # Safety
    /// As for [`wait_for_stream`](Self::wait_for_stream).
    ///
    /// # Errors
    /// If the driver fails.
    pub unsafe fn hand_over_to_stream(&self, stream: *mut c_void) -> Result<()> {
        // SAFETY: promised by the caller.
        let order =
            |gpu: &Gpu| unsafe { gpu.hold_back(stream.addr(), &gpu.mark(gpu.stream, false)?) };
        self.gpu().map_or(Ok(()), order)
    }

    /// Describes memory on this device, after checking all that can be checked.
    pub(crate) fn strided<T: Element, R: Rank>(
        &self,
        first: usize,
        shape: R,
        byte_strides: R::Of<isize>,
    ) -> Result<Strided<T, R>> {
        let (raw, span) = Strided::checked(first, shape, byte_strides, self.home())?;
        match self.gpu() {
            Some(gpu) if !span.is_empty() => {
                gpu.check_memory(span).map(|start| raw.with_key(start & !1))
            }
            _ => Ok(raw),
        }
    }

    /// Borrows memory on this device, to read. `first` is the element at index zero.
    ///
    /// ```
    /// use matx::prelude::*;
    ///
    /// let owner = Tensor::from_vec([6], vec![1u16, 2, 0, 3, 4, 0])?; // Two rows, with a pitch of 6 bytes.
    /// let first = owner.view().address() as *const u16;
    /// // SAFETY: `owner` outlives the work, and is on the same stream.
    /// let rows = unsafe { owner.device().view(first, [2, 2], [6, 2])? };
    /// assert_eq!(rows.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), matx::Error>(())
    /// ```
    ///
    /// # Safety
    /// The elements are initialised. Until all work that uses the view is done, in any graph too,
    /// they stay allocated, and only work that is ordered with this device's writes them.
    ///
    /// # Errors
    /// If the address is null or misaligned. On a GPU, also if it is not device memory of this
    /// handle's context, or the view reaches past its allocation.
    pub unsafe fn view<T: Element, const N: usize>(
        &self,
        first: *const T,
        shape: [usize; N],
        byte_strides: [isize; N],
    ) -> Result<View<'_, T, N>>
    where
        [usize; N]: Rank,
    {
        let raw = self.strided(
            first.expose_provenance(),
            shape,
            <[usize; N]>::each(|k| byte_strides[k]),
        )?;
        // SAFETY: promised by the caller.
        Ok(unsafe { ViewOf::from_strided(raw) })
    }

    /// Borrows memory on this device, to read and write. See [`view`](Self::view).
    ///
    /// # Safety
    /// As for `view`. No other view of the elements is used while this one lives, and only work
    /// that is ordered with this device's reads them.
    ///
    /// # Errors
    /// As for `view`, or if the strides let two indices share bytes.
    pub unsafe fn view_mut<T: Element, const N: usize>(
        &self,
        first: *mut T,
        shape: [usize; N],
        byte_strides: [isize; N],
    ) -> Result<ViewMut<'_, T, N>>
    where
        [usize; N]: Rank,
    {
        // SAFETY: promised by the caller, but for the overlap, which is checked.
        unsafe {
            let raw = self.view(first, shape, byte_strides)?.strided();
            raw.check_distinct()?;
            Ok(ViewMutOf::from_strided(raw, self))
        }
    }

    /// Borrows an image whose rows start `pitch_bytes` apart, to read.
    ///
    /// # Safety
    /// As for [`view`](Self::view).
    ///
    /// # Errors
    /// As for `view`, or if the pitch is shorter than a row.
    pub unsafe fn view_pitched<T: Element>(
        &self,
        first: *const T,
        shape: [usize; 2],
        pitch_bytes: usize,
    ) -> Result<View<'_, T, 2>> {
        // SAFETY: promised by the caller.
        unsafe { self.view(first, shape, Strided::<T, _>::pitch_strides(shape, pitch_bytes)?) }
    }

    /// Borrows an image whose rows start `pitch_bytes` apart, to read and write.
    ///
    /// # Safety
    /// As for [`view_mut`](Self::view_mut).
    ///
    /// # Errors
    /// As for [`view_pitched`](Self::view_pitched).
    pub unsafe fn view_pitched_mut<T: Element>(
        &self,
        first: *mut T,
        shape: [usize; 2],
        pitch_bytes: usize,
    ) -> Result<ViewMut<'_, T, 2>> {
        // SAFETY: promised by the caller.
        unsafe { self.view_mut(first, shape, Strided::<T, _>::pitch_strides(shape, pitch_bytes)?) }
    }
}
