//! Failures of devices and of the vectors on them.

use crate::Precision;
use crate::device_kind::DeviceKind;

/// Why a device, or an operation on its vectors, failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// A text that names no device.
    #[error("`{name}` is not a device: use auto, cpu, hip, cuda, hip:N or cuda:N")]
    #[non_exhaustive]
    UnknownName {
        /// The text.
        name: String,
    },
    /// The machine has no GPU of this kind, or no driver for it.
    #[error("there is no {kind} device: {reason}{}", .remedy.as_ref().map_or(String::new(), |remedy| format!("; {remedy}")))]
    #[non_exhaustive]
    Absent {
        /// The kind that was asked for.
        kind: DeviceKind,
        /// What was found lacking.
        reason: String,
        /// What to do, if the driver is broken or the machine seems to have such a GPU after all.
        remedy: Option<String>,
    },
    /// The machine has fewer GPUs than the ordinal needs.
    #[error("there is no device {kind}:{ordinal}: the machine has {count}, numbered from 0")]
    #[non_exhaustive]
    NoSuchOrdinal {
        /// The kind that was asked for.
        kind: DeviceKind,
        /// The ordinal that was asked for.
        ordinal: usize,
        /// How many there are.
        count: usize,
    },
    /// The vendor's driver or compiler is incomplete, too old or does not start.
    #[error("{kind} cannot be used: {reason} (the device `cpu` needs no GPU software)")]
    #[non_exhaustive]
    Unusable {
        /// The kind of GPU.
        kind: DeviceKind,
        /// What is wrong.
        reason: String,
    },
    /// The installed compiler does not know the GPU.
    #[error(
        "the installed compiler does not know the architecture `{name}`: install a release of ROCm or CUDA that supports the card"
    )]
    #[non_exhaustive]
    UnknownArchitecture {
        /// Such as `gfx942` or `sm_90`.
        name: String,
    },
    /// The CPU's threads could not be started.
    #[error("cannot start {count} threads: {reason}")]
    #[non_exhaustive]
    Threads {
        /// How many were asked for.
        count: usize,
        /// What stood in the way.
        reason: String,
    },
    /// An environment variable has a value that cannot be used.
    #[error("{name} is {value:?}, and must be {expected}")]
    #[non_exhaustive]
    Setting {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What it takes.
        expected: &'static str,
    },
    /// A stream was given to the CPU.
    #[error("the CPU has no streams")]
    NoStreams,
    /// The application's memory cannot hold a vector.
    #[error("{address:#x} is no address of {len} reals: it is null or unaligned, or they are too many")]
    #[non_exhaustive]
    BadPointer {
        /// The pointer's address.
        address: usize,
        /// The length that came with it.
        len: usize,
    },
    /// A raw pointer and its vector have different precisions.
    #[error("a pointer to {pointer} does not go with a vector in {precision}: the methods for f32 end in `_f32`")]
    #[non_exhaustive]
    PointerPrecision {
        /// That of the pointer.
        pointer: Precision,
        /// That of the vector's device.
        precision: Precision,
    },
    /// A use of the application's memory would change a clone, or would need a copy.
    #[error("a vector in the application's memory cannot be {cause}")]
    #[non_exhaustive]
    Borrowed {
        /// What stands in the way.
        cause: &'static str,
    },
    /// An allocation failed, on a device or on the host.
    #[error("out of {kind} memory: cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// Whose memory.
        kind: DeviceKind,
        /// The size of the allocation.
        bytes: u128,
    },
    /// A kernel did not compile.
    #[error("a kernel did not compile for {architecture}:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// Such as `gfx942` or `sm_90`.
        architecture: String,
        /// The compiler's messages.
        log: String,
    },
    /// A launch asks for more than the GPU has.
    #[error("a kernel needs {needed} {resource}, and the device allows {limit}")]
    #[non_exhaustive]
    LaunchTooLarge {
        /// What there is too little of.
        resource: &'static str,
        /// What the launch asks for.
        needed: usize,
        /// What the GPU allows.
        limit: usize,
    },
    /// A call into the vendor's library failed.
    #[error("{call} failed with code {code}: {message}")]
    #[non_exhaustive]
    Driver {
        /// The function's name.
        call: &'static str,
        /// What it returned.
        code: i32,
        /// The vendor's words for that.
        message: String,
    },
    /// An operator's function did what would be a panic in plain Rust.
    #[error("an operator's function met {}{}", .faults.iter().map(Fault::to_string).collect::<Vec<_>>().join(" and "),
        .assertion.as_ref().map(|failed| format!(" {failed}")).unwrap_or_default())]
    #[non_exhaustive]
    Fault {
        /// Each kind that happened since the last report.
        faults: Vec<Fault>,
        /// With [`Fault::Assertion`], its message and its element.
        assertion: Option<super::FailedAssertion>,
    },
    /// An operand has the wrong length.
    #[error("`{operation}` needs length {expected}, and was given length {found}")]
    #[non_exhaustive]
    LengthMismatch {
        /// The method's name.
        operation: &'static str,
        /// The length that it needs.
        expected: usize,
        /// The length that it was given.
        found: usize,
    },
    /// An operand lies on another device.
    #[error("`{operation}` runs on {expected}, and was given data on another device, {found}")]
    #[non_exhaustive]
    DeviceMismatch {
        /// The method's name.
        operation: &'static str,
        /// The device that it runs on.
        expected: String,
        /// The device of the operand.
        found: String,
    },
    /// Vectors or operators of both precisions met.
    #[error("{what} must be in {expected}, but is in {found}: convert it with `to_precision`")]
    #[non_exhaustive]
    PrecisionMismatch {
        /// What has the wrong one.
        what: String,
        /// The one that is needed.
        expected: Precision,
        /// The one that it has.
        found: Precision,
    },
    /// Something that exists only in double precision was asked for in another.
    #[error("{what} is only for f64, and was given f32: use a device, operator or vector in f64")]
    #[non_exhaustive]
    NeedsDouble {
        /// What was asked for.
        what: &'static str,
    },
    /// A vector does not hold whole blocks of a size that can be used.
    #[error("a vector of length {len} does not hold blocks of {size} by {size}, with a size from 1 to {max}")]
    #[non_exhaustive]
    BlockSize {
        /// The rows in a block.
        size: usize,
        /// The vector's length.
        len: usize,
        /// The largest size.
        max: usize,
    },
    /// An index lies past the vector.
    #[error("index {index} is out of range for a vector of length {len}")]
    #[non_exhaustive]
    IndexOutOfRange {
        /// The index.
        index: usize,
        /// The vector's length.
        len: usize,
    },
    /// A list of indices names an entry twice.
    #[error("index {index} is listed twice")]
    #[non_exhaustive]
    RepeatedIndex {
        /// The index.
        index: usize,
    },
}

