//! Multiplies the unknowns of each cell by a small matrix, where a vector holds them as `[cell][node][component]`.

use std::ops::Range;

use super::{Layout, Vector, host, kernels};
use crate::Precision;
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::error::Result;
use crate::simd::{MAX_LANES, Simd, Wide, with_simd};

/// About as many entries as a thread of the CPU takes at a time.
const PIECE: usize = 1 << 12;

/// Consecutive cells of one size, each with a matrix that acts on every component alike.
#[derive(Clone, Debug)]
pub(crate) struct CellMatrices {
    entries: Range<usize>,
    size: usize,
    num_comp: usize,
    /// `[cell][node]`, unless every cell has a table.
    diagonals: Option<Vector>,
    /// The tables and the choices, unless no cell has one.
    tables: Option<[Vector; 2]>,
}

impl CellMatrices {
    /// The cells' unknowns lie from `start` on.
    ///
    /// `tables` holds full matrices, `[column][row]`, which cells may share. The CPU reads whole registers, so
    /// [`MAX_LANES`] more numbers follow the last. Each cell's choice is where its table starts, and the factor of
    /// that. A factor of 0 leaves the cell to its diagonal; if no cell has that, `diagonals` may be empty.
    pub fn new(
        start: usize,
        [size, num_comp]: [usize; 2],
        diagonals: &[f64],
        tables: Vector,
        choices: &[[f64; 2]],
    ) -> Result<Self> {
        let with_table = || choices.iter().filter(|[_, factor]| *factor != 0.0);
        let (num_cells, num_full) = (choices.len(), with_table().count());
        assert!(with_table().all(|&[table, _]| table as usize + size * size + MAX_LANES <= tables.len));
        assert!(num_full == num_cells || diagonals.len() == num_cells * size);
        assert_eq!(tables.precision(), Precision::F64);
        let upload = |values: &[f64]| Vector::from_slice(&tables.device, values);
        let diagonals = (num_full < num_cells).then(|| upload(diagonals)).transpose()?;
        let choices = (num_full > 0).then(|| upload(choices.as_flattened())).transpose()?;
        let entries = start..start + num_cells * size * num_comp;
        Ok(Self { entries, size, num_comp, diagonals, tables: choices.map(|choices| [tables, choices]) })
    }

    /// The entries of a vector that are these cells'.
    pub fn entries(&self) -> Range<usize> {
        self.entries.clone()
    }

    /// Sets those entries of `output`. Both vectors are plain, and on the matrices' device in one precision.
    pub fn multiply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let fits = |vector: &Vector| vector.layout == Layout::Plain && self.entries.end <= vector.len;
        assert!(fits(input) && fits(output));
        if input.has_host_singles() {
            let input = input.to_precision(Precision::F64)?;
            return output.in_double(&|output| self.multiply(&input, output));
        }
        let (from, to) = (input.storage(), output.storage_mut()?);
        let gpu = match input.device.backend() {
            Backend::Gpu(gpu) => gpu,
            Backend::Cpu(cpu) => {
                self.multiply_on_host(cpu, &from.host()[self.entries()], &mut to.host_mut()[self.entries()]);
                return Ok(());
            }
        };
        let (len, start) = (self.entries.len(), (self.entries.start * input.precision().bytes()) as u64);
        let (to, from, num_comp) = (to.address() + start, from.address() + start, self.num_comp as u64);
        if let Some(diagonals) = &self.diagonals {
            let arguments = [len as u64, to, from, diagonals.storage().address(), num_comp];
            let threads = len.div_ceil(kernels::ENTRIES_PER_THREAD);
            // SAFETY: there is a factor for each node of the entries, which lie within both vectors.
            unsafe { kernels::for_each(gpu, ("vector_node_product", input.precision()), threads, &arguments)? };
        }
        if let Some(tables) = &self.tables {
            let [values, choices] = tables.each_ref().map(|vector| vector.storage().address());
            let arguments = [to, from, values, choices, self.size as u64, num_comp];
            // SAFETY: each cell has a choice, and `new` checked that its table exists.
            unsafe { kernels::for_each(gpu, ("vector_cell_product", input.precision()), len, &arguments)? };
        }
        Ok(())
    }

    fn multiply_on_host(&self, cpu: &Cpu, from: &[f64], to: &mut [f64]) {
        let (size, num_comp, cell_len) = (self.size, self.num_comp, self.size * self.num_comp);
        host::for_each_piece(cpu, PIECE.next_multiple_of(cell_len), to, &|start, to| {
            let from = &from[start..][..to.len()];
            if let Some(diagonals) = &self.diagonals {
                scale_nodes(&diagonals.storage().host()[start / num_comp..], num_comp, from, to);
            }
            let Some([values, choices]) = &self.tables else { return };
            let (values, choices) = (values.storage().host(), choices.storage().host().as_chunks().0);
            let cells =
                from.chunks_exact(cell_len).zip(to.chunks_exact_mut(cell_len)).zip(&choices[start / cell_len..]);
            with_simd!(cpu.arch(), |simd| for ((from, to), &[table, factor]) in cells {
                if factor != 0.0 {
                    multiply_cell(simd, &values[table as usize..], factor, [size, num_comp], from, to);
                }
            });
        });
    }
}

fn scale_nodes(factors: &[f64], num_comp: usize, from: &[f64], to: &mut [f64]) {
    #[inline(always)]
    fn scale(factors: &[f64], num_comp: usize, from: &[f64], to: &mut [f64]) {
        for ((to, from), factor) in to.chunks_exact_mut(num_comp).zip(from.chunks_exact(num_comp)).zip(factors) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = factor * from);
        }
    }
    // A loop this short is fast only if its length is known.
    match num_comp {
        1 => scale(factors, 1, from, to),
        2 => scale(factors, 2, from, to),
        3 => scale(factors, 3, from, to),
        4 => scale(factors, 4, from, to),
        5 => scale(factors, 5, from, to),
        _ => scale(factors, num_comp, from, to),
    }
}

/// The lanes are rows. Those past the last row hold the next column's entries, and are dropped.
#[inline(always)]
fn multiply_cell<S: Simd>(
    simd: S,
    table: &[f64],
    factor: f64,
    [size, num_comp]: [usize; 2],
    from: &[f64],
    to: &mut [f64],
) {
    assert!(table.len() >= size * size + S::LANES && from.len() == size * num_comp);
    for first in (0..size).step_by(S::LANES) {
        for comp in 0..num_comp {
            let mut sum = Wide::splat(simd, 0.0);
            for column in 0..size {
                // SAFETY: both are within the lengths that were just checked.
                let (entries, x) = unsafe {
                    (
                        Wide::read(simd, table.as_ptr().add(column * size + first), 0),
                        *from.get_unchecked(column * num_comp + comp),
                    )
                };
                sum = entries.mul_add(Wide::splat(simd, x), sum);
            }
            let mut rows = [0.0; MAX_LANES];
            (sum * Wide::splat(simd, factor)).store(&mut rows, 0);
            for lane in 0..S::LANES.min(size - first) {
                to[(first + lane) * num_comp + comp] = rows[lane];
            }
        }
    }
}
