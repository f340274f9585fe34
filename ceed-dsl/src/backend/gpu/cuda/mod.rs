//! NVIDIA's driver API.

mod api;
mod compiler;
mod staging;

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use api::{Api, Attribute, FunctionAttribute, NO_DEVICE, OUT_OF_MEMORY, STUB_LIBRARY};
pub(super) use compiler::Compiler;
use staging::Stages;

use super::absence::{self, Symptom};
use super::driver::{Card, Compiled, Driver, Handle, Launch, Limits, Remarks, Transfer, Usage, Vendor, text_of};
use super::library::call;
use crate::error::Result;

pub(super) struct Cuda {
    api: Api,
    compiler: Compiler,
    card: Card,
    device: c_int,
    /// The primary context, which the CUDA runtime of an application uses too.
    context: Handle,
    stream: Handle,
    stages: Stages,
}

impl Cuda {
    pub(super) fn open(ordinal: usize) -> Result<Self> {
        let api = Api::installed()?;
        let index = absence::check_ordinal(Vendor::Nvidia, ordinal, start(&api)?)?;
        let (mut device, mut version) = (0, 0);
        // SAFETY: the driver is started, and writes one value each time.
        unsafe {
            call!(api, cuDeviceGet(&mut device, index))?;
            call!(api, cuDriverGetVersion(&mut version))?;
        }
        let mut card = describe(&api, device, ordinal)?;
        let compiler = Compiler::for_driver(&card.architecture, version / 1000)?;
        card.limits.matrix_units = compiler.matrix_units();
        Self::new(api, compiler, card, device)
    }

    /// The same, as if NVRTC were too old to know the card.
    pub(super) fn through_ptx(mut self) -> Result<Self> {
        self.compiler = self.compiler.through_ptx()?;
        self.card.limits.matrix_units = self.compiler.matrix_units();
        Ok(self)
    }

    fn new(api: Api, compiler: Compiler, card: Card, device: c_int) -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the driver is started, and writes one value. `drop` releases the context.
        unsafe { call!(api, cuDevicePrimaryCtxRetain(&mut context, device))? };
        Ok(Self {
            api,
            compiler,
            card,
            device,
            context: Handle(context),
            stream: Handle(null_mut()),
            stages: Stages::default(),
        })
    }

    /// # Safety
    /// As for [`Driver::copy`].
    unsafe fn copy_directly(&self, transfer: Transfer<'_>) -> Result<()> {
        let stream = self.stream.0;
        // SAFETY: the caller's promise. The host's side is borrowed until the wait has ended.
        unsafe {
            match transfer {
                Transfer::Upload { to, from } => {
                    call!(self.api, cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), stream))?;
                }
                Transfer::Download { to, from } => {
                    call!(self.api, cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), stream))?;
                }
                Transfer::Within { to, from, bytes } => {
                    return call!(self.api, cuMemcpyDtoDAsync_v2(to, from, bytes, stream));
                }
            }
            self.synchronize()
        }
    }
}

/// Starts the driver, and counts its GPUs.
fn start(api: &Api) -> Result<c_int> {
    // SAFETY: the flags must be zero.
    match unsafe { (api.cuInit)(0) } {
        NO_DEVICE => return Ok(0),
        STUB_LIBRARY => {
            return Err(absence::absent(Vendor::Nvidia, Symptom::NoLibrary, "libcuda is the toolkit's stub"));
        }
        status => api.check("cuInit", status).map_err(|error| Vendor::Nvidia.unusable(error))?,
    }
    let mut count = 0;
    // SAFETY: the driver is started, and writes one value.
    unsafe { call!(api, cuDeviceGetCount(&mut count))? };
    Ok(count)
}

fn describe(api: &Api, device: c_int, ordinal: usize) -> Result<Card> {
    let get = |attribute| {
        let mut value = 0;
        // SAFETY: the device is one of the driver's, which writes one value.
        unsafe { call!(api, cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as usize)
    };
    let mut name = [0u8; 256];
    // SAFETY: the driver writes no more than the length that it is given.
    unsafe { call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), 256, device))? };
    let major = get(Attribute::ComputeCapabilityMajor)?;
    let minor = get(Attribute::ComputeCapabilityMinor)?;
    Ok(Card {
        ordinal,
        name: text_of(&name),
        architecture: format!("sm_{major}{minor}"),
        limits: Limits {
            vendor: Vendor::Nvidia,
            warp_size: get(Attribute::WarpSize)?,
            max_threads: get(Attribute::MaxThreadsPerBlock)?,
            max_shared_bytes: get(Attribute::MaxSharedMemoryPerBlockOptin)?
                .max(get(Attribute::MaxSharedMemoryPerBlock)?),
            shared_bytes_per_multiprocessor: get(Attribute::MaxSharedMemoryPerMultiprocessor)?,
            multiprocessors: get(Attribute::MultiprocessorCount)?,
            // Older cards have no release operation, nor a cache that would be large enough.
            cache_bytes: if major >= 7 { get(Attribute::L2CacheSize)? } else { 0 },
            // The compiler's target decides that.
            matrix_units: super::MatrixUnits::Plain,
        },
    })
}

