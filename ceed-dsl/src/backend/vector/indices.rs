//! Reading and writing a few chosen entries of a vector.

use std::fmt;
use std::sync::Arc;

use super::{Layout, Storage, Vector, check_len, kernels};
use crate::backend::gpu::Buffer;
use crate::backend::{Backend, Device};
use crate::error::{DeviceError, Result};
use crate::{Precision, memory};

/// Distinct places in vectors of one length, kept on a device. They serve both precisions. Clones are cheap.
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
        vector.device.check_same_memory(operation, &self.device)?;
        check_len(operation, self.vector_len, vector.len)
    }

    /// Moves entries between a vector and the values at these places, which are in its precision or in `f64`.
    pub(crate) fn copy(&self, way: Way, to: &mut Vector, from: &Vector) -> Result<()> {
        let (operation, kernel) = way.names();
        let (whole, values) = if way == Way::Gather { (from, &*to) } else { (&*to, from) };
        self.check(operation, whole)?;
        let (precision, has_doubles) = (whole.precision(), values.precision() == Precision::F64);
        whole.device.check_same_memory(operation, &values.device)?;
        assert!(has_doubles || precision == Precision::F32);
        check_len(operation, self.len(), values.len)?;
        let from = from.rearranged(Layout::Plain)?.storage;
        to.rearrange(Layout::Plain)?;
        let (to, places) = (to.storage_mut()?, self.places());
        if let (Backend::Gpu(gpu), Some(list)) = (self.device.backend(), &self.list.gpu) {
            let arguments = [to.address(), list.address(), from.address(), has_doubles.into()];
            // SAFETY: the whole vector has the length that the indices are for, and there is a value for each.
            return unsafe { kernels::for_each(gpu, (kernel, precision), self.len(), &arguments) };
        }
        match (to, &*from) {
            (Storage::Singles(to), Storage::Singles(from)) => way.on_host(places, to, from, |x| x as f32),
            (Storage::Singles(to), from) => way.on_host(places, to, from.host(), |x| x as f32),
            (to, Storage::Singles(from)) => way.on_host(places, to.host_mut(), from, |x| x),
            (to, from) => way.on_host(places, to.host_mut(), from.host(), |x| x),
        }
        Ok(())
    }

    /// Like [`copy`](Self::copy), for vectors of one precision.
    fn copy_alike(&self, way: Way, to: &mut Vector, from: &Vector) -> Result<()> {
        to.device.check_same(way.names().0, &from.device)?;
        self.copy(way, to, from)
    }
}

/// Which way entries go between a vector and the values at some of its places.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Gather,
    Scatter,
    ScatterAdd,
}

impl Way {
    /// Those of the method and of the kernel.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Gather => ("gather", "vector_gather"),
            Self::Scatter => ("scatter", "vector_scatter"),
            Self::ScatterAdd => ("scatter_add", "vector_scatter_add"),
        }
    }

    fn on_host<T, F>(self, places: &[u64], to: &mut [T], from: &[F], round: impl Fn(f64) -> T)
    where
        T: Copy + Into<f64>,
        F: Copy + Into<f64>,
    {
        for (position, &index) in places.iter().enumerate() {
            let index = index as usize;
            match self {
                Self::Gather => to[position] = round(from[index].into()),
                Self::Scatter => to[index] = round(from[position].into()),
                Self::ScatterAdd => to[index] = round(to[index].into() + from[position].into()),
            }
        }
    }
}

/// These cost as much as the indices are many, however long the vector is.
impl Vector {
    /// `self[indices[k]] = value`
    pub fn fill_at(&mut self, indices: &Indices, value: f64) -> Result<()> {
        indices.check("fill_at", self)?;
        self.rearrange(Layout::Plain)?;
        let (kernel, places) = (("vector_fill_at", self.precision()), indices.places().iter());
        match (self.storage_mut()?, indices.device.backend(), &indices.list.gpu) {
            (to, Backend::Gpu(gpu), Some(list)) => {
                let arguments = [to.address(), list.address(), value.to_bits()];
                // SAFETY: `self` has the length that the indices are for.
                unsafe { kernels::for_each(gpu, kernel, indices.len(), &arguments)? };
            }
            (Storage::Singles(to), ..) => places.for_each(|&index| to[index as usize] = value as f32),
            (to, ..) => {
                let to = to.host_mut();
                places.for_each(|&index| to[index as usize] = value);
            }
        }
        Ok(())
    }

    /// `self[indices[k]] = values[k]`
    pub fn scatter(&mut self, indices: &Indices, values: &Self) -> Result<()> {
        indices.copy_alike(Way::Scatter, self, values)
    }

    /// `self[indices[k]] += values[k]`
    pub fn scatter_add(&mut self, indices: &Indices, values: &Self) -> Result<()> {
        indices.copy_alike(Way::ScatterAdd, self, values)
    }

    /// `self[k] = from[indices[k]]`
    pub fn gather_from(&mut self, from: &Self, indices: &Indices) -> Result<()> {
        indices.copy_alike(Way::Gather, self, from)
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
