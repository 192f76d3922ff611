//! The part of `cuda.h` that we use.
//!
//! Handles and device addresses are `usize`, which passes as a pointer does, and enums are `u32`.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};

use libloading::Library;

/// A `CUresult`.
pub type Code = u32;

pub const OUT_OF_MEMORY: Code = 2;
pub const DEINITIALIZED: Code = 4;
pub const STUB_LIBRARY: Code = 34;
pub const NO_DEVICE: Code = 100;
pub const NOT_READY: Code = 600;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        /// The driver's functions.
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> Code,)*
            /// Since CUDA 12.5.
            pub cuCtxRecordEvent: Option<unsafe extern "C" fn(usize, usize) -> Code>,
            _library: Library,
        }

        impl Api {
            /// Finds every function, or names one that is missing.
            ///
            /// # Safety
            /// `library` is the CUDA driver.
            pub unsafe fn new(library: Library) -> Result<Api, &'static str> {
                // SAFETY: the types are those of `cuda.h`, and `Api` keeps the library.
                unsafe {
                    Ok(Api {
                        $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)*
                        cuCtxRecordEvent: library.get("cuCtxRecordEvent").ok().map(|symbol| *symbol),
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorName(Code, *mut *const c_char);

    cuDeviceGet(*mut i32, i32);
    cuDeviceGetCount(*mut i32);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDeviceGetAttribute(*mut i32, u32, i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuDevicePrimaryCtxRetain(*mut usize, i32);
    cuDevicePrimaryCtxRelease_v2(i32);

    cuCtxGetCurrent(*mut usize);
    cuCtxGetDevice(*mut i32);
    cuCtxPushCurrent_v2(usize);
    cuCtxPopCurrent_v2(*mut usize);
    cuCtxSynchronize();

    cuStreamCreate(*mut usize, u32);
    cuStreamDestroy_v2(usize);
    cuStreamGetCtx(usize, *mut usize);
    cuStreamQuery(usize);
    cuStreamSynchronize(usize);
    cuStreamWaitEvent(usize, usize, u32);

    cuEventCreate(*mut usize, u32);
    cuEventDestroy_v2(usize);
    cuEventRecord(usize, usize);
    cuEventQuery(usize);
    cuEventSynchronize(usize);
    cuEventElapsedTime(*mut f32, usize, usize);

    cuMemPoolCreate(*mut usize, *const PoolProperties);
    cuMemPoolDestroy(usize);
    cuMemPoolSetAttribute(usize, u32, *const u64);
    cuMemPoolTrimTo(usize, usize);
    cuMemAllocFromPoolAsync(*mut usize, usize, usize, usize);
    cuMemFreeAsync(usize, usize);
    cuMemAlloc_v2(*mut usize, usize);
    cuMemFree_v2(usize);
    cuMemHostAlloc(*mut usize, usize, u32);
    cuMemHostGetDevicePointer_v2(*mut usize, usize, u32);
    cuMemFreeHost(usize);
    cuMemcpyAsync(usize, usize, usize, usize);
    cuMemcpyPeerAsync(usize, usize, usize, usize, usize, usize);
    cuMemsetD8Async(usize, u8, usize, usize);
    cuMemsetD32Async(usize, u32, usize, usize);
    cuPointerGetAttributes(u32, *const u32, *const *mut usize, usize);

    cuModuleLoadDataEx(*mut usize, *const c_char, u32, *const u32, *mut usize);
    cuFuncSetAttribute(usize, i32, i32);
    cuModuleGetFunction(*mut usize, usize, *const c_char);
    cuModuleUnload(usize);
    cuLaunchKernelEx(*const LaunchConfig, usize, *const *const u8, *const c_void);

    cuStreamIsCapturing(usize, *mut u32);
    cuThreadExchangeStreamCaptureMode(*mut u32);
    cuStreamGetCaptureInfo_v2(usize, *mut u32, *mut u64, *mut usize, *mut *const usize, *mut usize);
    cuUserObjectCreate(*mut usize, *mut c_void, unsafe extern "C" fn(*mut c_void), u32, u32);
    cuGraphRetainUserObject(usize, usize, u32, u32);

    cuGraphCreate(*mut usize, u32);
    cuGraphAddKernelNode_v2(*mut usize, usize, *const usize, usize, *const KernelNode);
    cuGraphExecKernelNodeSetParams_v2(usize, usize, *const KernelNode);
    cuGraphDestroy(usize);
    cuGraphInstantiateWithFlags(*mut usize, usize, u64);
    cuGraphExecDestroy(usize);
    cuGraphLaunch(usize, usize);

    cuArray3DCreate_v2(*mut usize, *const ArrayDescription);
    cuArrayDestroy(usize);
    cuMemcpy3DAsync_v2(*const Copy3d, usize);
    cuTexObjectCreate(*mut usize, *const ResourceDescription, *const TextureDescription, *const c_void);
    cuTexObjectDestroy(usize);
}

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const STREAM_PER_THREAD: usize = 2;
pub const EVENT_DISABLE_TIMING: u32 = 2;
pub const CAPTURE_RELAXED: u32 = 2;
pub const CAPTURE_ACTIVE: u32 = 1;
pub const NO_DESTRUCTOR_SYNC: u32 = 1;
pub const USER_OBJECT_MOVE: u32 = 1;
pub const HOST_ALLOC_PORTABLE: u32 = 1;
pub const HOST_ALLOC_DEVICE_MAP: u32 = 2;
pub const POOL_RELEASE_THRESHOLD: u32 = 4;
pub const MOST_DYNAMIC_SHARED_BYTES: i32 = 8;
pub const JIT_ERROR_LOG: u32 = 5;
pub const JIT_ERROR_LOG_BYTES: u32 = 6;
pub const MEMORY_DEVICE: u32 = 2;
pub const MEMORY_ARRAY: u32 = 3;

/// `CUdevice_attribute`.
#[derive(Clone, Copy)]
pub enum Attribute {
    TextureAlignment = 14,
    Multiprocessors = 16,
    Texture2dWidth = 22,
    Texture2dHeight = 23,
    Texture3dWidth = 24,
    Texture3dHeight = 25,
    Texture3dDepth = 26,
    TexturePitchAlignment = 51,
    PitchedTextureWidth = 70,
    PitchedTextureHeight = 71,
    PitchedTexturePitch = 72,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    SharedBytesPerBlock = 97,
    MemoryPools = 115,
}

/// `CUmemPoolProps`.
#[derive(Default)]
#[repr(C)]
pub struct PoolProperties {
    pub allocation_type: u32,
    pub handle_types: u32,
    pub location_type: u32,
    pub location: i32,
    pub reserved: [u64; 9],
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: usize,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`, with a value that is an `int`.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    id: [u32; 2],
    value: [i32; 16],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`: the kernel waits for the one before it by itself.
pub static STARTS_EARLY: LaunchAttribute =
    LaunchAttribute { id: [6, 0], value: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] };

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub struct KernelNode {
    pub function: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *const *const u8,
    /// `extra`, `kern` and `ctx`.
    pub unused: [usize; 3],
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub struct ArrayDescription {
    /// Width, height and depth.
    pub extent: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Copy3d {
    pub from: CopyEnd,
    pub to: CopyEnd,
    /// Width in bytes, height and depth.
    pub extent: [usize; 3],
}

/// The `src` or the `dst` fields of `CUDA_MEMCPY3D`.
#[derive(Default)]
#[repr(C)]
pub struct CopyEnd {
    pub start: [usize; 4],
    pub memory_type: u32,
    pub host: usize,
    pub device: usize,
    pub array: usize,
    pub reserved: usize,
    pub pitch_bytes: usize,
    pub height: usize,
}

/// `CUDA_RESOURCE_DESC`, with the fields of its `pitch2D` case. An array uses only the first two.
#[derive(Default)]
#[repr(C)]
pub struct ResourceDescription {
    pub kind: u32,
    pub handle: usize,
    pub format: u32,
    pub channels: u32,
    pub width: usize,
    pub height: usize,
    pub pitch_bytes: usize,
    pub reserved: [u64; 12],
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct TextureDescription {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub mipmaps: [u32; 5],
    pub border: [f32; 4],
    pub reserved: [u32; 12],
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(
    size_of::<PoolProperties>() == 88
        && size_of::<LaunchConfig>() == 56
        && size_of::<LaunchAttribute>() == 72
        && size_of::<KernelNode>() == 72
        && size_of::<Copy3d>() == 200
        && size_of::<ResourceDescription>() == 144
        && size_of::<TextureDescription>() == 104
);
