//! AMD's HIP runtime.

mod compiler;
mod installation;
mod runtime;
mod spills;

use std::ffi::{CStr, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

pub(super) use compiler::Compiler;
use runtime::{Attribute, Direction, FunctionAttribute, INVALID_DEVICE, NO_DEVICE, OUT_OF_MEMORY, Runtime};

use super::absence;
use super::driver::{Card, Compiled, Driver, Handle, Launch, Limits, Remarks, Transfer, Usage, Vendor};
use super::library::{self, call};
use crate::error::Result;

#[derive(Clone)]
pub(super) struct Hip {
    api: Runtime,
    compiler: Compiler,
    card: Card,
    stream: Handle,
    compiler_name: String,
}

impl Hip {
    pub(super) fn open(ordinal: usize) -> Result<Self> {
        let api = Runtime::installed()?;
        let card = describe(&api, ordinal)?;
        let compiler = Compiler::for_card(&card.architecture, version(&api)? / 10_000_000)?;
        Self::new(api, compiler, card)
    }

    fn new(api: Runtime, compiler: Compiler, card: Card) -> Result<Self> {
        // hiprtc's own version does not change with the release.
        let (version, options) = (version(&api)?, (compiler::OPTIONS, spills::SPILL_TO_MEMORY));
        Ok(Self {
            compiler_name: format!("HIP {version} {} {options:?}", card.architecture),
            api,
            compiler,
            card,
            stream: Handle(null_mut()),
        })
    }

    /// # Safety
    /// The library must export the HIP runtime, hiprtc and comgr's list of architectures.
    pub(super) unsafe fn open_library(path: &Path, ordinal: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let library = library::load(path).map_err(|error| absence::not_loaded(Vendor::Amd, error))?;
            let api = Runtime::load(library)?;
            let mut card = describe(&api, ordinal)?;
            card.limits.cache_bytes = attribute(&api, Attribute::L2CacheSize, ordinal as c_int)?;
            let compiler = Compiler::from_library(library, &card.architecture)?;
            Self::new(api, compiler, card)
        }
    }
}

/// Starts the runtime, and counts its GPUs.
fn start(api: &Runtime) -> Result<c_int> {
    let mut count = 0;
    // SAFETY: the flags must be zero, and the runtime writes one value.
    let outcome = match unsafe { (api.hipInit)(0) } {
        NO_DEVICE | INVALID_DEVICE => return Ok(0),
        // SAFETY: as above.
        0 => match unsafe { (api.hipGetDeviceCount)(&mut count) } {
            NO_DEVICE => return Ok(0),
            status => api.check("hipGetDeviceCount", status),
        },
        status => api.check("hipInit", status),
    };
    outcome.map_err(|error| Vendor::Amd.unusable(error))?;
    Ok(count)
}

fn version(api: &Runtime) -> Result<c_int> {
    let mut version = 0;
    // SAFETY: the runtime writes one value.
    unsafe { call!(api, hipRuntimeGetVersion(&mut version)) }.map(|()| version)
}

