//! A GPU of either vendor: memory, kernels, launches and their faults.

mod absence;
mod cache;
mod cuda;
mod disk;
mod driver;
mod hip;
mod library;
mod lock;
mod matrix_units;
mod resource;

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use bytemuck::Pod;
use cache::KernelCache;
use disk::DiskCache;
use driver::{Driver, Handle, Remarks};
pub(crate) use driver::{Launch, Limits, Vendor};
pub(crate) use lock::lock;
pub(crate) use matrix_units::MatrixUnits;
use resource::with_current;
pub(crate) use resource::{Buffer, Kernel};

use crate::Precision;
use crate::error::{DeviceError, Error, Result};

/// How many reals a reduction can leave for the host.
pub(crate) const MAX_PARTIAL_SUMS: usize = 4096;

#[derive(Clone)]
pub(crate) struct Gpu(Arc<State>);

struct State {
    driver: Arc<dyn Driver>,
    kernels: Arc<KernelCache>,
    /// The fault word with its element, and then partial sums: one copy fetches both.
    report: Buffer,
    /// Where that copy goes. Its lock gives the partial sums to one reduction at a time.
    fetched: Mutex<Vec<f64>>,
}

/// One entry of a launch's argument list. The driver only reads through it.
pub(crate) fn argument<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

