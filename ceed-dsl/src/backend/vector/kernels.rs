//! Launches the kernels of `vector.hip`.

use std::array::from_fn;

use super::host::Sums;
use super::layout::{GPU_BATCH, Stretch, Toward, is_batched_on_gpu, line_length};
use crate::Precision;
use crate::backend::gpu::{Buffer, Gpu, Launch, MAX_PARTIAL_SUMS, argument};
use crate::error::Result;

const SOURCE: &str = include_str!("vector.hip");

// As in the source.
pub(super) const THREADS: usize = 256;
pub(super) const ENTRIES_PER_THREAD: usize = 4;

/// Past this many blocks, each takes several tiles.
const MAX_BLOCKS: usize = 1 << 20;
/// A reduction has no more than run at once, since the host adds up their results.
const SUMMING_BLOCKS_PER_MULTIPROCESSOR: usize = 4;
const MAX_SUMMING_BLOCKS: usize = MAX_PARTIAL_SUMS / 4;

/// A kernel's name, and the precision of its `Scalar`.
pub(super) type Entry = (&'static str, Precision);

#[repr(C)]
struct Operands {
    vectors: [u64; 5],
    scalars: [f64; 2],
    len: u64,
    partial_sums: u64,
}

fn shape(len: usize, max_blocks: usize, sums: usize) -> Launch {
    Launch {
        blocks: len.div_ceil(THREADS * ENTRIES_PER_THREAD).min(max_blocks),
        threads: THREADS,
        shared_bytes: sums * THREADS * size_of::<f64>(),
    }
}

/// Runs one of the source's passes over vectors of `len` entries, the written ones first, and returns its results.
/// The host puts those of the blocks together with `combine`, from `start`.
pub(super) fn pass(
    gpu: &Gpu,
    (entry, precision): Entry,
    len: usize,
    scalars: [f64; 2],
    buffers: &[&Buffer],
    num_sums: usize,
    (start, combine): (f64, fn(f64, f64) -> f64),
) -> Result<Sums> {
    let kernel = gpu.built_in_for(precision, SOURCE, entry)?;
    let at_once = SUMMING_BLOCKS_PER_MULTIPROCESSOR * gpu.limits().multiprocessors;
    let shape = shape(len, if num_sums == 0 { MAX_BLOCKS } else { at_once.min(MAX_SUMMING_BLOCKS) }, num_sums);
    let mut addresses = buffers.iter().map(|buffer| buffer.address());
    let vectors = from_fn(|_| addresses.next().unwrap_or(0));
    let launch = |partial_sums| {
        let len = len as u64;
        let operands = Operands { vectors, scalars, len, partial_sums };
        // SAFETY: a pass takes `Operands`, and touches `len` entries of each vector and `num_sums` sums
        // for each block.
        unsafe { gpu.launch(&kernel, shape, &mut [argument(&operands)]) }
    };
    if num_sums == 0 {
        return launch(0).map(|()| Sums::default());
    }
    gpu.reduce(shape.blocks * num_sums, launch, |partial| {
        from_fn(|s| {
            partial.chunks(num_sums).filter_map(|block| block.get(s)).fold(start, |sum, &term| combine(sum, term))
        })
    })
}

/// Runs a kernel that loops over `len` items, and whose other parameters are 8 bytes each.
///
/// # Safety
/// With these arguments the kernel must stay inside live buffers.
pub(super) unsafe fn for_each(gpu: &Gpu, (entry, precision): Entry, len: usize, others: &[u64]) -> Result<()> {
    let kernel = gpu.built_in_for(precision, SOURCE, entry)?;
    let count = len as u64;
    let mut arguments = [argument(&count); 8];
    for (slot, value) in arguments[1..].iter_mut().zip(others) {
        *slot = argument(value);
    }
    // SAFETY: the caller's promise.
    unsafe {
        gpu.launch(
            &kernel,
            Launch { blocks: len.div_ceil(THREADS).min(MAX_BLOCKS), threads: THREADS, shared_bytes: 0 },
            &mut arguments[..=others.len()],
        )
    }
}

pub(super) fn permute(
    gpu: &Gpu,
    precision: Precision,
    toward: Toward,
    stretch: Stretch,
    [to, from]: [&Buffer; 2],
) -> Result<()> {
    let Stretch { entries, num_points, num_comp } = stretch;
    let start = (entries.start * precision.bytes()) as u64;
    let to_plain = u64::from(toward == Toward::Plain);
    let (rows, row_len) = match is_batched_on_gpu(num_points) {
        true => (GPU_BATCH, num_points * num_comp),
        false => (num_points / line_length(num_points), line_length(num_points) * num_comp),
    };
    let arguments = [to.address() + start, from.address() + start, rows as u64, row_len as u64, to_plain];
    // SAFETY: both buffers hold the stretch, which is a whole number of rows, and each tile is permuted within itself.
    unsafe { for_each(gpu, ("vector_permute", precision), entries.len(), &arguments) }
}
