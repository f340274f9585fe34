//! All that differs between HIP and CUDA.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Arc;

use super::MatrixUnits;
use crate::device_kind::DeviceKind;
use crate::error::{DeviceError, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    pub(crate) fn kind(self) -> DeviceKind {
        match self {
            Self::Amd => DeviceKind::Hip,
            Self::Nvidia => DeviceKind::Cuda,
        }
    }

    pub(super) fn unusable(self, reason: impl ToString) -> Error {
        let (kind, reason) = (self.kind(), reason.to_string());
        DeviceError::Unusable { kind, reason }.into()
    }
}

/// What a kernel may ask of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    pub vendor: Vendor,
    pub warp_size: usize,
    /// In a block.
    pub max_threads: usize,
    /// In a block, static and dynamic together.
    pub max_shared_bytes: usize,
    pub shared_bytes_per_multiprocessor: usize,
    pub multiprocessors: usize,
    /// The last-level cache, if all blocks share one and start in the order of their numbers; else 0.
    pub cache_bytes: usize,
    pub matrix_units: MatrixUnits,
}

impl Limits {
    /// Those of a card that is not there: an H100's for any `sm_` architecture, and otherwise an AMD card's.
    pub(crate) fn typical(architecture: &str) -> Self {
        let (vendor, warp_size, max_shared_bytes, per_multiprocessor, cache_bytes) = match architecture {
            _ if architecture.starts_with("sm_") => (Vendor::Nvidia, 32, 227 << 10, 228 << 10, 50 << 20),
            _ if architecture.starts_with("gfx9") => (Vendor::Amd, 64, 64 << 10, 64 << 10, 0),
            _ => (Vendor::Amd, 32, 64 << 10, 64 << 10, 0),
        };
        Self {
            vendor,
            warp_size,
            max_threads: 1024,
            max_shared_bytes,
            shared_bytes_per_multiprocessor: per_multiprocessor,
            multiprocessors: 1,
            cache_bytes,
            matrix_units: MatrixUnits::of(architecture),
        }
    }
}

/// One GPU, as its driver describes it.
#[derive(Clone)]
pub(super) struct Card {
    pub ordinal: usize,
    pub name: String,
    pub architecture: String,
    pub limits: Limits,
}

/// The shape of a one-dimensional launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub blocks: usize,
    pub threads: usize,
    /// Dynamic shared memory for each block.
    pub shared_bytes: usize,
}

/// A module, a function or a stream, which only its driver looks into.
#[derive(Clone, Copy)]
pub(super) struct Handle(pub *mut c_void);

// SAFETY: both vendors let any thread use a handle once the handle's GPU is current there.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`; their calls take their own locks.
unsafe impl Sync for Handle {}

/// What one thread of a kernel takes.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub registers: usize,
    /// Spilled registers, and arrays that did not fit them.
    pub local_bytes: usize,
}

/// The two ends of a copy.
pub(super) enum Transfer<'a> {
    Upload { to: u64, from: &'a [u8] },
    Download { to: &'a mut [u8], from: u64 },
    Within { to: u64, from: u64, bytes: usize },
}

/// What a compiler made.
pub(super) struct Compiled {
    pub image: Vec<u8>,
    pub log: String,
}

/// Whether a compiler's log should list registers, spills and shared memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remarks {
    None,
    Resources,
}

/// One vendor's calls for one GPU. All work goes to one stream, and so runs in order.
///
/// # Safety
/// Each `unsafe` method must be called between `enter` and `leave`, with live handles and with
/// addresses inside live allocations of this GPU.
pub(super) trait Driver: Send + Sync {
    fn card(&self) -> &Card;
    /// Null for the default one.
    fn stream(&self) -> Handle;
    /// The same GPU, with its work on another stream.
    fn on_stream(&self, stream: Handle) -> Result<Arc<dyn Driver>>;

    /// Makes the GPU current on this thread. Returns what `leave` needs to put the last one back.
    fn enter(&self) -> Result<usize>;
    fn leave(&self, previous: usize);

    /// The compiler's version and options: all that decides its output, besides the source.
    fn compiler(&self) -> &str;
    fn compile(&self, source: &str) -> Result<Compiled>;
    unsafe fn load(&self, image: &[u8]) -> Result<Handle>;
    unsafe fn unload(&self, module: Handle) -> Result<()>;
    /// Finds a kernel, and lets it use all the shared memory that a block can have.
    unsafe fn function(&self, module: Handle, entry: &CStr) -> Result<Handle>;
    unsafe fn usage(&self, function: Handle) -> Result<Usage>;
    /// The shape must be within the limits.
    unsafe fn launch(&self, function: Handle, shape: Launch, args: &mut [*mut c_void]) -> Result<()>;

    /// None if the memory is used up.
    unsafe fn alloc(&self, bytes: usize) -> Result<Option<u64>>;
    unsafe fn free(&self, address: u64) -> Result<()>;
    /// Returns once the host's side, if there is one, has been read or written.
    unsafe fn copy(&self, transfer: Transfer<'_>) -> Result<()>;
    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;
    unsafe fn synchronize(&self) -> Result<()>;
}

/// The text before the first NUL.
pub(super) fn text_of(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim_end().to_owned()
}

/// The error for a vendor's status `code` and its words for it.
///
/// # Safety
/// `message` must be null or a C string.
pub(super) unsafe fn call_failed(call: &'static str, code: i32, message: *const c_char) -> Error {
    let message = if message.is_null() {
        "an unknown error".into()
    } else {
        // SAFETY: the caller's promise.
        text_of(unsafe { CStr::from_ptr(message) }.to_bytes())
    };
    Error::Device(DeviceError::Driver { call, code, message })
}

pub(super) fn compile_failed(architecture: &str, log: impl ToString) -> Error {
    let (architecture, log) = (architecture.into(), log.to_string());
    DeviceError::Compile { architecture, log }.into()
}

/// A source text, a kernel's name or an option, as a compiler for `architecture` takes it.
pub(super) fn c_text(architecture: &str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| compile_failed(architecture, error))
}

/// Reads a compiler's output through its pair of calls, for the size and for the bytes.
pub(super) fn read_output(
    size_into: impl FnOnce(*mut usize) -> Result<()>,
    bytes_into: impl FnOnce(*mut c_char) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut size = 0;
    size_into(&mut size)?;
    // One more, for a library that ends a text with a NUL that it did not count.
    let mut bytes = vec![0u8; size + 1];
    if size > 0 {
        bytes_into(bytes.as_mut_ptr().cast())?;
    }
    bytes.truncate(size);
    Ok(bytes)
}
