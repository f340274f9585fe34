//! A sparse matrix that stays on a device.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;

use super::csr::{Csr, ENTRIES_PER_TASK};
use super::kernels::{self, APPLY};
use super::pattern::GpuPattern;
use crate::backend::gpu::{Buffer, Gpu};
use crate::backend::{Backend, Device, Vector};
use crate::error::Result;
use crate::memory;

/// A [`Csr`] on a device. Clones are cheap.
#[derive(Clone)]
pub(crate) struct DeviceCsr {
    pub(super) device: Device,
    pub(super) entries: Entries,
}

#[derive(Clone)]
pub(super) enum Entries {
    Host(Arc<Csr>, Option<Singles<Vec<f32>>>),
    Gpu(GpuCsr, Option<Singles<Buffer>>),
}

/// The values in single precision, and what they are to be multiplied by.
type Singles<T> = Arc<(T, f64)>;

#[derive(Clone)]
pub(super) struct GpuCsr {
    pub pattern: Arc<GpuPattern>,
    pub values: Arc<Buffer>,
}

impl DeviceCsr {
    /// On the CPU this copies nothing.
    pub fn new(device: &Device, matrix: Csr) -> Result<Self> {
        device.check_double("a sparse matrix")?;
        // The products stay inside their arrays only if these hold.
        let Csr { num_cols, starts, columns, values } = &matrix;
        assert!(starts[0] == 0 && starts.is_sorted() && starts[starts.len() - 1] == columns.len());
        assert_eq!(columns.len(), values.len());
        device.host_cpu().for_each_item(columns.chunks(8 * ENTRIES_PER_TASK), &|columns| {
            assert!((columns.iter().fold(0, |last, &column| column.max(last)) as usize) < *num_cols);
        });
        match device.backend() {
            Backend::Cpu(_) => Ok(Self { device: device.clone(), entries: Entries::Host(matrix.into(), None) }),
            Backend::Gpu(gpu) => {
                assert_eq!(size_of::<usize>(), size_of::<u64>());
                let (starts, columns) = (gpu.upload(&matrix.starts)?, gpu.upload(&matrix.columns)?);
                let longest_row = matrix.starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
                let pattern = GpuPattern { gpu: gpu.clone(), num_cols: matrix.num_cols, starts, columns, longest_row };
                Ok(Self::on_gpu(device, pattern.into(), gpu.upload(&matrix.values)?))
            }
        }
    }

    pub(super) fn on_gpu(device: &Device, pattern: Arc<GpuPattern>, values: Buffer) -> Self {
        Self { device: device.clone(), entries: Entries::Gpu(GpuCsr { pattern, values: values.into() }, None) }
    }

    /// On the CPU this copies nothing.
    pub fn to_host(&self) -> Result<Cow<'_, Csr>> {
        match &self.entries {
            Entries::Host(matrix, _) => Ok(Cow::Borrowed(matrix)),
            Entries::Gpu(GpuCsr { pattern, values }, _) => {
                let gpu = &pattern.gpu;
                let (starts, columns) = (download(gpu, &pattern.starts)?, download(gpu, &pattern.columns)?);
                Ok(Cow::Owned(Csr { num_cols: pattern.num_cols, starts, columns, values: download(gpu, values)? }))
            }
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        match &self.entries {
            Entries::Host(matrix, _) => (matrix.num_rows(), matrix.num_cols),
            Entries::Gpu(matrix, _) => (matrix.pattern.num_rows(), matrix.pattern.num_cols),
        }
    }

    pub fn num_entries(&self) -> usize {
        match &self.entries {
            Entries::Host(matrix, _) => matrix.columns.len(),
            Entries::Gpu(matrix, _) => matrix.pattern.num_entries(),
        }
    }

