//! Multiplies a vector by a sparse matrix, and in the same pass forms a residual or takes a smoother's step.

use super::csr::Csr;
use super::kernels::{APPLY, MAX_BLOCKS, THREADS};
use super::on_device::{DeviceCsr, Entries, GpuCsr};
use crate::backend::Vector;
use crate::backend::gpu::{Buffer, Launch, argument};
use crate::backend::vector::{Layout, Storage, check_len};
use crate::error::Result;

/// As in `apply.hip`.
const TILE: usize = 8 * THREADS;

/// What a row's result is added to.
#[derive(Clone, Copy, PartialEq)]
enum Addend {
    Nothing,
    Input,
    Output,
}

/// The vectors of a product, and what becomes of each row's sum.
struct Operands<'a> {
    from: &'a Storage,
    to: &'a mut Storage,
    rhs: Option<&'a Storage>,
    weights: Option<&'a Storage>,
    /// That of the weights.
    factor: f64,
    addend: Addend,
}

/// The kernel's `Product`.
#[repr(C)]
struct ProductArgs {
    matrix: [u64; 3],
    scale: f64,
    num_rows: u64,
    rows_per_block: u32,
    lane_bits: u32,
    vectors: [u64; 5],
    factor: f64,
}

impl DeviceCsr {
    /// `output = A input`
    pub fn multiply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.run(input, output, [None; 2], 0.0, Addend::Nothing)
    }

    /// `output += A input`
    pub fn multiply_add(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.run(input, output, [None; 2], 0.0, Addend::Output)
    }

    /// `residual = rhs - A x`
    pub fn residual(&self, rhs: &Vector, x: &Vector, residual: &mut Vector) -> Result<()> {
        self.run(x, residual, [Some(rhs), None], 0.0, Addend::Nothing)
    }

    /// A Jacobi step: `next = x + factor * weights * (rhs - A x)`.
    pub fn relax(&self, [x, rhs, weights]: [&Vector; 3], factor: f64, next: &mut Vector) -> Result<()> {
        check_len("relax", x.len(), next.len())?;
        self.run(x, next, [Some(rhs), Some(weights)], factor, Addend::Input)
    }

    fn run(
        &self,
        input: &Vector,
        output: &mut Vector,
        [rhs, weights]: [Option<&Vector>; 2],
        factor: f64,
        addend: Addend,
    ) -> Result<()> {
        let (num_rows, num_cols) = self.shape();
        let of_rows = [Some(&*output), rhs, weights].into_iter().flatten();
        for (vector, len) in std::iter::once((input, num_cols)).chain(of_rows.map(|vector| (vector, num_rows))) {
            self.device.check_same("apply", vector.device())?;
            check_len("apply", len, vector.len())?;
        }
        let plain = |vector: &Vector| vector.rearranged(Layout::Plain);
        let (input, rhs, weights) = (plain(input)?, rhs.map(plain).transpose()?, weights.map(plain).transpose()?);
        let operands = Operands {
            from: input.storage(),
            to: written(output, addend == Addend::Output)?,
            rhs: rhs.as_ref().map(Vector::storage),
            weights: weights.as_ref().map(Vector::storage),
            factor,
            addend,
        };
        match &self.entries {
            Entries::Host(matrix, singles) => {
                self.run_on_cpu(matrix, singles.as_ref().map(|singles| (&singles.0[..], singles.1)), operands);
                Ok(())
            }
            Entries::Gpu(matrix, singles) => run_on_gpu(matrix, singles.as_deref(), operands),
        }
    }

    fn run_on_cpu(&self, matrix: &Csr, singles: Option<(&[f32], f64)>, operands: Operands) {
        /// The rows whose sums wait on the stack.
        const BLOCK: usize = 128;
        let Operands { from, to, rhs, weights, factor, addend } = operands;
        let (from, rhs, weights) = (from.host(), rhs.map(Storage::host), weights.map(Storage::host));
        let count = matrix.rows_per_task();
        self.device.host_cpu().for_each_item(to.host_mut().chunks_mut(count).enumerate(), &|(task, to)| {
            for (block, to) in to.chunks_mut(BLOCK).enumerate() {
                let (first, sums) = (task * count + block * BLOCK, &mut [0.0; BLOCK][..to.len()]);
                // SAFETY: the columns were checked when the matrix was made, and the input has its length.
                unsafe {
                    match singles {
                        None => sum_rows(matrix, (&matrix.values, 1.0), from, first, sums),
                        Some(singles) => sum_rows(matrix, singles, from, first, sums),
                    }
                }
                if let Some(rhs) = rhs {
                    sums.iter_mut().zip(&rhs[first..]).for_each(|(sum, rhs)| *sum = rhs - *sum);
                }
                if let Some(weights) = weights {
                    sums.iter_mut().zip(&weights[first..]).for_each(|(sum, weight)| *sum *= factor * weight);
                }
                match addend {
                    Addend::Nothing => {}
                    Addend::Input => sums.iter_mut().zip(&from[first..]).for_each(|(sum, x)| *sum += x),
                    Addend::Output => sums.iter_mut().zip(&*to).for_each(|(sum, old)| *sum += old),
                }
                to.copy_from_slice(sums);
            }
        });
    }
}

