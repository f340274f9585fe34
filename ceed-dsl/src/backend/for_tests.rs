//! What this project's tests ask of a device, beyond the API.

use std::path::Path;

use super::cpu::Cpu;
use super::gpu::{self, Gpu};
use super::{Backend, Device, Vector};
use crate::error::Result;

/// For this project's tests. Not part of the API.
#[doc(hidden)]
impl Device {
    /// The HIP backend over one library that exports both the runtime and hiprtc. It uses the disk
    /// cache only if it `caches`.
    ///
    /// # Safety
    /// The library must implement those interfaces.
    pub unsafe fn hip_from_library(path: &Path, ordinal: usize, caches: bool) -> Result<Self> {
        // SAFETY: the caller's promise is the callee's condition.
        let gpu = unsafe { Gpu::open_library(path, ordinal, caches)? };
        Ok(Self::of(Backend::Gpu(gpu)))
    }

    /// An NVIDIA GPU whose kernels go through PTX, as those of a card that is newer than NVRTC do.
    pub fn cuda_through_ptx(ordinal: usize) -> Result<Self> {
        Ok(Self::of(Backend::Gpu(Gpu::open_through_ptx(ordinal)?)))
    }

    /// The CPU at each SIMD width that it has, widest first.
    pub fn cpu_simd_levels(threads: usize) -> Result<Vec<Self>> {
        let levels = Cpu::with_threads(threads)?.simd_levels();
        Ok(levels.map(|cpu| Self::of(Backend::Cpu(cpu))).collect())
    }

    /// The same hardware as another device, which is told only of its own faults.
    pub fn isolated(&self) -> Result<Self> {
        match self.backend() {
            Backend::Cpu(_) => Ok(self.clone()),
            Backend::Gpu(gpu) => Ok(Self::of(Backend::Gpu(gpu.isolated()?))),
        }
    }

    /// Compiles `source` as it would be for a GPU such as `gfx942` or `sm_90`, which need not be
    /// there. Returns the compiler's log, with each kernel's registers, spills and shared memory.
    pub fn cross_compile(architecture: &str, source: &str) -> Result<String> {
        gpu::cross_compile(architecture, source)
    }

    /// Runs a kernel whose arguments are the given vectors' addresses and then the fault word's.
    ///
    /// # Safety
    /// The kernel must take those arguments, and stay inside the vectors.
    pub unsafe fn launch_source(
        &self,
        source: &str,
        entry: &str,
        [blocks, threads, shared_bytes]: [usize; 3],
        vectors: &mut [&mut Vector],
    ) -> Result<()> {
        let Backend::Gpu(gpu) = self.backend() else {
            panic!("only a GPU runs HIP source");
        };
        let kernel = gpu.compile(source, entry)?;
        let mut addresses = Vec::new();
        for vector in vectors {
            self.check_same("launch_source", vector.device())?;
            addresses.push(vector.storage_mut()?.address());
        }
        addresses.push(gpu.fault_address());
        let mut arguments: Vec<_> = addresses.iter().map(gpu::argument).collect();
        let launch = gpu::Launch { blocks, threads, shared_bytes };
        // SAFETY: the caller's promise is the callee's condition.
        unsafe { gpu.launch(&kernel, launch, &mut arguments) }
    }
}
