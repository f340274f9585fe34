//! Multiplies vectors by a sparse matrix that stays on their device.

use super::{Layout, Storage, Vector, check_len, host, kernels};
use crate::backend::gpu::Buffer;
use crate::backend::{Backend, Device};
use crate::error::Result;
use crate::memory;

/// The rows in a slice. They are padded to one length and interleaved, so that neighbouring threads
/// read neighbouring entries.
const SLICE: usize = 32;

pub(crate) struct SlicedRows {
    device: Device,
    shape: (usize, usize),
    entries: Entries,
}

enum Entries {
    Host {
        starts: Vec<u64>,
        columns: Vec<u32>,
        values: Vec<f64>,
    },
    /// The same three arrays.
    Gpu([Buffer; 3]),
}

impl SlicedRows {
    /// Row `r` is `entries[starts[r]..starts[r + 1]]`, each a column and a value.
    pub fn new(device: &Device, num_cols: usize, row_starts: &[usize], entries: &[(u32, f64)]) -> Result<Self> {
        assert!(entries.iter().all(|&(column, _)| (column as usize) < num_cols));
        let num_rows = row_starts.len() - 1;
        let row = |r: usize| row_starts.get(r + 1).map_or(&[][..], |&end| &entries[row_starts[r]..end]);
        let mut starts = memory::zeroed::<u64>(num_rows.div_ceil(SLICE) + 1)?;
        for slice in 0..starts.len() - 1 {
            let longest = (0..SLICE).map(|lane| row(slice * SLICE + lane).len()).max();
            starts[slice + 1] = starts[slice] + (SLICE * longest.unwrap_or(0)) as u64;
        }
        let len = starts[starts.len() - 1] as usize;
        let (mut columns, mut values) = (memory::zeroed(len)?, memory::zeroed(len)?);
        for r in 0..num_rows {
            let places = (starts[r / SLICE] as usize + r % SLICE..starts[r / SLICE + 1] as usize).step_by(SLICE);
            // Padding repeats a column of the row, so that it brings in no NaN from elsewhere.
            let padding = (row(r).last().map_or(0, |&(column, _)| column), 0.0);
            for (k, at) in places.enumerate() {
                (columns[at], values[at]) = row(r).get(k).copied().unwrap_or(padding);
            }
        }
        let entries = match device.backend() {
            Backend::Cpu(_) => Entries::Host { starts, columns, values },
            Backend::Gpu(gpu) => Entries::Gpu([gpu.upload(&starts)?, gpu.upload(&columns)?, gpu.upload(&values)?]),
        };
        Ok(Self { device: device.in_double(), shape: (num_rows, num_cols), entries })
    }

    /// The input has either precision, and the output is in `f64`.
    pub fn multiply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.device.check_same("apply", &output.device)?;
        for (vector, len) in [(input, self.shape.1), (&*output, self.shape.0)] {
            self.device.check_same_memory("apply", &vector.device)?;
            check_len("apply", len, vector.len)?;
        }
        let from = input.rearranged(Layout::Plain)?.storage;
        output.storage_for_overwrite()?;
        output.retag(Layout::Plain);
        let to = output.storage_mut()?;
        match (self.device.backend(), &self.entries) {
            (Backend::Gpu(gpu), Entries::Gpu([starts, columns, values])) => {
                let arguments = [to.address(), from.address(), starts.address(), columns.address(), values.address()];
                // SAFETY: `new` checked the columns, and the vectors have the matrix's lengths.
                unsafe {
                    kernels::for_each(gpu, ("vector_sparse_product", input.precision()), self.shape.0, &arguments)
                }
            }
            (Backend::Cpu(cpu), Entries::Host { starts, columns, values }) => {
                host::for_each_piece(cpu, SLICE, to.host_mut(), &|first, to| {
                    let range = starts[first / SLICE] as usize..starts[first / SLICE + 1] as usize;
                    let (columns, values) =
                        (columns[range.clone()].as_chunks::<SLICE>().0, values[range].as_chunks::<SLICE>().0);
                    let mut sums = [0.0; SLICE];
                    for (columns, values) in columns.iter().zip(values) {
                        match &*from {
                            Storage::Singles(from) => add_terms(&mut sums, values, columns, from),
                            from => add_terms(&mut sums, values, columns, from.host()),
                        }
                    }
                    to.copy_from_slice(&sums[..to.len()]);
                });
                Ok(())
            }
            _ => unreachable!("the entries are on the matrix's device"),
        }
    }
}

fn add_terms<T: Copy + Into<f64>>(sums: &mut [f64; SLICE], values: &[f64; SLICE], columns: &[u32; SLICE], from: &[T]) {
    for lane in 0..SLICE {
        sums[lane] += values[lane] * from[columns[lane] as usize].into();
    }
}
