//! The structures of `dlpack.h`, version 1.

use std::ffi::{CStr, c_void};
use std::ptr;

use matx_core::{Complex, Element, bf16, f16};

/// `DLDevice`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DlDevice {
    /// The `DLDeviceType`.
    pub kind: i32,
    /// Which device of that kind.
    pub id: i32,
}

impl DlDevice {
    /// The CPU.
    pub const CPU: DlDevice = DlDevice { kind: 1, id: 0 };
    /// The kind of a CUDA GPU.
    pub const CUDA: i32 = 2;
    /// The kind of page-locked host memory.
    pub const CUDA_HOST: i32 = 3;
}

/// `DLDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DataType {
    /// The `DLDataTypeCode`.
    pub code: u8,
    /// The size of a value.
    pub bits: u8,
    /// The values in an element.
    pub lanes: u16,
}

/// An element that DLPack can describe.
///
/// # Safety
/// `DTYPE` describes the type.
pub unsafe trait Dlpack: Element {
    /// Its description.
    const DTYPE: DataType;
}

macro_rules! types {
    ($($code:literal: $($type:ty)*;)*) => {$($(
        // SAFETY: these are the codes of `dlpack.h`.
        unsafe impl Dlpack for $type {
            const DTYPE: DataType = DataType { code: $code, bits: 8 * size_of::<$type>() as u8, lanes: 1 };
        }
    )*)*};
}

types! {
    0: i8 i16 i32 i64;
    1: u8 u16 u32 u64;
    2: f16 f32 f64;
    4: bf16;
    5: Complex<f32> Complex<f64>;
    6: bool;
}

/// `DLTensor`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DlTensor {
    /// With `byte_offset`, the first element.
    pub data: *mut c_void,
    /// Where that is.
    pub device: DlDevice,
    /// The rank.
    pub ndim: i32,
    /// The type of the elements.
    pub dtype: DataType,
    /// The length of each axis.
    pub shape: *mut i64,
    /// The strides, in elements. Null means packed in row-major order.
    pub strides: *mut i64,
    /// The bytes from `data` to the first element.
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`, for consumers that pass `max_version`.
#[repr(C)]
pub struct Versioned {
    /// The major and the minor version.
    pub version: [u32; 2],
    /// The producer's own.
    pub manager_ctx: *mut c_void,
    /// What the consumer calls when it is done.
    pub deleter: Option<unsafe extern "C" fn(*mut Versioned)>,
    /// Bit 0 says that the tensor is read-only.
    pub flags: u64,
    /// The tensor.
    pub dl_tensor: DlTensor,
}

/// `DLManagedTensor`, for those that do not.
#[repr(C)]
pub struct Legacy {
    /// The tensor.
    pub dl_tensor: DlTensor,
    /// The producer's own.
    pub manager_ctx: *mut c_void,
    /// What the consumer calls when it is done.
    pub deleter: Option<unsafe extern "C" fn(*mut Legacy)>,
}

/// [`Versioned`] or [`Legacy`].
pub trait Managed: Sized + 'static + sealed::Sealed {
    /// The name of a Python capsule that holds one, and its name once a consumer has taken it.
    const CAPSULE_NAMES: [&CStr; 2];

    /// A writable tensor with this deleter.
    fn new(dl_tensor: DlTensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self;

    /// The tensor and whether it is read-only, or the major version if that is not ours.
    ///
    /// # Errors
    /// If the version is another.
    fn tensor(&self) -> Result<(DlTensor, bool), u32>;

    /// Calls the deleter.
    ///
    /// # Safety
    /// `managed` is live, and is not used again.
    unsafe fn delete(managed: *mut Self);
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! managed {
    ($($type:ident $names:expr, { $($field:ident: $value:expr),* }, |$this:ident| $tensor:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Managed for $type {
            const CAPSULE_NAMES: [&CStr; 2] = $names;

            fn new(dl_tensor: DlTensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
                $type { dl_tensor, manager_ctx: ptr::null_mut(), deleter: Some(deleter), $($field: $value),* }
            }

            fn tensor(&self) -> Result<(DlTensor, bool), u32> {
                let $this = self;
                $tensor
            }

            unsafe fn delete(managed: *mut Self) {
                // SAFETY: promised by the caller. Every version keeps the deleter in its place.
                unsafe { (*managed).deleter.into_iter().for_each(|deleter| deleter(managed)) }
            }
        }
    )*};
}

managed! {
    Versioned [c"dltensor_versioned", c"used_dltensor_versioned"], { version: [1, 0], flags: 0 },
        |this| if this.version[0] == 1 { Ok((this.dl_tensor, this.flags & 1 == 1)) } else { Err(this.version[0]) };
    Legacy [c"dltensor", c"used_dltensor"], {}, |this| Ok((this.dl_tensor, false));
}
