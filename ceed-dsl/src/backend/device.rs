//! Choosing where operators run.

use std::ffi::c_void;
use std::fmt;
use std::str::FromStr;

use super::cpu::Cpu;
use super::gpu::{Gpu, Vendor};
use crate::Precision;
use crate::device_kind::DeviceKind;
use crate::error::{DeviceError, Error, Result};

/// The CPU or one GPU. Clones are cheap, and can be used from any thread.
///
/// Two devices are equal if each can use the other's vectors: a GPU that was opened twice, or the
/// CPU with any two numbers of threads, in one [precision](Self::with_precision).
///
/// A GPU reports a [fault](crate::DeviceError::Fault) to whichever thread next waits for it. A device
/// [with its own stream](Self::with_stream) has its own report.
///
/// ```
/// # use ceed_dsl::{Device, DeviceKind};
/// let device: Device = "cpu".parse()?;
/// assert_eq!(device.kind(), DeviceKind::Cpu);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    backend: Backend,
    options: Options,
}

/// How the operators that are built on a device behave.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub is_deterministic: bool,
    pub zeroes_separately: bool,
    pub prefers_tiles: bool,
    pub allows_tangled_cells: bool,
    pub precision: Precision,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.backend == other.backend && self.precision() == other.precision()
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Backend {
    Cpu(Cpu),
    Gpu(Gpu),
}

impl Device {
    /// The device that `CEED_DSL_DEVICE` names; or else the first AMD GPU, the first NVIDIA GPU
    /// or the CPU, in that order.
    ///
    /// A GPU that is present and cannot be used is an error, not a reason to take the next device.
    /// If the CPU is taken because a driver does not load, or cannot reach a GPU that the machine
    /// seems to have, a warning through `log` gives the cause and its remedy.
    pub fn best() -> Result<Self> {
        Self::named("auto", 0, &|| Ok(Self::cpu()))
    }

    /// What `name` means for one of a machine's processes, given its number and its threads.
    pub(crate) fn share_of(name: &str, (process, threads): (usize, usize)) -> Result<Self> {
        Self::named(name, process, &|| Self::cpu_with_threads(threads))
    }

    /// No other GPU is opened on the way, since a card may admit only one process.
    fn named(name: &str, process: usize, cpu: &dyn Fn() -> Result<Self>) -> Result<Self> {
        let setting = std::env::var_os("CEED_DSL_DEVICE").unwrap_or_default();
        let setting = setting.to_string_lossy();
        let name = if name == "auto" && !setting.is_empty() { &setting } else { name };
        let in_turn = |open: fn(usize) -> Result<Self>| match open(process) {
            Err(Error::Device(DeviceError::NoSuchOrdinal { count, .. })) if count > 0 => open(process % count),
            opened => opened,
        };
        match (name, name.split_once(':').map(|(kind, ordinal)| (kind, ordinal.parse()))) {
            ("auto", _) => Self::first_present([Self::hip, Self::cuda].into_iter().map(in_turn)).unwrap_or_else(cpu),
            ("cpu", _) => cpu(),
            ("hip", _) => in_turn(Self::hip),
            ("cuda", _) => in_turn(Self::cuda),
            (_, Some(("hip", Ok(ordinal)))) => Self::hip(ordinal),
            (_, Some(("cuda", Ok(ordinal)))) => Self::cuda(ordinal),
            _ => Err(DeviceError::UnknownName { name: name.into() }.into()),
        }
    }

    /// The first of `attempts` that finds a GPU. If none does, it warns of each that should have.
    fn first_present(attempts: impl Iterator<Item = Result<Self>>) -> Option<Result<Self>> {
        let mut obstacles = Vec::new();
        for opened in attempts {
            match opened {
                Err(Error::Device(DeviceError::Absent { remedy: None, .. })) => {}
                Err(obstacle @ Error::Device(DeviceError::Absent { .. })) => obstacles.push(obstacle),
                opened => return Some(opened),
            }
        }
        for obstacle in obstacles {
            log::warn!("using the CPU, since {obstacle}. To choose the CPU with no warning, set CEED_DSL_DEVICE=cpu");
        }
        None
    }