fn attribute(api: &Runtime, attribute: Attribute, device: c_int) -> Result<usize> {
    let mut value = 0;
    // SAFETY: the runtime writes one value.
    unsafe { call!(api, hipDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as usize)
}

fn describe(api: &Runtime, ordinal: usize) -> Result<Card> {
    let device = absence::check_ordinal(Vendor::Amd, ordinal, start(api)?)?;
    let get = |wanted| attribute(api, wanted, device);
    let (name, architecture) = api.names(device)?;
    let limits = Limits {
        vendor: Vendor::Amd,
        warp_size: get(Attribute::WarpSize)?,
        max_threads: get(Attribute::MaxThreadsPerBlock)?,
        max_shared_bytes: get(Attribute::MaxSharedMemoryPerBlock)?,
        shared_bytes_per_multiprocessor: get(Attribute::MaxSharedMemoryPerMultiprocessor)?,
        multiprocessors: get(Attribute::MultiprocessorCount)?,
        // Each die of an MI300 has its own, and its own queue of blocks.
        cache_bytes: 0,
        matrix_units: super::MatrixUnits::of(&architecture),
    };
    Ok(Card { ordinal, name, architecture, limits })
}

fn pointer(address: u64) -> *mut c_void {
    address as *mut c_void
}

impl Driver for Hip {
    fn card(&self) -> &Card {
        &self.card
    }

    fn stream(&self) -> Handle {
        self.stream
    }

    fn on_stream(&self, stream: Handle) -> Result<Arc<dyn Driver>> {
        Ok(Arc::new(Self { stream, ..self.clone() }))
    }

    fn enter(&self) -> Result<usize> {
        let mut previous = 0;
        // SAFETY: the runtime writes one value, and checks the ordinal.
        unsafe {
            call!(self.api, hipGetDevice(&mut previous))?;
            call!(self.api, hipSetDevice(self.card.ordinal as c_int))?;
        }
        Ok(previous as usize)
    }

    fn leave(&self, previous: usize) {
        if previous != self.card.ordinal {
            // SAFETY: the runtime checks the ordinal.
            unsafe { (self.api.hipSetDevice)(previous as c_int) };
        }
    }

    fn compiler(&self) -> &str {
        &self.compiler_name
    }

    fn compile(&self, source: &str) -> Result<Compiled> {
        self.compiler.compile(source, Remarks::None)
    }

    unsafe fn load(&self, image: &[u8]) -> Result<Handle> {
        let (mut module, image) = (null_mut(), image.as_ptr().cast());
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipModuleLoadData(&mut module, image))? };
        Ok(Handle(module))
    }

    unsafe fn unload(&self, module: Handle) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipModuleUnload(module.0)) }
    }

    unsafe fn function(&self, module: Handle, entry: &CStr) -> Result<Handle> {
        let (mut found, name) = (null_mut(), entry.as_ptr());
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipModuleGetFunction(&mut found, module.0, name))? };
        Ok(Handle(found))
    }

    unsafe fn usage(&self, function: Handle) -> Result<Usage> {
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the trait's conditions.
            unsafe { call!(self.api, hipFuncGetAttribute(&mut value, attribute, function.0)) }.map(|()| value as usize)
        };
        Ok(Usage { registers: get(FunctionAttribute::NumRegs)?, local_bytes: get(FunctionAttribute::LocalSizeBytes)? })
    }

    unsafe fn launch(&self, kernel: Handle, shape: Launch, args: &mut [*mut c_void]) -> Result<()> {
        let [x, n, bytes] = [shape.blocks, shape.threads, shape.shared_bytes].map(|n| n as u32);
        let (launch, args) = (self.api.hipModuleLaunchKernel, args.as_mut_ptr());
        // SAFETY: the trait's conditions.
        let status = unsafe { launch(kernel.0, x, 1, 1, n, 1, 1, bytes, self.stream.0, args, null_mut()) };
        self.api.check("hipModuleLaunchKernel", status)
    }

    unsafe fn alloc(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = null_mut();
        // SAFETY: the trait's conditions.
        let status = unsafe { (self.api.hipMalloc)(&mut address, bytes) };
        if status == OUT_OF_MEMORY {
            self.api.forget_error();
            return Ok(None);
        }
        self.api.check("hipMalloc", status)?;
        Ok(Some(address as u64))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipFree(pointer(address))) }
    }

    unsafe fn copy(&self, transfer: Transfer<'_>) -> Result<()> {
        let is_within = matches!(transfer, Transfer::Within { .. });
        let (to, from, bytes, direction) = match transfer {
            Transfer::Upload { to, from } => (pointer(to), from.as_ptr().cast(), from.len(), Direction::HostToDevice),
            Transfer::Download { to, from } => {
                (to.as_mut_ptr().cast(), pointer(from).cast_const(), to.len(), Direction::DeviceToHost)
            }
            Transfer::Within { to, from, bytes } => {
                (pointer(to), pointer(from).cast_const(), bytes, Direction::DeviceToDevice)
            }
        };
        // SAFETY: the trait's conditions. The host's side is borrowed until the wait has ended.
        unsafe {
            call!(self.api, hipMemcpyAsync(to, from, bytes, direction, self.stream.0))?;
            if is_within { Ok(()) } else { self.synchronize() }
        }
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        let to = pointer(address);
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipMemsetAsync(to, 0, bytes, self.stream.0)) }
    }

    unsafe fn synchronize(&self) -> Result<()> {
        // SAFETY: the trait's conditions.
        unsafe { call!(self.api, hipStreamSynchronize(self.stream.0)) }
    }
}
