//! Vectors of reals that stay on their device.

mod algebra;
mod block_matrix;
mod blocks;
mod cell_matrices;
mod columns;
mod convert;
mod copies;
mod extremes;
mod host;
mod indices;
mod kernels;
mod layout;
mod noise;
mod ranges;
mod raw;
mod rearrange;
mod sparse;
mod storage;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use block_matrix::{BlockMatrix, BlockProduct};
pub(crate) use blocks::invert;
pub(crate) use cell_matrices::CellMatrices;
pub(crate) use copies::DeviceCopies;
pub(crate) use host::{narrow as narrow_on_host, widen as widen_on_host, zero as zero_on_host};
pub use indices::Indices;
pub(crate) use indices::Way;
pub(crate) use layout::{GPU_BATCH, Layout, RegionPoints, is_batched_on_gpu, line_length};
pub(crate) use sparse::SlicedRows;
pub(crate) use storage::Storage;

use super::{Backend, Device};
use crate::error::{DeviceError, Error, Result};
use crate::{Precision, memory};

/// A vector of reals on one device.
///
/// They are `f64`, or `f32` on a device [of that precision](Device::with_precision). The host gives and gets `f64` either way.
///
/// A vector is a value: nothing that is done to a clone changes the original. Cloning is cheap,
/// since the two share their memory until one of them is written.
///
/// On a GPU, operations return before they have run. Those that give numbers to the host wait, and
/// report what went wrong before them.
///
/// ```
/// # use ceed_dsl::{Device, Vector};
/// let x = Vector::from_slice(&Device::cpu(), &[3.0, 4.0])?;
/// let mut y = x.clone();
/// y.axpy(2.0, &x)?;
/// assert_eq!(y.to_vec()?, [9.0, 12.0]);
/// assert_eq!(x.norm()?, 5.0);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
pub struct Vector {
    device: Device,
    len: usize,
    layout: Layout,
    storage: Arc<Storage>,
    /// Whether writes must go to this storage, which is the application's and so stays plain.
    is_pinned: bool,
    revision: u64,
}

impl Clone for Vector {
    fn clone(&self) -> Self {
        Self {
            device: self.device.clone(),
            layout: self.layout(),
            storage: self.storage.clone(),
            is_pinned: false,
            ..*self
        }
    }
}

