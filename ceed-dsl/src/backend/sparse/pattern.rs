//! Where the entries of a sparse matrix lie on a GPU, and the patterns of transposes and products.

use super::kernels::{self, BUILD, THREADS};
use crate::backend::gpu::{Buffer, Gpu, Launch};
use crate::error::Result;
use crate::memory;

// As in `pattern.hip` and `values.hip`.
const LENGTHS_PER_THREAD: usize = 16;
const KEPT: usize = 32;
const WORDS_PER_THREAD: usize = 16;
const OWN_ENTRIES: usize = 4;
/// What a block needs to combine a number from each thread.
const SCAN_NUMBERS: usize = THREADS + 16;

/// The kernels' work on a row grows as the product of two rows' lengths. Past this, as for an unknown that all elements
/// share, the host is faster.
const MOST_WORK: usize = 1 << 26;

/// As in a [`Csr`](super::Csr), with starts of 64 bits.
pub(super) struct GpuPattern {
    pub gpu: Gpu,
    pub num_cols: usize,
    pub starts: Buffer,
    pub columns: Buffer,
    pub longest_row: usize,
}

/// The pattern of a transpose.
pub(super) struct Transposed {
    pub pattern: GpuPattern,
    /// The place in the original of each entry.
    pub places: Buffer,
    /// It is empty unless the original has values.
    pub values: Buffer,
}

impl GpuPattern {
    pub fn num_rows(&self) -> usize {
        self.starts.bytes() / size_of::<u64>() - 1
    }

    pub fn num_entries(&self) -> usize {
        self.columns.bytes() / size_of::<u32>()
    }

    pub fn zero_values(&self) -> Result<Buffer> {
        zeros(&self.gpu, self.num_entries() * size_of::<f64>())
    }

    /// None if that is work for the host.
    pub fn transpose(&self, values: Option<&Buffer>) -> Result<Option<Transposed>> {
        let (gpu, len, list) = (&self.gpu, self.num_entries(), || self.gpu.alloc(self.columns.bytes()));
        if len.max(self.num_rows()) > u32::MAX as usize {
            return Ok(None);
        }
        let run = |entry, len, buffers: &[&Buffer]| {
            let addresses: Vec<_> = buffers.iter().map(|buffer| buffer.address()).collect();
            // SAFETY: each call below has its kernel's parameters. The lists have a place for each entry, the counts
            // one for each column, and the starts share the entries out by those counts.
            unsafe { kernels::for_each(gpu, (BUILD, entry), len, &addresses) }
        };
        let (counts, places) = (zeros(gpu, self.num_cols * size_of::<u32>())?, list()?);
        run("sparse_count_columns", len, &[&self.columns, &counts, &places])?;
        let (starts, _, longest_row) = starts_of(gpu, &counts)?;
        // Sorting is shared among all threads, so it bears longer rows than a product.
        if longest_row > 8 * MOST_WORK.isqrt() {
            return Ok(None);
        }
        let (scratch, columns, none) = (list()?, list()?, gpu.alloc(0)?);
        run("sparse_group_entries", len, &[&self.columns, &starts, &places, &scratch])?;
        run("sparse_sort_groups", len, &[&self.columns, &starts, &scratch, &places])?;
        run("sparse_rows_of_entries", self.num_rows(), &[&self.starts, &scratch])?;
        let (from, values) = (values.unwrap_or(&none), gpu.alloc(values.map_or(0, Buffer::bytes))?);
        run("sparse_reorder", len, &[&places, &scratch, &columns, from, &values])?;
        let pattern = Self { gpu: gpu.clone(), num_cols: self.num_rows(), starts, columns, longest_row };
        Ok(Some(Transposed { pattern, places, values }))
    }