    pub(super) fn of(backend: Backend) -> Self {
        Self { backend, options: Options::default() }
    }

    /// The CPU, with a thread for each core, or as many as `RAYON_NUM_THREADS` says.
    pub fn cpu() -> Self {
        Self::of(Backend::Cpu(Cpu::shared()))
    }

    /// The CPU with `threads` threads of its own, from 1 to 1024. With 1, work runs on the caller.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        Ok(Self::of(Backend::Cpu(Cpu::with_threads(threads)?)))
    }

    /// The AMD GPU of this number, through ROCm 5, 6 or 7.
    pub fn hip(ordinal: usize) -> Result<Self> {
        Ok(Self::of(Backend::Gpu(Gpu::open(Vendor::Amd, ordinal)?)))
    }

    /// The NVIDIA GPU of this number, through CUDA 12 or 13.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Ok(Self::of(Backend::Gpu(Gpu::open(Vendor::Nvidia, ordinal)?)))
    }

    /// The same device, on which operators give the same bits in every run, and on the CPU for any
    /// number of threads. It shares its vectors with this one.
    ///
    /// On a GPU each operator then has partial sums of its own, and adds them in a second launch.
    pub fn deterministic(&self) -> Self {
        self.with_options(Options { is_deterministic: true, ..self.options })
    }

    /// Whether this device came from [`deterministic`](Self::deterministic).
    pub fn is_deterministic(&self) -> bool {
        self.options.is_deterministic
    }

    /// The same device, on which an operator's output is always zeroed before its launch. It shares
    /// its vectors with this one.
    ///
    /// By default some kernels zero a large output themselves, which is faster. Their blocks then
    /// wait for each other, which can confuse a profiler or a debugger.
    #[must_use = "the original is unchanged"]
    pub fn zeroing_separately(&self) -> Self {
        self.with_options(Options { zeroes_separately: true, ..self.options })
    }

    /// For this project's tests and benchmarks: the same device, on which all dense tables that can go to the matrix units do.
    #[doc(hidden)]
    pub fn preferring_tiles(&self) -> Self {
        self.with_options(Options { prefers_tiles: true, ..self.options })
    }

    /// The same device, on which operators take any coordinates, as a program that untangles meshes
    /// needs. It shares its vectors with this one.
    ///
    /// Integrals are still weighted by `|det J|`, so they count a fold twice.
    #[must_use = "the original is unchanged"]
    pub fn allowing_tangled_cells(&self) -> Self {
        self.with_options(Options { allows_tangled_cells: true, ..self.options })
    }

    /// The same device, whose vectors hold reals of this `precision`, and whose operators take such vectors.
    ///
    /// Mixing precisions is an error; [`Vector::to_precision`](crate::Vector::to_precision) converts. Coordinates
    /// are `f64` for operators of either. The CPU stores `f32` but computes in `f64`, so only a GPU gains speed.
    ///
    /// ```
    /// # use ceed_dsl::{Device, Precision, Vector};
    /// let single = Device::cpu().with_precision(Precision::F32);
    /// let mut x = Vector::from_slice(&single, &[1.0, 1e-10])?;
    /// x.axpy(1.0, &Vector::from_slice(&single, &[1e-10, 1.0])?)?;
    /// assert_eq!(x.to_vec()?, [1.0, 1.0]);
    /// assert!(x.dot(&Vector::zeros(&Device::cpu(), 2)?).is_err());
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    #[must_use = "the original is unchanged"]
    pub fn with_precision(&self, precision: Precision) -> Self {
        self.with_options(Options { precision, ..self.options })
    }

    /// That of its vectors and operators. It is `F64` unless [another was chosen](Self::with_precision).
    pub fn precision(&self) -> Precision {
        self.options.precision
    }

    pub(crate) fn in_double(&self) -> Self {
        self.with_precision(Precision::F64)
    }

    /// Fails unless this device is in `f64`, which `what` needs.
    pub(crate) fn check_double(&self, what: &'static str) -> Result<()> {
        if self.precision() == Precision::F64 { Ok(()) } else { Err(DeviceError::NeedsDouble { what }.into()) }
    }

    /// Fails unless `what`, which lies on `other`, has this device's precision.
    pub(crate) fn check_precision(&self, what: &dyn Fn() -> String, other: &Self) -> Result<()> {
        let (expected, found) = (self.precision(), other.precision());
        if expected == found {
            Ok(())
        } else {
            Err(DeviceError::PrecisionMismatch { what: what(), expected, found }.into())
        }
    }

    pub(crate) fn options(&self) -> Options {
        self.options
    }

    pub(crate) fn with_options(&self, options: Options) -> Self {
        Self { options, ..self.clone() }
    }

    /// The same GPU with all its work on the application's `hipStream_t` or `cudaStream_t`.
    ///
    /// The result is another device, with vectors of its own. The CPU has no streams, and is refused.
    ///
    /// # Safety
    /// The stream must be one of this GPU's, on NVIDIA in its primary context, and must outlive the
    /// result and all that is made on it. It must not be the per-thread default stream.
    pub unsafe fn with_stream(&self, stream: *mut c_void) -> Result<Self> {
        let Backend::Gpu(gpu) = &self.backend else {
            return Err(DeviceError::NoStreams.into());
        };
        Ok(Self {
            // SAFETY: the caller's promise.
            backend: Backend::Gpu(unsafe { gpu.on_stream(stream)? }),
            ..*self
        })
    }

    /// Whether this is the CPU, an AMD GPU or an NVIDIA GPU.
    pub fn kind(&self) -> DeviceKind {
        match &self.backend {
            Backend::Cpu(_) => DeviceKind::Cpu,
            Backend::Gpu(gpu) => gpu.limits().vendor.kind(),
        }
    }

    /// A GPU's number among those of its kind. None for the CPU.
    pub fn ordinal(&self) -> Option<usize> {
        match &self.backend {
            Backend::Cpu(_) => None,
            Backend::Gpu(gpu) => Some(gpu.ordinal()),
        }
    }

    /// Waits for all work on the device, and reports what went wrong in it.
    pub fn synchronize(&self) -> Result<()> {
        match &self.backend {
            Backend::Cpu(_) => Ok(()),
            Backend::Gpu(gpu) => gpu.synchronize(),
        }
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.backend
    }

    /// The threads for work on the host: the device's own, or beside a GPU the process's default pool.
    pub(crate) fn host_cpu(&self) -> Cpu {
        match &self.backend {
            Backend::Cpu(cpu) => cpu.clone(),
            Backend::Gpu(_) => Cpu::shared(),
        }
    }

    /// Runs `work` with this device current, for another library that is to touch its memory.
    pub(crate) fn with_current<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match &self.backend {
            Backend::Cpu(_) => work(),
            Backend::Gpu(gpu) => gpu.with_current(work),
        }
    }

    /// Fails unless `operation`, which runs here, can use data that lies on `other`.
    pub(crate) fn check_same(&self, operation: &'static str, other: &Self) -> Result<()> {
        self.check_same_memory(operation, other)?;
        self.check_precision(&|| format!("an operand of `{operation}`"), other)
    }

    /// The same for data of either precision.
    pub(crate) fn check_same_memory(&self, operation: &'static str, other: &Self) -> Result<()> {
        if self.backend == other.backend {
            return Ok(());
        }
        Err(Error::Device(DeviceError::DeviceMismatch {
            operation,
            expected: self.to_string(),
            found: other.to_string(),
        }))
    }
}

/// Reads `auto`, `cpu`, `hip`, `cuda`, `hip:N` or `cuda:N`, and opens that device.
impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::named(name, 0, &|| Ok(Self::cpu()))
    }
}

/// Such as `cpu (8 threads, 4 lanes)` or `cuda:0 (NVIDIA H100 80GB HBM3, sm_90) in f32`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::Cpu(cpu) => cpu.fmt(f)?,
            Backend::Gpu(gpu) => gpu.fmt(f)?,
        }
        if self.precision() == Precision::F64 { Ok(()) } else { write!(f, " in {}", self.precision()) }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
