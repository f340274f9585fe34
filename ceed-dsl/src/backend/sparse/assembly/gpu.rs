//! Assembly on a GPU. The pattern is a product of two others: rows by elements, and elements by columns.

use std::sync::Arc;

use super::elements::{Elements, First, Unknowns};
use super::{ElementMatrices, for_each_batch};
use crate::backend::Device;
use crate::backend::gpu::{Buffer, Gpu};
use crate::backend::sparse::DeviceCsr;
use crate::backend::sparse::kernels::{self, BUILD};
use crate::backend::sparse::pattern::{GpuPattern, Transposed};
use crate::error::Result;

/// Which rows of which elements belong to each row of the matrix.
pub(super) struct Incidence {
    starts: Buffer,
    /// Places in the list of all elements' rows.
    element_rows: Buffer,
    /// The list of all elements' columns.
    element_columns: Buffer,
}

impl Incidence {
    /// It comes with the matrix's pattern. None if that is work for the host.
    pub fn new(gpu: &Gpu, [num_rows, num_cols]: [usize; 2], unknowns: &Unknowns) -> Result<Option<(Self, GpuPattern)>> {
        let of_elements = |num_cols: usize, list: &[u32], size: fn(&Elements) -> usize| -> Result<_> {
            let (starts, mut start) = (gpu.alloc((unknowns.num_elem() + 1) * size_of::<u64>())?, 0);
            for (part, first) in unknowns.parts.iter().zip(&unknowns.firsts) {
                let arguments = [starts.address() + (first.elem * size_of::<u64>()) as u64, start, size(part) as u64];
                // SAFETY: there is a start for each element, and one more.
                unsafe { kernels::for_each(gpu, (BUILD, "sparse_even_starts"), part.count + 1, &arguments)? };
                start += (part.count * size(part)) as u64;
            }
            let longest_row = unknowns.parts.iter().map(size).max().unwrap_or(0);
            Ok(GpuPattern { gpu: gpu.clone(), num_cols, starts, columns: gpu.upload(list)?, longest_row })
        };
        let rows = of_elements(num_rows, &unknowns.rows, Elements::height)?;
        let Some(Transposed { pattern: elements, places, .. }) = rows.transpose(None)? else {
            return Ok(None);
        };
        let columns = match &unknowns.other_columns {
            None => GpuPattern { num_cols, ..rows },
            Some(columns) => of_elements(num_cols, columns, Elements::width)?,
        };
        let pattern = elements.product(&columns)?;
        Ok(Some(Self { starts: elements.starts, element_rows: places, element_columns: columns.columns }).zip(pattern))
    }

    pub fn sum(
        &self,
        device: &Device,
        pattern: Arc<GpuPattern>,
        parts: &[Elements],
        matrices: &ElementMatrices,
    ) -> Result<DeviceCsr> {
        let (values, firsts) = (pattern.zero_values()?, First::of_each(parts));
        for_each_batch(device, parts, matrices, &mut |part, elements, matrices| {
            let (first, height, width) = (firsts[part], parts[part].height(), parts[part].width());
            let skipped = (first.column + elements.start * width) * size_of::<u32>();
            let columns = self.element_columns.address() + skipped as u64;
            let lists = [self.starts.address(), self.element_rows.address(), columns, matrices.storage().address()];
            let counts = [first.row + elements.start * height, first.row + elements.end * height, height, width];
            // SAFETY: the lists were made for these parts, and the batch has a matrix for each of its elements.
            unsafe { pattern.add_to(&values, "sparse_add_elements", [lists, counts.map(|n| n as u64)].as_flattened()) }
        })?;
        Ok(DeviceCsr::on_gpu(device, pattern, values))
    }
}