    /// The columns of `right` may be in any order, and repeat. None if that is work for the host.
    pub fn product(&self, right: &Self) -> Result<Option<Self>> {
        /// Enough to fill a multiprocessor.
        const BLOCKS_AT_ONCE: usize = 8;
        assert_eq!(self.num_cols, right.num_rows());
        let (gpu, num_rows) = (&self.gpu, self.num_rows());
        if num_rows > u32::MAX as usize {
            return Ok(None);
        }
        let (lengths, long_rows) = (gpu.alloc(num_rows * size_of::<u32>())?, gpu.alloc(num_rows * size_of::<u32>())?);
        let num_long = zeros(gpu, size_of::<u32>())?;
        let run = |entry, (blocks, words): (usize, usize), [starts, columns]: [u64; 2]| {
            let buffers = [&self.starts, &self.columns, &right.starts, &right.columns, &lengths, &num_long, &long_rows];
            let arguments = [&buffers.map(Buffer::address)[..], &[starts, columns]].concat();
            let shape = Launch { blocks, threads: THREADS, shared_bytes: words * size_of::<u32>() };
            // SAFETY: the two patterns fit each other, and the columns have the lengths that the first run found.
            unsafe { kernels::launch(gpu, (BUILD, entry), shape, num_rows, &arguments) }
        };
        let short = (kernels::blocks_for(num_rows), KEPT * THREADS);
        run("sparse_short_rows", short, [0; 2])?;
        let mut count = [0u32];
        gpu.download(&num_long, &mut count)?;
        let blocks = (count[0] as usize).min(BLOCKS_AT_ONCE * gpu.limits().multiprocessors);
        let long = (blocks, (WORDS_PER_THREAD + 1) * THREADS + SCAN_NUMBERS);
        run("sparse_long_rows", long, [0; 2])?;
        let (starts, len, longest_row) = starts_of(gpu, &lengths)?;
        if longest_row.saturating_mul(self.longest_row) > MOST_WORK {
            return Ok(None);
        }
        let columns = gpu.alloc(len * size_of::<u32>())?;
        run("sparse_short_rows", short, [starts.address(), columns.address()])?;
        run("sparse_long_rows", long, [starts.address(), columns.address()])?;
        Ok(Some(Self { gpu: gpu.clone(), num_cols: right.num_cols, starts, columns, longest_row }))
    }

    /// Whether the kernels should sum the values of this pattern, in which a row has up to `terms` rows as terms.
    pub fn suits_kernels(&self, terms: usize) -> bool {
        self.longest_row.saturating_mul(terms) <= MOST_WORK
    }

    /// Runs a kernel of `values.hip`, which adds to the `values` of this pattern.
    ///
    /// # Safety
    /// With the `others` of its arguments, the kernel must read only live buffers.
    pub unsafe fn add_to(&self, values: &Buffer, entry: &'static str, others: &[u64]) -> Result<()> {
        assert_eq!(values.bytes(), self.num_entries() * size_of::<f64>());
        let mean = self.num_entries().div_ceil(self.num_rows().max(1));
        let lane_bits = mean.div_ceil(OWN_ENTRIES).next_power_of_two().min(THREADS).ilog2();
        let own = [lane_bits.into(), self.starts.address(), self.columns.address(), values.address()];
        // SAFETY: the caller's promise, and there is a value for each entry.
        unsafe { kernels::for_each(&self.gpu, (BUILD, entry), self.num_rows() << lane_bits, &[&own, others].concat()) }
    }
}

fn zeros(gpu: &Gpu, bytes: usize) -> Result<Buffer> {
    let buffer = gpu.alloc(bytes)?;
    gpu.zero(&buffer)?;
    Ok(buffer)
}

/// The starts of rows with these `lengths`, and the sum and the greatest of those.
fn starts_of(gpu: &Gpu, lengths: &Buffer) -> Result<(Buffer, usize, usize)> {
    let num_rows = lengths.bytes() / size_of::<u32>();
    let blocks = (num_rows + 1).div_ceil(THREADS * LENGTHS_PER_THREAD);
    let mut of_blocks = memory::zeroed::<u64>(2 * blocks)?;
    let (on_gpu, starts) = (gpu.alloc(size_of_val(&*of_blocks))?, gpu.alloc((num_rows + 1) * size_of::<u64>())?);
    let run = |starts: u64| {
        let shape = Launch { blocks, threads: THREADS, shared_bytes: SCAN_NUMBERS * size_of::<u64>() };
        // SAFETY: each block has two numbers, and each row a length and two ends.
        unsafe {
            kernels::launch(
                gpu,
                (BUILD, "sparse_starts"),
                shape,
                num_rows,
                &[lengths.address(), on_gpu.address(), starts],
            )
        }
    };
    run(0)?;
    gpu.download(&on_gpu, &mut of_blocks)?;
    let (mut total, mut longest) = (0, 0);
    for [sum, most] in of_blocks.as_chunks_mut().0 {
        total += std::mem::replace(sum, total);
        longest = longest.max(*most);
    }
    on_gpu.write(bytemuck::cast_slice(&of_blocks))?;
    run(starts.address())?;
    Ok((starts, total as usize, longest as usize))
}