/// The plain memory of a vector that is about to be written.
fn written(vector: &mut Vector, is_read: bool) -> Result<&mut Storage> {
    if !is_read {
        vector.storage_for_overwrite()?;
        vector.retag(Layout::Plain);
    }
    vector.rearrange(Layout::Plain)?;
    vector.storage_mut()
}

/// The products with `from` of the rows from `first` on.
///
/// # Safety
/// `from` must have an entry for each column.
#[allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]
unsafe fn sum_rows<V: Copy + Into<f64>>(
    matrix: &Csr,
    (values, scale): (&[V], f64),
    from: &[f64],
    first: usize,
    sums: &mut [f64],
) {
    // SAFETY: the caller's promise.
    let term = |column: u32, value: V| value.into() * unsafe { *from.get_unchecked(column as usize) };
    for (row, sum) in sums.iter_mut().enumerate() {
        let (start, end) = (matrix.starts[first + row], matrix.starts[first + row + 1]);
        let (columns, last_columns) = matrix.columns[start..end].as_chunks::<4>();
        let (values, last_values) = values[start..end].as_chunks::<4>();
        let (mut lanes, mut rest) = ([0.0; 4], 0.0);
        for n in 0..columns.len() {
            for lane in 0..4 {
                lanes[lane] += term(columns[n][lane], values[n][lane]);
            }
        }
        for n in 0..last_columns.len() {
            rest += term(last_columns[n], last_values[n]);
        }
        *sum = scale * ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]) + rest);
    }
}

fn run_on_gpu(GpuCsr { pattern, values }: &GpuCsr, singles: Option<&(Buffer, f64)>, operands: Operands) -> Result<()> {
    const MOST_LANES: usize = 32;
    let Operands { from, to, rhs, weights, factor, addend } = operands;
    let (gpu, num_rows) = (&pattern.gpu, pattern.num_rows());
    // Most blocks should need one tile, though their rows are longer than the mean. A small matrix is spread thinly.
    let filling = (TILE * 15 / 16 * num_rows) / pattern.num_entries().max(1);
    let rows_per_block = (num_rows / (2 * gpu.limits().multiprocessors)).clamp(filling / 4, filling).clamp(1, THREADS);
    let (entry, values, scale) = match singles {
        None => ("sparse_multiply", &**values, 1.0),
        Some((singles, scale)) => ("sparse_multiply_single", singles, *scale),
    };
    let addend = match addend {
        Addend::Nothing => None,
        Addend::Input => Some(from),
        Addend::Output => Some(&*to),
    };
    let args = ProductArgs {
        matrix: [&pattern.starts, &pattern.columns, values].map(Buffer::address),
        scale,
        num_rows: num_rows as u64,
        rows_per_block: rows_per_block as u32,
        lane_bits: (THREADS / rows_per_block).min(MOST_LANES).ilog2(),
        vectors: [Some(from), Some(&*to), rhs, weights, addend].map(|it| it.map_or(0, Storage::address)),
        factor,
    };
    let blocks = num_rows.div_ceil(rows_per_block).min(MAX_BLOCKS);
    let shape = Launch { blocks, threads: THREADS, shared_bytes: TILE * size_of::<f64>() };
    // SAFETY: the columns lie within the input, and the other vectors have an entry for each row.
    unsafe { gpu.launch(&*gpu.built_in(APPLY, entry)?, shape, &mut [argument(&args)]) }
}
