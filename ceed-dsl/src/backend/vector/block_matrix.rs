//! A block-diagonal matrix whose blocks have any sizes, and any of a vector's entries as their unknowns.

use super::{CellMatrices, Indices, Layout, Vector, check_len, host, invert, kernels};
use crate::backend::{Backend, Device};
use crate::error::Result;
use crate::simd::MAX_LANES;
use crate::{Precision, memory};

#[derive(Clone, Debug)]
pub(crate) struct BlockMatrix {
    /// The length of the vectors.
    len: usize,
    /// Those of one block after another, unless that is the vectors' own order.
    unknowns: Option<Indices>,
    /// The number of blocks and their size, for each stretch of blocks that have one size.
    runs: Vec<(usize, usize)>,
    /// `[block][column][row]`, and then the room that [`CellMatrices`] asks for.
    values: Vector,
}

/// It multiplies vectors by a [`BlockMatrix`].
#[derive(Clone, Debug)]
pub(crate) struct BlockProduct {
    pub device: Device,
    pub len: usize,
    unknowns: Option<Indices>,
    runs: Vec<CellMatrices>,
}

impl BlockMatrix {
    /// Zeros. `unknowns` are those of one block after another.
    pub fn new(device: &Device, len: usize, unknowns: &[usize], sizes: &[usize]) -> Result<Self> {
        device.check_double("an element-block diagonal")?;
        let runs: Vec<_> = sizes.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).collect();
        let is_in_order = unknowns.iter().copied().eq(0..len);
        let num_values = sizes.iter().map(|size| size.saturating_mul(*size)).fold(MAX_LANES, usize::saturating_add);
        assert_eq!(sizes.iter().sum::<usize>(), unknowns.len());
        let unknowns = (!is_in_order).then(|| Indices::new(device, len, unknowns)).transpose()?;
        Ok(Self { len, unknowns, runs, values: Vector::zeros(device, num_values)? })
    }

    pub fn to_vec(&self) -> Result<Vec<f64>> {
        let mut values = self.values.to_vec()?;
        values.truncate(values.len() - MAX_LANES);
        Ok(values)
    }

    /// Adds `matrices`, which are `[element][column][row]`. Each entry goes to the sum of the places of its row and its
    /// column, unless one of those is negative. No two entries may go to one place.
    pub fn add(
        &mut self,
        matrices: &Vector,
        [num_rows, num_columns]: [usize; 2],
        rows: &[f64],
        columns: &[f64],
    ) -> Result<()> {
        let end = |places: &[f64]| places.iter().copied().fold(-1.0, f64::max);
        let mut elements = rows.chunks(num_rows).zip(columns.chunks(num_columns));
        assert!(elements.all(|(rows, columns)| end(rows) + end(columns) < self.values.len as f64));
        assert!(rows.len() * num_columns == matrices.len && columns.len() * num_rows == matrices.len);
        let (from, to) = (matrices.storage(), self.values.storage_mut()?);
        let Backend::Gpu(gpu) = matrices.device.backend() else {
            let to = to.host_mut();
            for (n, (entries, &column)) in from.host().chunks(num_rows).zip(columns).enumerate() {
                for (entry, &row) in entries.iter().zip(&rows[n / num_columns * num_rows..]) {
                    if row >= 0.0 && column >= 0.0 {
                        to[(row + column) as usize] += entry;
                    }
                }
            }
            return Ok(());
        };
        let (rows, columns) = (gpu.upload(rows)?, gpu.upload(columns)?);
        let arguments =
            [to.address(), from.address(), rows.address(), columns.address(), num_rows as u64, num_columns as u64];
        // SAFETY: each row and each column has a place, and those were just checked.
        unsafe { kernels::for_each(gpu, ("vector_add_to_blocks", Precision::F64), matrices.len, &arguments) }
    }

    /// Inverts each block. A row and column of zeros stay zeros.
    pub fn into_inverse(mut self) -> Result<BlockProduct> {
        let (device, mut first) = (self.values.device.clone(), 0);
        for &(count, size) in &self.runs {
            let (values, len) = (self.values.storage_mut()?, count * size * size);
            match device.backend() {
                Backend::Cpu(cpu) => {
                    let blocks = &mut values.host_mut()[first..][..len];
                    host::for_each_piece(cpu, size * size, blocks, &|_, block| invert(block, &mut vec![0; size]));
                }
                Backend::Gpu(gpu) => {
                    let pivots = gpu.alloc(count * size * size_of::<u32>())?;
                    let arguments =
                        [values.address() + (first * size_of::<f64>()) as u64, pivots.address(), size as u64];
                    // SAFETY: the run's blocks lie there, and each of their rows has room for a pivot.
                    unsafe {
                        kernels::for_each(
                            gpu,
                            ("vector_invert_large_blocks", Precision::F64),
                            count * kernels::THREADS,
                            &arguments,
                        )?
                    };
                }
            }
            first += len;
        }
        let (mut runs, mut start, mut first) = (Vec::new(), 0, 0);
        for &(count, size) in &self.runs {
            let choices = memory::collect((0..count).map(|block| [(first + block * size * size) as f64, 1.0]))?;
            runs.push(CellMatrices::new(start, [size, 1], &[], self.values.clone(), &choices)?);
            (start, first) = (start + count * size, first + count * size * size);
        }
        Ok(BlockProduct { device, len: self.len, unknowns: self.unknowns, runs })
    }
}

impl BlockProduct {
    /// The result is zero at the entries of no block.
    pub fn multiply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        output.check_like("apply", input)?;
        self.device.check_same("apply", &input.device)?;
        check_len("apply", self.len, input.len)?;
        let in_order = |input: &Vector, output: &mut Vector| {
            output.storage_for_overwrite()?;
            output.retag(Layout::Plain);
            self.runs.iter().try_for_each(|run| run.multiply(input, output))
        };
        let Some(unknowns) = &self.unknowns else {
            return in_order(&input.rearranged(Layout::Plain)?, output);
        };
        let mut products = Vector::unset(&self.device, unknowns.len())?;
        in_order(&input.gather(unknowns)?, &mut products)?;
        if unknowns.len() < self.len {
            output.fill(0.0)?;
        }
        output.scatter(unknowns, &products)
    }
}
