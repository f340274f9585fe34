//! The table of HIP runtime functions, with the signatures and values of `hip_runtime_api.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

use crate::backend::gpu::driver::{Vendor, call_failed, text_of};
use crate::backend::gpu::library::{self, function_table};
use crate::error::Result;

/// A `hipError_t`. It is an integer, since each release adds values.
pub(super) type Status = c_int;
type Pointer = *mut c_void;

pub(super) const OUT_OF_MEMORY: Status = 2;
pub(super) const NO_DEVICE: Status = 100;
pub(super) const INVALID_DEVICE: Status = 101;

/// `hipMemcpyKind`
#[repr(C)]
pub(super) enum Direction {
    HostToDevice = 1,
    DeviceToHost = 2,
    DeviceToDevice = 3,
}

/// `hipDeviceAttribute_t`, whose numbers stay while `hipDeviceProp_t` changes.
#[repr(C)]
pub(super) enum Attribute {
    L2CacheSize = 19,
    MaxThreadsPerBlock = 56,
    MultiprocessorCount = 63,
    MaxSharedMemoryPerBlock = 74,
    WarpSize = 87,
    MaxSharedMemoryPerMultiprocessor = 10002,
}

/// `hipFunction_attribute`
#[repr(C)]
pub(super) enum FunctionAttribute {
    LocalSizeBytes = 3,
    NumRegs = 4,
}

/// Room for a `hipDeviceProp_t`: 792 bytes in ROCm 5, and 1,472 since.
#[repr(C, align(8))]
pub(super) struct Properties([u8; 4096]);

/// Where `gcnArchName` lies in the two layouts. `name` starts both.
const ARCHITECTURE_OFFSET_R0000: usize = 396;
const ARCHITECTURE_OFFSET_R0600: usize = 1160;

/// A [`function_table`] that can also come from the linker.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        function_table!(Functions { $(fn $name($($argument: $type),*) -> $result;)* });

        #[cfg(feature = "hip-link")]
        const LINKED: Functions = Functions {
            // SAFETY: it is the same C function. The crate declares its result as a Rust enum, for
            // which a newer runtime's codes would be undefined behaviour.
            $($name: unsafe {
                std::mem::transmute::<*const (), unsafe extern "C" fn($($type),*) -> $result>(
                    hip_runtime_sys::$name as *const (),
                )
            },)*
        };
    };
}

functions! {
    fn hipInit(flags: c_uint) -> Status;
    fn hipRuntimeGetVersion(version: *mut c_int) -> Status;
    fn hipGetErrorString(status: Status) -> *const c_char;
    fn hipGetLastError() -> Status;
    fn hipGetDeviceCount(count: *mut c_int) -> Status;
    fn hipGetDevice(device: *mut c_int) -> Status;
    fn hipSetDevice(device: c_int) -> Status;
    fn hipGetDeviceProperties(properties: *mut Properties, device: c_int) -> Status;
    fn hipDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
    fn hipMalloc(address: *mut Pointer, bytes: usize) -> Status;
    fn hipFree(address: Pointer) -> Status;
    fn hipMemcpyAsync(to: Pointer, from: *const c_void, bytes: usize, direction: Direction, stream: Pointer) -> Status;
    fn hipMemsetAsync(to: Pointer, value: c_int, bytes: usize, stream: Pointer) -> Status;
    fn hipStreamSynchronize(stream: Pointer) -> Status;
    fn hipModuleLoadData(module: *mut Pointer, image: *const c_void) -> Status;
    fn hipModuleUnload(module: Pointer) -> Status;
    fn hipModuleGetFunction(function: *mut Pointer, module: Pointer, name: *const c_char) -> Status;
    fn hipFuncGetAttribute(value: *mut c_int, attribute: FunctionAttribute, function: Pointer) -> Status;
    fn hipModuleLaunchKernel(
        function: Pointer,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint,
        stream: Pointer,
        arguments: *mut Pointer,
        extra: *mut Pointer
    ) -> Status;
}

#[derive(Clone, Copy)]
pub(super) struct Runtime {
    functions: Functions,
    architecture_offset: usize,
}

impl std::ops::Deref for Runtime {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl Runtime {
    /// # Safety
    /// `library` must be a HIP runtime.
    pub(super) unsafe fn load(library: &'static Library) -> Result<Self> {
        // SAFETY: the caller vouches for the types.
        let (functions, newer) = unsafe { (Functions::load(library), library.get("hipGetDevicePropertiesR0600")) };
        let functions = functions.map_err(|error| Vendor::Amd.unusable(library::describe(&error)))?;
        Ok(match newer {
            Ok(newer) => Self {
                functions: Functions { hipGetDeviceProperties: *newer, ..functions },
                architecture_offset: ARCHITECTURE_OFFSET_R0600,
            },
            Err(_) => Self { functions, architecture_offset: ARCHITECTURE_OFFSET_R0000 },
        })
    }

    /// The runtime that the application links. Its unversioned symbol keeps the old layout in later releases.
    #[cfg(feature = "hip-link")]
    pub(super) fn installed() -> Result<Self> {
        Ok(Self { functions: LINKED, architecture_offset: ARCHITECTURE_OFFSET_R0000 })
    }

    /// The newest runtime that is installed.
    #[cfg(not(feature = "hip-link"))]
    pub(super) fn installed() -> Result<Self> {
        use super::installation::{RELEASES, find};
        use crate::backend::gpu::absence;

        let found = find("amdhip64", &RELEASES);
        // SAFETY: that is the runtime's name.
        unsafe { Self::load(found.map_err(|error| absence::not_loaded(Vendor::Amd, error))?) }
    }

    pub(super) fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        self.forget_error();
        // SAFETY: the runtime returns a static string for any number.
        Err(unsafe { call_failed(call, status, (self.hipGetErrorString)(status)) })
    }

    /// ROCm 7 keeps a thread's last error, which the application would take for its own.
    pub(super) fn forget_error(&self) {
        // SAFETY: it has no conditions.
        unsafe { (self.hipGetLastError)() };
    }

    /// A GPU's name, and its architecture such as `gfx90a:sramecc+:xnack-`.
    pub(super) fn names(&self, device: c_int) -> Result<(String, String)> {
        let mut properties = Properties([0; 4096]);
        // SAFETY: there is room for either layout.
        let status = unsafe { (self.hipGetDeviceProperties)(&mut properties, device) };
        self.check("hipGetDeviceProperties", status)?;
        let text = |offset: usize| text_of(&properties.0[offset..offset + 256]);
        Ok((text(0), text(self.architecture_offset)))
    }
}
