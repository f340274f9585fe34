//! Reading and writing a few chosen entries of a vector.

use std::fmt;
use std::sync::Arc;

use super::{Layout, Vector, check_len, kernels};
use crate::backend::gpu::Buffer;
use crate::backend::{Backend, Device};
use crate::error::{DeviceError, Result};
use crate::memory;

/// Distinct places in vectors of one length, kept on a device. Clones are cheap.
#[derive(Clone)]
pub struct Indices {
    device: Device,
    vector_len: usize,
    list: Arc<List>,
}

struct List {
    host: Vec<u64>,
    gpu: Option<Buffer>,
}

impl Indices {
    /// The places `indices`, in that order, in vectors of `vector_len` entries.
    pub fn new(device: &Device, vector_len: usize, indices: &[usize]) -> Result<Self> {
        if let Some(&index) = indices.iter().find(|&&index| index >= vector_len) {
            let len = vector_len;
            return Err(DeviceError::IndexOutOfRange { index, len }.into());
        }
        let mut host = memory::zeroed::<u64>(indices.len())?;
        let fill = |host: &mut [u64]| {
            for (entry, &index) in host.iter_mut().zip(indices) {
                *entry = index as u64;
            }
        };
        fill(&mut host);
        host.sort_unstable();
        if let Some(pair) = host.windows(2).find(|pair| pair[0] == pair[1]) {
            let index = pair[0] as usize;
            return Err(DeviceError::RepeatedIndex { index }.into());
        }
        fill(&mut host);
        let gpu = match device.backend() {
            Backend::Cpu(_) => None,
            Backend::Gpu(gpu) => Some(gpu.upload(&host)?),
        };
        Ok(Self { device: device.clone(), vector_len, list: Arc::new(List { host, gpu }) })
    }

    /// The number of places.
    pub fn len(&self) -> usize {
        self.list.host.len()
    }

    /// Whether there are no places.
    pub fn is_empty(&self) -> bool {
        self.list.host.is_empty()
    }

    pub(crate) fn places(&self) -> &[u64] {
        &self.list.host
    }

    fn check(&self, operation: &'static str, vector: &Vector) -> Result<()> {
        vector.device.check_same(operation, &self.device)?;
        check_len(operation, self.vector_len, vector.len)
    }

    /// `values` as plain reals, if there is one for each place in `vector`.
    fn values(&self, operation: &'static str, vector: &Vector, values: &Vector) -> Result<Vector> {
        self.check(operation, vector)?;
        vector.device.check_same(operation, &values.device)?;
        check_len(operation, self.len(), values.len)?;
        values.rearranged(Layout::Plain)
    }

    /// Sets entries of `to`, by `kernel` with its last argument on a GPU, and else by `set`, which
    /// is given each position in the list and the index there.
    ///
    /// # Safety
    /// With indices that are in range, the kernel must stay inside `to` and what `last` points to.
    unsafe fn write(
        &self,
        to: &mut Vector,
        kernel: &'static str,
        last: impl FnOnce() -> u64,
        set: impl Fn(&mut [f64], usize, usize),
    ) -> Result<()> {
        to.rearrange(Layout::Plain)?;
        let to = to.storage_mut()?;
        if let (Backend::Gpu(gpu), Some(list)) = (self.device.backend(), &self.list.gpu) {
            let arguments = [to.address(), list.address(), last()];
            // SAFETY: `new` checked the indices, and the caller answers for the rest.
            return unsafe { kernels::for_each(gpu, kernel, self.len(), &arguments) };
        }
        let to = to.host_mut();
        for (position, &index) in self.list.host.iter().enumerate() {
            set(to, position, index as usize);
        }
        Ok(())
    }
}

/// These cost as much as the indices are many, however long the vector is.
impl Vector {
    /// `self[indices[k]] = value`
    pub fn fill_at(&mut self, indices: &Indices, value: f64) -> Result<()> {
        indices.check("fill_at", self)?;
        let set = |to: &mut [f64], _, index| to[index] = value;
        // SAFETY: `self` has the length that the indices are for.
        unsafe { indices.write(self, "vector_fill_at", || value.to_bits(), set) }
    }

    /// `self[indices[k]] = values[k]`
    pub fn scatter(&mut self, indices: &Indices, values: &Self) -> Result<()> {
        let from = indices.values("scatter", self, values)?.storage;
        let set = |to: &mut [f64], position, index| to[index] = from.host()[position];
        // SAFETY: `self` has the length that the indices are for, and there is a value for each.
        unsafe { indices.write(self, "vector_scatter", || from.address(), set) }
    }

    /// `self[indices[k]] += values[k]`
    pub fn scatter_add(&mut self, indices: &Indices, values: &Self) -> Result<()> {
        let from = indices.values("scatter_add", self, values)?.storage;
        let add = |to: &mut [f64], position, index| to[index] += from.host()[position];
        // SAFETY: `self` has the length that the indices are for, and there is a value for each.
        unsafe { indices.write(self, "vector_scatter_add", || from.address(), add) }
    }

    /// `self[k] = from[indices[k]]`
    pub fn gather_from(&mut self, from: &Self, indices: &Indices) -> Result<()> {
        indices.check("gather", from)?;
        self.device.check_same("gather", &from.device)?;
        check_len("gather", indices.len(), self.len)?;
        let from = from.rearranged(Layout::Plain)?.storage;
        let set = |to: &mut [f64], position, index| to[position] = from.host()[index];
        // SAFETY: `from` has the length that the indices are for, and there is room for each.
        unsafe { indices.write(self, "vector_gather", || from.address(), set) }
    }

    /// The vector of `self[indices[k]]`.
    pub fn gather(&self, indices: &Indices) -> Result<Self> {
        let mut values = Self::unset(&self.device, indices.len())?;
        values.gather_from(self, indices)?;
        Ok(values)
    }
}

impl fmt::Debug for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, vector_len, .. } = self;
        write!(f, "Indices({} of {vector_len} on {device})", self.len())
    }
}
