//! The memory behind a vector.

use crate::backend::cpu::HostArray;
use crate::backend::gpu::Buffer;
use crate::backend::{Backend, Device};
use crate::error::{DeviceError, Result};

pub(crate) enum Storage {
    Host(HostArray),
    Gpu(Buffer),
}

impl Storage {
    /// Room for `len` reals: zeros on the host, and anything on a GPU.
    pub(super) fn new(device: &Device, len: usize) -> Result<Self> {
        Ok(match device.backend() {
            Backend::Cpu(_) => Self::Host(HostArray::zeros(len)?),
            Backend::Gpu(gpu) => {
                let too_long = DeviceError::out_of_memory::<f64>(device.kind(), len);
                Self::Gpu(gpu.alloc(len.checked_mul(size_of::<f64>()).ok_or(too_long)?)?)
            }
        })
    }

    /// The reals of a vector that is known to be on the CPU.
    pub(crate) fn host(&self) -> &[f64] {
        match self {
            Self::Host(array) => array,
            Self::Gpu(_) => unreachable!("the vector is on a GPU"),
        }
    }

    /// The reals of a vector that is known to be on the CPU.
    pub(crate) fn host_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Host(array) => array,
            Self::Gpu(_) => unreachable!("the vector is on a GPU"),
        }
    }

    /// The memory of a vector that is known to be on a GPU.
    pub(crate) fn buffer(&self) -> &Buffer {
        match self {
            Self::Host(_) => unreachable!("the vector is on the CPU"),
            Self::Gpu(buffer) => buffer,
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        match self {
            Self::Host(array) => matches!(array, HostArray::Borrowed(_)),
            Self::Gpu(buffer) => buffer.is_borrowed(),
        }
    }

    /// Where the reals lie, for reading.
    pub(crate) fn address(&self) -> u64 {
        match self {
            Self::Host(reals) => reals.as_ptr().expose_provenance() as u64,
            Self::Gpu(buffer) => buffer.address(),
        }
    }

    /// Where the reals lie, for writing.
    pub(crate) fn address_mut(&mut self) -> u64 {
        match self {
            Self::Host(reals) => reals.as_mut_ptr().expose_provenance() as u64,
            Self::Gpu(buffer) => buffer.address(),
        }
    }
}
