//! Launches the kernels of this folder.

use std::ffi::c_void;

use arrayvec::ArrayVec;

use crate::backend::gpu::{Gpu, Launch, argument};
use crate::error::Result;

/// As in `common.hip`.
pub(super) const THREADS: usize = 256;
/// Past this many blocks, each takes several turns.
pub(super) const MAX_BLOCKS: usize = 1 << 22;

pub(super) const APPLY: &str = concat!(include_str!("common.hip"), include_str!("apply.hip"));

/// Runs a kernel that loops over `len` items, and whose other parameters are 8 bytes each.
///
/// # Safety
/// With these arguments the kernel must stay inside live buffers.
pub(super) unsafe fn for_each(gpu: &Gpu, kernel: (&str, &'static str), len: usize, others: &[u64]) -> Result<()> {
    let (kernel, count) = (gpu.built_in(kernel.0, kernel.1)?, len as u64);
    let mut arguments: ArrayVec<*mut c_void, 16> = std::iter::once(&count).chain(others).map(argument).collect();
    let shape = Launch { blocks: len.div_ceil(THREADS).min(MAX_BLOCKS), threads: THREADS, shared_bytes: 0 };
    // SAFETY: the caller's promise.
    unsafe { gpu.launch(&kernel, shape, &mut arguments) }
}