/// What would have been a panic, had an operator's function run as plain Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An index past the end of an array or a tensor.
    #[error("an index out of range")]
    Index,
    /// An integer division or remainder by zero.
    #[error("an integer division by zero")]
    Division,
    /// `clamp` with bounds that are out of order or NaN.
    #[error("a `clamp` whose bounds are out of order or NaN")]
    Clamp,
    /// An `assert!`, a `panic!` or an `unwrap` of `None`.
    #[error("a failed assertion")]
    Assertion,
    /// A [`local_solve`](crate::local_solve()) that found no root.
    #[error("a local solve that did not converge")]
    LocalSolve,
    /// Too many derivatives of what has eigenvalues.
    #[error(
        "a third derivative through eigenvalues, or one that equal eigenvalues or their eigenvectors do not have \
         (`map_eigenvalues` has the first two everywhere)"
    )]
    Eigenvalues,
}

/// The bits by which a function reports what would be a panic in plain Rust.
pub mod fault {
    /// An index past the end of an array or a tensor.
    pub const INDEX: u32 = 1;
    /// An integer division or remainder by zero.
    pub const DIVISION: u32 = 2;
    /// `clamp` with bounds that are out of order or NaN.
    pub const CLAMP: u32 = 4;
    /// A local solve that found no root.
    pub const LOCAL_SOLVE: u32 = 8;
    /// A derivative through eigenvalues that cannot be taken.
    pub const EIGENVALUES: u32 = 16;
    /// A failed assertion.
    pub const ASSERTION: u32 = 32;
    /// The bits that kinds of fault may have. The others tell which assertion failed.
    pub const KINDS: u32 = 0xff;
}

impl DeviceError {
    /// Fails with [`Self::Fault`] if any of the [`fault`] bits is set. `element` is that of an assertion.
    pub(crate) fn check_fault(bits: u32, element: usize) -> Result<(), Self> {
        if bits == 0 {
            return Ok(());
        }
        let kinds = [
            (fault::INDEX, Fault::Index),
            (fault::DIVISION, Fault::Division),
            (fault::CLAMP, Fault::Clamp),
            (fault::LOCAL_SOLVE, Fault::LocalSolve),
            (fault::EIGENVALUES, Fault::Eigenvalues),
            (fault::ASSERTION, Fault::Assertion),
        ];
        let met = kinds.into_iter().filter(|(bit, _)| bits & bit != 0);
        let faults = met.map(|(_, kind)| kind).collect();
        let assertion =
            (bits & fault::ASSERTION != 0).then(|| super::FailedAssertion::new(bits & !fault::KINDS, element));
        Err(Self::Fault { faults, assertion })
    }

    pub(crate) fn out_of_memory<T>(kind: DeviceKind, len: usize) -> Self {
        let bytes = len as u128 * size_of::<T>() as u128;
        Self::OutOfMemory { kind, bytes }
    }
}
