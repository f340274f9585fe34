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
pub(super) const BUILD: &str =
    concat!(include_str!("common.hip"), include_str!("pattern.hip"), include_str!("values.hip"));

/// For a thread to each of `len` items.
pub(super) fn blocks_for(len: usize) -> usize {
    len.div_ceil(THREADS).min(MAX_BLOCKS)
}

/// Runs a kernel that loops over `len` items, and whose other parameters are 8 bytes each.
///
/// # Safety
/// With these arguments the kernel must stay inside live buffers.
pub(super) unsafe fn for_each(gpu: &Gpu, kernel: (&str, &'static str), len: usize, others: &[u64]) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { launch(gpu, kernel, Launch { blocks: blocks_for(len), threads: THREADS, shared_bytes: 0 }, len, others) }
}

/// The same in any `shape`.
///
/// # Safety
/// As for [`for_each`].
pub(super) unsafe fn launch(
    gpu: &Gpu,
    (source, entry): (&str, &'static str),
    shape: Launch,
    len: usize,
    others: &[u64],
) -> Result<()> {
    let count = len as u64;
    let mut arguments: ArrayVec<*mut c_void, 16> = std::iter::once(&count).chain(others).map(argument).collect();
    // SAFETY: the caller's promise.
    unsafe { gpu.launch(&*gpu.built_in(source, entry)?, shape, &mut arguments) }
}
