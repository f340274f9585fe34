//! NVIDIA's driver API, through cudarc.

pub(super) mod compiler;

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{self, CUdevice, CUresult};

use super::driver::{
    Card, Compiled, Driver, Handle, Launch, Limits, Remarks, Transfer, Usage, Vendor, call_failed,
    text_of,
};
use crate::error::Result;

macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        check(stringify!($name), sys::$name($($argument),*))
    };
}

fn check(call: &'static str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut message = null();
    // SAFETY: the driver, which is loaded, sets `message` to null or to a static string.
    unsafe {
        sys::cuGetErrorString(status, &mut message);
        Err(call_failed(call, status as i32, message))
    }
}

pub(super) struct Cuda {
    card: Card,
    device: CUdevice,
    /// The primary context, which the CUDA runtime of an application uses too.
    context: Handle,
    stream: Handle,
    compiler: String,
}

impl Cuda {
    pub(super) fn open(ordinal: usize) -> Result<Self> {
        let index = Vendor::Nvidia.check_ordinal(ordinal, start()?)?;
        let mut device = 0;
        // SAFETY: the driver is started, and writes one value.
        unsafe { call!(cuDeviceGet(&mut device, index))? };
        Self::new(describe(device, ordinal)?, device, Handle(null_mut()))
    }

    fn new(card: Card, device: CUdevice, stream: Handle) -> Result<Self> {
        let (compiler, mut context) = (compiler::identify(&card.architecture)?, null_mut());
        // SAFETY: the driver is started, and writes one value. `drop` releases the context.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device))? };
        Ok(Self {
            card,
            device,
            context: Handle(context.cast()),
            stream,
            compiler,
        })
    }

    fn stream(&self) -> sys::CUstream {
        self.stream.0.cast()
    }
}

/// Starts the driver, and counts its GPUs.
fn start() -> Result<i32> {
    // SAFETY: this loads NVIDIA's own library. cudarc panics without it, so it comes first.
    if !unsafe { sys::is_culib_present() } {
        return Err(Vendor::Nvidia.absent("NVIDIA's driver library, libcuda, was not found"));
    }
    // SAFETY: the library is there, and the flags must be zero.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => return Ok(0),
        status => check("cuInit", status).map_err(|error| Vendor::Nvidia.unusable(error))?,
    }
    let mut count = 0;
    // SAFETY: the driver is started, and writes one value.
    unsafe { call!(cuDeviceGetCount(&mut count))? };
    Ok(count)
}

fn describe(device: CUdevice, ordinal: usize) -> Result<Card> {
    let get = |attribute| {
        let mut value = 0;
        // SAFETY: the device is one of the driver's, which writes one value.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }
            .map(|()| value as usize)
    };
    let mut name = [0u8; 256];
    // SAFETY: the driver writes no more than the length that it is given.
    unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), 256, device))? };
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(Card {
        ordinal,
        name: text_of(&name),
        architecture: format!("sm_{major}{minor}"),
        limits: Limits {
            vendor: Vendor::Nvidia,
            warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
            shared_bytes_per_multiprocessor: get(
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            // Older cards have no release operation, nor a cache that would be large enough.
            cache_bytes: if major >= 7 {
                get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?
            } else {
                0
            },
        },
    })
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: `new` retained it, and every buffer and module held on to `self`.
        unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

impl Driver for Cuda {
    fn card(&self) -> &Card {
        &self.card
    }

    fn on_stream(&self, stream: Handle) -> Result<Arc<dyn Driver>> {
        Ok(Arc::new(Self::new(self.card.clone(), self.device, stream)?))
    }

    fn enter(&self) -> Result<usize> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(self.context.0.cast())) }.map(|()| 0)
    }

    fn leave(&self, _: usize) {
        // SAFETY: the driver writes one value.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
    }

    fn compiler(&self) -> &str {
        &self.compiler
    }

    fn compile(&self, source: &str) -> Result<Compiled> {
        compiler::compile(&self.card.architecture, source, Remarks::None)
    }

    unsafe fn load(&self, image: &[u8]) -> Result<Handle> {
        let mut module = null_mut();
        // SAFETY: the trait's conditions.
        unsafe { call!(cuModuleLoadData(&mut module, image.as_ptr().cast()))? };
        Ok(Handle(module.cast()))
    }

    unsafe fn unload(&self, module: Handle) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(cuModuleUnload(module.0.cast())) }
    }

    unsafe fn function(&self, module: Handle, entry: &CStr) -> Result<Handle> {
        let (mut function, mut fixed) = (null_mut(), 0);
        let (module, name) = (module.0.cast(), entry.as_ptr());
        let get = CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
        let set = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the trait's conditions.
        unsafe {
            call!(cuModuleGetFunction(&mut function, module, name))?;
            call!(cuFuncGetAttribute(&mut fixed, get, function))?;
            let dynamic = self.card.limits.max_shared_bytes as i32 - fixed;
            call!(cuFuncSetAttribute(function, set, dynamic))?;
        }
        Ok(Handle(function.cast()))
    }

    unsafe fn usage(&self, function: Handle) -> Result<Usage> {
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the trait's conditions.
            unsafe { call!(cuFuncGetAttribute(&mut value, attribute, function.0.cast())) }
                .map(|()| value as usize)
        };
        Ok(Usage {
            registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            local_bytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        })
    }

    unsafe fn launch(&self, kernel: Handle, shape: Launch, args: &mut [*mut c_void]) -> Result<()> {
        let [x, n, bytes] = [shape.blocks, shape.threads, shape.shared_bytes].map(|n| n as u32);
        let (kernel, args) = (kernel.0.cast(), args.as_mut_ptr());
        // SAFETY: the trait's conditions.
        let status = unsafe {
            sys::cuLaunchKernel(
                kernel,
                x,
                1,
                1,
                n,
                1,
                1,
                bytes,
                self.stream(),
                args,
                null_mut(),
            )
        };
        check("cuLaunchKernel", status)
    }

    unsafe fn alloc(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the trait's conditions.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Ok(None),
            status => check("cuMemAlloc", status).map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(cuMemFree_v2(address)) }
    }

    unsafe fn copy(&self, transfer: Transfer<'_>) -> Result<()> {
        let stream = self.stream();
        // SAFETY: the trait's conditions. The host's side is borrowed until the wait has ended.
        unsafe {
            match transfer {
                Transfer::Upload { to, from } => {
                    call!(cuMemcpyHtoDAsync_v2(
                        to,
                        from.as_ptr().cast(),
                        from.len(),
                        stream
                    ))?;
                }
                Transfer::Download { to, from } => {
                    call!(cuMemcpyDtoHAsync_v2(
                        to.as_mut_ptr().cast(),
                        from,
                        to.len(),
                        stream
                    ))?;
                }
                Transfer::Within { to, from, bytes } => {
                    return call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream));
                }
            }
            self.synchronize()
        }
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(cuMemsetD8Async(address, 0, bytes, self.stream())) }
    }

    unsafe fn synchronize(&self) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(cuStreamSynchronize(self.stream())) }
    }
}