    pub fn diagonal(&self) -> Result<Vector> {
        match &self.entries {
            Entries::Host(matrix, _) => Vector::from_slice(&self.device, &matrix.diagonal(&self.device.host_cpu())?),
            Entries::Gpu(GpuCsr { pattern, values }, _) => {
                let diagonal = Vector::unset(&self.device, pattern.num_rows())?;
                let arguments =
                    [diagonal.storage().buffer(), &pattern.starts, &pattern.columns, values].map(Buffer::address);
                // SAFETY: the new vector has an entry for each row.
                unsafe { kernels::for_each(&pattern.gpu, (APPLY, "sparse_diagonal"), diagonal.len(), &arguments)? };
                Ok(diagonal)
            }
        }
    }

    /// The same matrix, whose products with vectors read a copy of its values in single precision, and so a third less
    /// memory. They still compute in double precision. A symmetric matrix stays symmetric.
    ///
    /// If the rows differ too much in size for one scale to serve all, it is left as it is.
    pub fn in_single_precision(&self) -> Result<Self> {
        /// An entry that matters beside its row's largest is then a normal `f32`.
        const WIDEST_RANGE: f64 = 1e28;
        let mut maxima = self.row_maxima()?;
        let largest = maxima.max()?;
        maxima.reciprocal()?;
        if !largest.is_normal() || largest * maxima.max()? > WIDEST_RANGE {
            return Ok(self.clone());
        }
        // A power of two adds no rounding of its own.
        let scale = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        let entries = match &self.entries {
            Entries::Host(matrix, _) => {
                let mut singles = memory::zeroed::<f32>(matrix.values.len())?;
                let pieces = singles.chunks_mut(memory::HUGE_PAGE).zip(matrix.values.chunks(memory::HUGE_PAGE));
                self.device.host_cpu().for_each_item(pieces, &|(singles, values)| {
                    singles.iter_mut().zip(values).for_each(|(single, value)| *single = (value * scale.recip()) as f32);
                });
                Entries::Host(matrix.clone(), Some(Arc::new((singles, scale))))
            }
            Entries::Gpu(matrix, _) => {
                let (gpu, len) = (&matrix.pattern.gpu, matrix.pattern.num_entries());
                let singles = gpu.alloc(len * size_of::<f32>())?;
                let arguments = [singles.address(), matrix.values.address(), scale.recip().to_bits()];
                // SAFETY: both buffers have `len` entries.
                unsafe { kernels::for_each(gpu, (APPLY, "sparse_round"), len, &arguments)? };
                Entries::Gpu(matrix.clone(), Some(Arc::new((singles, scale))))
            }
        };
        Ok(Self { device: self.device.clone(), entries })
    }

    /// The largest size of an entry in each row.
    fn row_maxima(&self) -> Result<Vector> {
        let mut maxima = Vector::unset(&self.device, self.shape().0)?;
        let (len, to) = (maxima.len(), maxima.storage_mut()?);
        match &self.entries {
            Entries::Host(matrix, _) => {
                let count = matrix.rows_per_task();
                self.device.host_cpu().for_each_item(to.host_mut().chunks_mut(count).enumerate(), &|(task, to)| {
                    for (row, most) in (task * count..).zip(to) {
                        *most = matrix.row(row).1.iter().fold(0.0, |most, value| value.abs().max(most));
                    }
                });
            }
            Entries::Gpu(GpuCsr { pattern, values }, _) => {
                let arguments = [to.buffer(), &pattern.starts, values].map(Buffer::address);
                // SAFETY: the new vector has an entry for each row.
                unsafe { kernels::for_each(&pattern.gpu, (APPLY, "sparse_row_maxima"), len, &arguments)? };
            }
        }
        Ok(maxima)
    }
}

/// All of a buffer.
fn download<T: Pod>(gpu: &Gpu, buffer: &Buffer) -> Result<Vec<T>> {
    let mut to = memory::zeroed(buffer.bytes() / size_of::<T>())?;
    gpu.download(buffer, &mut to)?;
    Ok(to)
}
