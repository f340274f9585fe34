//! The table of driver functions, with the signatures and values of `cuda.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::null;

use crate::backend::gpu::absence;
use crate::backend::gpu::driver::{Vendor, call_failed};
use crate::backend::gpu::library::{self, function_table};

/// A `CUresult`. It is an integer, since each release adds values.
pub(super) type Status = c_int;
type Pointer = *mut c_void;

pub(super) const OUT_OF_MEMORY: Status = 2;
pub(super) const STUB_LIBRARY: Status = 34;
pub(super) const NO_DEVICE: Status = 100;

/// `CUdevice_attribute`
#[repr(C)]
pub(super) enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxSharedMemoryPerBlock = 8,
    WarpSize = 10,
    MultiprocessorCount = 16,
    L2CacheSize = 38,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerMultiprocessor = 81,
    MaxSharedMemoryPerBlockOptin = 97,
}

/// `CUfunction_attribute`
#[repr(C)]
pub(super) enum FunctionAttribute {
    SharedSizeBytes = 1,
    LocalSizeBytes = 3,
    NumRegs = 4,
    MaxDynamicSharedSizeBytes = 8,
}

function_table!(Api {
    fn cuInit(flags: c_uint) -> Status;
    fn cuDriverGetVersion(version: *mut c_int) -> Status;
    fn cuGetErrorString(status: Status, text: *mut *const c_char) -> Status;
    fn cuDeviceGetCount(count: *mut c_int) -> Status;
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int) -> Status;
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRetain(context: *mut Pointer, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status;
    fn cuCtxPushCurrent_v2(context: Pointer) -> Status;
    fn cuCtxPopCurrent_v2(context: *mut Pointer) -> Status;
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> Status;
    fn cuMemFree_v2(address: u64) -> Status;
    fn cuMemAllocHost_v2(address: *mut Pointer, bytes: usize) -> Status;
    fn cuMemFreeHost(address: Pointer) -> Status;
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Pointer) -> Status;
    fn cuMemcpyDtoHAsync_v2(to: Pointer, from: u64, bytes: usize, stream: Pointer) -> Status;
    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Pointer) -> Status;
    fn cuMemsetD8Async(to: u64, value: u8, bytes: usize, stream: Pointer) -> Status;
    fn cuStreamSynchronize(stream: Pointer) -> Status;
    fn cuModuleLoadData(module: *mut Pointer, image: *const c_void) -> Status;
    fn cuModuleUnload(module: Pointer) -> Status;
    fn cuModuleGetFunction(function: *mut Pointer, module: Pointer, name: *const c_char) -> Status;
    fn cuFuncGetAttribute(value: *mut c_int, attribute: FunctionAttribute, function: Pointer) -> Status;
    fn cuFuncSetAttribute(function: Pointer, attribute: FunctionAttribute, value: c_int) -> Status;
    fn cuLaunchKernel(
        function: Pointer,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint,
        stream: Pointer,
        arguments: *mut Pointer,
        extra: *mut Pointer
    ) -> Status;
});

impl Api {
    pub(super) fn installed() -> crate::Result<Self> {
        // The name without a version may be the toolkit's stub, which is only for linking.
        // SAFETY: that is the driver's name.
        unsafe {
            let library =
                library::load(Path::new("libcuda.so.1")).map_err(|error| absence::not_loaded(Vendor::Nvidia, error))?;
            Self::load(library).map_err(|error| Vendor::Nvidia.unusable(library::describe(&error)))
        }
    }

    pub(super) fn check(&self, call: &'static str, status: Status) -> crate::Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut message = null();
        // SAFETY: the driver sets `message` to null or to a static string.
        unsafe {
            (self.cuGetErrorString)(status, &mut message);
            Err(call_failed(call, status, message))
        }
    }
}