impl Drop for Cuda {
    fn drop(&mut self) {
        self.free_stages();
        // SAFETY: `new` retained it, and every buffer and module held on to `self`.
        unsafe { (self.api.cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

impl Driver for Cuda {
    fn card(&self) -> &Card {
        &self.card
    }

    fn stream(&self) -> Handle {
        self.stream
    }

    fn on_stream(&self, stream: Handle) -> Result<Arc<dyn Driver>> {
        let (compiler, card) = (self.compiler.clone(), self.card.clone());
        let mut other = Self::new(self.api, compiler, card, self.device)?;
        other.stream = stream;
        Ok(Arc::new(other))
    }

    fn enter(&self) -> Result<usize> {
        // SAFETY: the context is retained.
        unsafe { call!(self.api, cuCtxPushCurrent_v2(self.context.0)) }.map(|()| 0)
    }

    fn leave(&self, _: usize) {
        // SAFETY: the driver writes one value.
        unsafe { (self.api.cuCtxPopCurrent_v2)(&mut null_mut()) };
    }

    fn compiler(&self) -> &str {
        &self.compiler.name
    }

    fn compile(&self, source: &str) -> Result<Compiled> {
        self.compiler.compile(source, Remarks::None)
    }

    unsafe fn load(&self, image: &[u8]) -> Result<Handle> {
        let mut module = null_mut();
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, cuModuleLoadData(&mut module, image.as_ptr().cast()))? };
        Ok(Handle(module))
    }

    unsafe fn unload(&self, module: Handle) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, cuModuleUnload(module.0)) }
    }

    unsafe fn function(&self, module: Handle, entry: &CStr) -> Result<Handle> {
        let (mut function, mut fixed) = (null_mut(), 0);
        let (module, name) = (module.0, entry.as_ptr());
        let get = FunctionAttribute::SharedSizeBytes;
        let set = FunctionAttribute::MaxDynamicSharedSizeBytes;
        // SAFETY: the trait's conditions.
        unsafe {
            call!(self.api, cuModuleGetFunction(&mut function, module, name))?;
            call!(self.api, cuFuncGetAttribute(&mut fixed, get, function))?;
            let dynamic = self.card.limits.max_shared_bytes as i32 - fixed;
            call!(self.api, cuFuncSetAttribute(function, set, dynamic))?;
        }
        Ok(Handle(function))
    }

    unsafe fn usage(&self, function: Handle) -> Result<Usage> {
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the trait's conditions.
            unsafe { call!(self.api, cuFuncGetAttribute(&mut value, attribute, function.0)) }.map(|()| value as usize)
        };
        Ok(Usage { registers: get(FunctionAttribute::NumRegs)?, local_bytes: get(FunctionAttribute::LocalSizeBytes)? })
    }

    unsafe fn launch(&self, kernel: Handle, shape: Launch, args: &mut [*mut c_void]) -> Result<()> {
        let [x, n, bytes] = [shape.blocks, shape.threads, shape.shared_bytes].map(|n| n as u32);
        let (kernel, args) = (kernel.0, args.as_mut_ptr());
        // SAFETY: the trait's conditions.
        let status =
            unsafe { (self.api.cuLaunchKernel)(kernel, x, 1, 1, n, 1, 1, bytes, self.stream.0, args, null_mut()) };
        self.api.check("cuLaunchKernel", status)
    }

    unsafe fn alloc(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the trait's conditions.
        match unsafe { (self.api.cuMemAlloc_v2)(&mut address, bytes) } {
            OUT_OF_MEMORY => Ok(None),
            status => self.api.check("cuMemAlloc", status).map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, cuMemFree_v2(address)) }
    }

    unsafe fn copy(&self, transfer: Transfer<'_>) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { self.copy_in_stages(transfer) }
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, cuMemsetD8Async(address, 0, bytes, self.stream.0)) }
    }

    unsafe fn synchronize(&self) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, cuStreamSynchronize(self.stream.0)) }
    }
}
