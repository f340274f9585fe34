//! Vectors that hold a small matrix for each node, `[node][row][column]`.

use super::{Layout, Vector, check_len, host, kernels};
use crate::Precision;
use crate::backend::Backend;
use crate::error::{DeviceError, Result};
use crate::restriction::Components;

const MAX_BLOCK_SIZE: usize = 64;

impl Vector {
    /// Replaces each `size` by `size` block by its inverse. `size` is 1 to 64.
    ///
    /// As with [`reciprocal`](Self::reciprocal), a row and column of zeros stay zeros.
    pub(crate) fn invert_blocks(&mut self, size: usize) -> Result<()> {
        if self.precision() == Precision::F32 {
            return self.in_double(&|blocks| blocks.invert_blocks(size));
        }
        let count = self.count_blocks(size)?;
        self.rearrange(Layout::Plain)?;
        let (device, blocks) = (self.device.clone(), self.storage_mut()?);
        match device.backend() {
            Backend::Cpu(cpu) => {
                host::for_each_piece(cpu, size * size, blocks.host_mut(), &|_, block| {
                    invert(block, &mut [0; MAX_BLOCK_SIZE][..size])
                });
                Ok(())
            }
            // SAFETY: the vector holds that many blocks, of a size that the kernel has room for.
            Backend::Gpu(gpu) => unsafe {
                kernels::for_each(
                    gpu,
                    ("vector_invert_blocks", Precision::F64),
                    count,
                    &[blocks.address(), size as u64],
                )
            },
        }
    }

    /// Sets the `size` components of each node to its block of `blocks` times its components of `x`.
    pub(crate) fn set_block_product(
        &mut self,
        blocks: &Self,
        size: usize,
        components: Components,
        x: &Self,
    ) -> Result<()> {
        const OPERATION: &str = "set_block_product";
        let count = blocks.count_blocks(size)?;
        self.check_like(OPERATION, x)?;
        self.device.check_same(OPERATION, &blocks.device)?;
        check_len(OPERATION, count * size, x.len)?;
        if self.has_host_singles() {
            let (blocks, x) = (blocks.to_precision(Precision::F64)?, x.to_precision(Precision::F64)?);
            return self.in_double(&|product| product.set_block_product(&blocks, size, components, &x));
        }
        let (node_stride, comp_stride) = match components {
            Components::Interleaved => (size, 1),
            Components::Blocked => (1, count),
        };
        let (blocks, from) = (blocks.rearranged(Layout::Plain)?.storage, x.rearranged(Layout::Plain)?.storage);
        self.storage_for_overwrite()?;
        self.retag(Layout::Plain);
        let to = self.storage_mut()?;
        match x.device.backend() {
            Backend::Cpu(cpu) => {
                let (blocks, from) = (blocks.host(), from.host());
                host::for_each_piece(cpu, 1 << 10, to.host_mut(), &|start, to| {
                    for (index, entry) in (start..).zip(to) {
                        let (node, row) = (index / node_stride % count, index / comp_stride % size);
                        let factors = blocks[(node * size + row) * size..][..size].iter().enumerate();
                        *entry = factors.map(|(c, factor)| factor * from[node * node_stride + c * comp_stride]).sum();
                    }
                });
                Ok(())
            }
            Backend::Gpu(gpu) => {
                let arguments = [
                    to.address(),
                    from.address(),
                    blocks.address(),
                    size as u64,
                    node_stride as u64,
                    comp_stride as u64,
                ];
                // SAFETY: both vectors have `size` entries for each block.
                unsafe { kernels::for_each(gpu, ("vector_block_product", x.precision()), x.len, &arguments) }
            }
        }
    }

    fn count_blocks(&self, size: usize) -> Result<usize> {
        if (1..=MAX_BLOCK_SIZE).contains(&size) && self.len.is_multiple_of(size * size) {
            return Ok(self.len / (size * size));
        }
        let (len, max) = (self.len, MAX_BLOCK_SIZE);
        Err(DeviceError::BlockSize { size, len, max }.into())
    }
}

/// Gauss-Jordan elimination in place, with row pivoting. `pivots` is room for one number for each row.
pub(crate) fn invert(m: &mut [f64], pivots: &mut [usize]) {
    let n = pivots.len();
    for k in 0..n {
        let larger = |best: usize, r: usize| {
            if m[r * n + k].abs() > m[best * n + k].abs() { r } else { best }
        };
        pivots[k] = (k + 1..n).fold(k, larger);
        (0..n).for_each(|c| m.swap(k * n + c, pivots[k] * n + c));
        let pivot = std::mem::replace(&mut m[k * n + k], 1.0);
        let scale = if pivot == 0.0 { 0.0 } else { 1.0 / pivot };
        (0..n).for_each(|c| m[k * n + c] *= scale);
        for r in (0..n).filter(|&r| r != k) {
            let [row, pivot_row] = m.get_disjoint_mut([r, k].map(|r| r * n..(r + 1) * n)).expect("the rows differ");
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(pivot_row).for_each(|(entry, x)| *entry -= factor * *x);
        }
    }
    for k in (0..n).rev() {
        (0..n).for_each(|r| m.swap(r * n + k, r * n + pivots[k]));
    }
}