impl Gpu {
    /// Opens a GPU, or shares it if it is open, so that its vectors all go together.
    pub(super) fn open(vendor: Vendor, ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<Weak<State>>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|state| state.strong_count() > 0);
        let mut gpus = open.iter().filter_map(Weak::upgrade).map(Self);
        let wanted = |gpu: &Self| (gpu.limits().vendor, gpu.ordinal()) == (vendor, ordinal);
        if let Some(gpu) = gpus.find(wanted) {
            return Ok(gpu);
        }
        let driver: Arc<dyn Driver> = match vendor {
            Vendor::Amd => Arc::new(hip::Hip::open(ordinal)?),
            Vendor::Nvidia => Arc::new(cuda::Cuda::open(ordinal)?),
        };
        let gpu = Self::with_own_kernels(driver, DiskCache::from_environment()?)?;
        open.push(Arc::downgrade(&gpu.0));
        Ok(gpu)
    }

    /// # Safety
    /// The library must export the HIP runtime, hiprtc and comgr's list of architectures.
    pub(super) unsafe fn open_library(path: &Path, ordinal: usize, caches: bool) -> Result<Self> {
        // SAFETY: the caller's promise.
        let driver = unsafe { hip::Hip::open_library(path, ordinal)? };
        let disk = DiskCache::from_environment()?.filter(|_| caches);
        Self::with_own_kernels(Arc::new(driver), disk)
    }

    /// An NVIDIA GPU, as if NVRTC were too old to know it. It has no disk cache.
    pub(super) fn open_through_ptx(ordinal: usize) -> Result<Self> {
        Self::with_own_kernels(Arc::new(cuda::Cuda::open(ordinal)?.through_ptx()?), None)
    }

    /// # Safety
    /// `stream` must be one of this GPU's, and outlive all that is made on the result.
    pub(super) unsafe fn on_stream(&self, stream: *mut c_void) -> Result<Self> {
        // A module waits for its own stream before it is unloaded, so none is shared.
        let driver = self.0.driver.on_stream(Handle(stream))?;
        Self::with_own_kernels(driver, self.0.kernels.disk())
    }

    pub(crate) fn is_on_users_stream(&self) -> bool {
        !self.0.driver.stream().0.is_null()
    }

    fn with_own_kernels(driver: Arc<dyn Driver>, disk: Option<DiskCache>) -> Result<Self> {
        Self::new(driver.clone(), Arc::new(KernelCache::new(driver, disk)))
    }

    /// The same GPU and kernels, with a fault word of its own.
    pub(super) fn isolated(&self) -> Result<Self> {
        Self::new(self.0.driver.clone(), self.0.kernels.clone())
    }

    fn new(driver: Arc<dyn Driver>, kernels: Arc<KernelCache>) -> Result<Self> {
        let fetched = vec![0.0; 1 + MAX_PARTIAL_SUMS];
        let report = Buffer::new(&driver, size_of_val(&*fetched))?;
        report.zero()?;
        Ok(Self(Arc::new(State { driver, kernels, report, fetched: Mutex::new(fetched) })))
    }

    pub(super) fn ordinal(&self) -> usize {
        self.0.driver.card().ordinal
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.driver.card().limits
    }

    /// Runs `work` with this GPU current, for another library that is to touch its memory.
    pub(super) fn with_current<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_current(&*self.0.driver, work)
    }

    /// The kernel `entry` of `source`, which is compiled the first time it is seen.
    pub(crate) fn compile(&self, source: &str, entry: &str) -> Result<Arc<Kernel>> {
        self.0.kernels.get(source, entry)
    }

    /// Like `compile`, for a fixed source whose kernels are known by name alone.
    pub(crate) fn built_in(&self, source: &str, entry: &'static str) -> Result<Arc<Kernel>> {
        self.built_in_for(Precision::F64, source, entry)
    }

    /// The same, with the source's `Scalar` in that precision.
    pub(crate) fn built_in_for(&self, precision: Precision, source: &str, entry: &'static str) -> Result<Arc<Kernel>> {
        self.0.kernels.built_in(source, entry, precision)
    }

    /// What won the last tuning of the kernel whose untuned text is `source`.
    pub(crate) fn tuning(&self, source: &str) -> Option<Vec<u8>> {
        self.0.kernels.tuning(source)
    }

    pub(crate) fn remember_tuning(&self, source: &str, winner: &[u8]) {
        self.0.kernels.remember_tuning(source, winner);
    }

    /// # Safety
    /// That much of this GPU's memory must lie at `address` for as long as the buffer lives.
    pub(crate) unsafe fn borrow(&self, address: u64, bytes: usize) -> Buffer {
        // SAFETY: the caller's promise.
        unsafe { Buffer::borrowed(&self.0.driver, address, bytes) }
    }

    /// Memory with no set contents.
    pub(crate) fn alloc(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.0.driver, bytes)
    }

    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.alloc(size_of_val(values))?;
        buffer.write(bytemuck::cast_slice(values))?;
        Ok(buffer)
    }

    /// Reads the start of `buffer` once all work has ended, and reports that work's faults.
    pub(crate) fn download<T: Pod>(&self, buffer: &Buffer, values: &mut [T]) -> Result<()> {
        buffer.read(bytemuck::cast_slice_mut(values))?;
        self.synchronize()
    }

    /// Returns without waiting.
    pub(crate) fn zero(&self, buffer: &Buffer) -> Result<()> {
        buffer.zero()
    }

    /// Starts a kernel, unless there are no blocks, and returns without waiting.
    ///
    /// # Safety
    /// The kernel must be this GPU's, `args` must point to values of its parameters' types, and
    /// with those it must stay inside live buffers.
    pub(crate) unsafe fn launch(&self, kernel: &Kernel, shape: Launch, args: &mut [*mut c_void]) -> Result<()> {
        let limits = self.limits();
        let max_blocks = match limits.vendor {
            // HIP counts the threads of a whole grid in 32 bits, and its blocks in 31.
            Vendor::Amd => u32::MAX as usize / shape.threads.max(2),
            Vendor::Nvidia => i32::MAX as usize,
        };
        for (resource, needed, limit) in [
            ("threads in a block", shape.threads, limits.max_threads),
            ("bytes of shared memory", shape.shared_bytes, limits.max_shared_bytes),
            ("blocks", shape.blocks, max_blocks),
        ] {
            if needed > limit {
                return Err(Error::Device(DeviceError::LaunchTooLarge { resource, needed, limit }));
            }
        }
        if shape.blocks == 0 {
            return Ok(());
        }
        let driver = &*self.0.driver;
        // SAFETY: the GPU is current, the shape is checked, and the caller answers for the rest.
        with_current(driver, || unsafe { driver.launch(kernel.function, shape, args) })
    }

    /// A `u32` into which kernels `atomicOr` the bits of [`crate::error::fault`], and one for an assertion's element.
    pub(crate) fn fault_address(&self) -> u64 {
        self.0.report.address()
    }

    /// Waits for all work, and reports and clears its faults.
    pub(crate) fn synchronize(&self) -> Result<()> {
        self.reduce(0, |_| Ok(()), |_| ())
    }

    /// Lets `start` launch a kernel that leaves `count` reals at the address it is given, and
    /// passes them to `finish`. This is also a `synchronize`.
    pub(crate) fn reduce<T>(
        &self,
        count: usize,
        start: impl FnOnce(u64) -> Result<()>,
        finish: impl FnOnce(&[f64]) -> T,
    ) -> Result<T> {
        let report = &self.0.report;
        let mut fetched = lock(&self.0.fetched);
        let fetched = &mut fetched[..1 + count];
        start(report.address() + size_of::<f64>() as u64)?;
        report.read(bytemuck::cast_slice_mut(fetched))?;
        let [faults, element]: [u32; 2] = bytemuck::cast(fetched[0]);
        if faults != 0 {
            report.zero()?;
        }
        super::faults::report(faults, element as usize)?;
        Ok(finish(&fetched[1..]))
    }

    /// A number that only equal GPUs have, for as long as this one lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let card = self.0.driver.card();
        let (kind, ordinal) = (card.limits.vendor.kind(), card.ordinal);
        write!(f, "{kind}:{ordinal} ({}, {})", card.name, card.architecture)?;
        match self.0.driver.stream().0 {
            stream if stream.is_null() => Ok(()),
            stream => write!(f, " on stream {stream:p}"),
        }
    }
}

/// The log of compiling for a GPU that need not be there.
pub(super) fn cross_compile(architecture: &str, source: &str) -> Result<String> {
    let compiled = if architecture.starts_with("sm_") {
        cuda::Compiler::for_name(architecture)?.compile(source, Remarks::Resources)
    } else {
        hip::Compiler::for_name(architecture)?.compile(source, Remarks::Resources)
    };
    Ok(compiled?.log)
}