impl Vector {
    /// A vector of `len` zeros.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        let vector = Self::unset(device, len)?;
        if let Backend::Gpu(gpu) = device.backend() {
            gpu.zero(vector.storage.buffer())?;
        }
        Ok(vector)
    }

    /// A copy of `values` on `device`.
    pub fn from_slice(device: &Device, values: &[f64]) -> Result<Self> {
        let mut vector = Self::unset(device, values.len())?;
        vector.copy_from_slice(values)?;
        Ok(vector)
    }

    /// A vector whose every entry is about to be written.
    pub(crate) fn unset(device: &Device, len: usize) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            len,
            layout: Layout::Plain,
            storage: Arc::new(Storage::new(device, len)?),
            is_pinned: false,
            revision: next_revision(),
        })
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the entries lie.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Copies the entries to the host.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        let mut values = memory::zeroed(self.len)?;
        self.copy_to_slice(&mut values)?;
        Ok(values)
    }

    /// Copies the entries to as many places on the host.
    pub fn copy_to_slice(&self, values: &mut [f64]) -> Result<()> {
        check_len("copy_to_slice", self.len, values.len())?;
        let plain = self.rearranged(Layout::Plain)?;
        match self.device.backend() {
            Backend::Cpu(cpu) if self.has_host_singles() => host::widen(cpu, values, 1.0, plain.storage.singles()),
            Backend::Cpu(cpu) => host::copy(cpu, values, plain.storage.host()),
            Backend::Gpu(gpu) if self.precision() == Precision::F32 => {
                let mut singles = memory::zeroed(self.len)?;
                gpu.download(plain.storage.buffer(), &mut singles)?;
                host::widen(&self.device.host_cpu(), values, 1.0, &singles);
            }
            Backend::Gpu(gpu) => gpu.download(plain.storage.buffer(), values)?,
        }
        Ok(())
    }

    /// Overwrites the entries with as many from the host.
    pub fn copy_from_slice(&mut self, values: &[f64]) -> Result<()> {
        check_len("copy_from_slice", self.len, values.len())?;
        if self.layout != Layout::Plain {
            // An operator chose this layout, and would have to restore it at every apply.
            *self = Self::from_slice(&self.device, values)?.rearranged(self.layout())?;
            return Ok(());
        }
        let device = self.device.clone();
        let storage = self.storage_for_overwrite()?;
        match (device.backend(), device.precision()) {
            (Backend::Cpu(cpu), Precision::F32) => host::narrow(cpu, storage.singles_mut(), 1.0, values),
            (Backend::Cpu(cpu), Precision::F64) => host::copy(cpu, storage.host_mut(), values),
            (Backend::Gpu(_), Precision::F32) => {
                let mut singles = memory::zeroed(values.len())?;
                host::narrow(&device.host_cpu(), &mut singles, 1.0, values);
                storage.buffer().write(bytemuck::cast_slice(&singles))?;
            }
            (Backend::Gpu(_), Precision::F64) => storage.buffer().write(bytemuck::cast_slice(values))?,
        }
        Ok(())
    }

    /// Overwrites the entries with those of `other`. Unlike after `clone`, no memory is shared, so
    /// a later write allocates nothing.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        self.check_like("copy_from", other)?;
        if self.is_pinned && other.layout != Layout::Plain {
            return self.copy_from(&other.rearranged(Layout::Plain)?);
        }
        let storage = self.storage_for_overwrite()?;
        match other.device.backend() {
            Backend::Cpu(_) if other.has_host_singles() => {
                storage.singles_mut().copy_from_slice(other.storage.singles())
            }
            Backend::Cpu(cpu) => host::copy(cpu, storage.host_mut(), other.storage.host()),
            Backend::Gpu(_) => storage.buffer().copy_from(other.storage.buffer())?,
        }
        self.layout = other.layout();
        Ok(())
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// A number that only vectors with these very entries have. None for the application's memory,
    /// which can change unseen.
    pub(crate) fn revision(&self) -> Option<u64> {
        (!self.storage.is_borrowed()).then_some(self.revision)
    }

    /// A copy in memory of its own.
    pub(crate) fn duplicate(&self) -> Result<Self> {
        let mut copy = Self::unset(&self.device, self.len)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// The entries, which are first copied if a clone shares them.
    pub(crate) fn storage_mut(&mut self) -> Result<&mut Storage> {
        if !self.writes_in_place()? {
            *self = self.duplicate()?;
        }
        self.storage_for_overwrite()
    }

    /// Memory that no clone shares, with no set contents.
    pub(crate) fn storage_for_overwrite(&mut self) -> Result<&mut Storage> {
        if !self.writes_in_place()? {
            self.storage = Arc::new(Storage::new(&self.device, self.len)?);
        }
        self.revision = next_revision();
        Ok(Arc::get_mut(&mut self.storage).expect("the storage was just unshared"))
    }

    fn writes_in_place(&mut self) -> Result<bool> {
        match Arc::get_mut(&mut self.storage) {
            Some(storage) => Ok(self.is_pinned || !storage.is_borrowed()),
            None if self.is_pinned => Err(DeviceError::Borrowed {
                cause: "written while a clone of it, or an operator that holds one, is alive",
            }
            .into()),
            None => Ok(false),
        }
    }

    fn check_like(&self, operation: &'static str, other: &Self) -> Result<()> {
        self.device.check_same(operation, &other.device)?;
        check_len(operation, self.len, other.len)
    }
}

fn next_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn check_len(operation: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::Device(DeviceError::LengthMismatch { operation, expected, found }))
}

impl fmt::Debug for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vector({} entries on {})", self.len, self.device)
    }
}
