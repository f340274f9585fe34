//! The memory behind a vector.

use bytemuck::Pod;

use super::host;
use crate::Precision;
use crate::backend::cpu::HostArray;
use crate::backend::gpu::Buffer;
use crate::backend::{Backend, Device, spares};
use crate::error::{DeviceError, Result};

pub(crate) enum Storage {
    Host(HostArray),
    /// Those of the CPU in `f32`.
    Singles(HostArray<f32>),
    Gpu(Buffer),
}

impl Storage {
    /// Room for `len` reals: zeros on the host, and anything on a GPU.
    pub(super) fn new(device: &Device, len: usize) -> Result<Self> {
        Ok(match device.backend() {
            Backend::Cpu(_) if device.precision() == Precision::F32 => {
                Self::Singles(zeros_on_host(len, &|reals| reals.fill(0.0))?)
            }
            Backend::Cpu(cpu) => Self::Host(zeros_on_host(len, &|reals| host::zero(cpu, reals))?),
            Backend::Gpu(gpu) => {
                let too_long = DeviceError::out_of_memory::<f64>(device.kind(), len);
                Self::Gpu(gpu.alloc(len.checked_mul(device.precision().bytes()).ok_or(too_long)?)?)
            }
        })
    }

    /// The reals of a vector that is known to be on the CPU, in `f64`.
    pub(crate) fn host(&self) -> &[f64] {
        match self {
            Self::Host(array) => array,
            _ => unreachable!("the vector is on a GPU, or in f32"),
        }
    }

    /// The reals of a vector that is known to be on the CPU, in `f64`.
    pub(crate) fn host_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Host(array) => array,
            _ => unreachable!("the vector is on a GPU, or in f32"),
        }
    }

    /// The reals of a vector that is known to be on the CPU, in `f32`.
    pub(super) fn singles(&self) -> &[f32] {
        match self {
            Self::Singles(array) => array,
            _ => unreachable!("the vector is on a GPU, or in f64"),
        }
    }

    pub(super) fn singles_mut(&mut self) -> &mut [f32] {
        match self {
            Self::Singles(array) => array,
            _ => unreachable!("the vector is on a GPU, or in f64"),
        }
    }

    /// The memory of a vector that is known to be on a GPU.
    pub(crate) fn buffer(&self) -> &Buffer {
        match self {
            Self::Host(_) | Self::Singles(_) => unreachable!("the vector is on the CPU"),
            Self::Gpu(buffer) => buffer,
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        match self {
            Self::Host(array) => matches!(array, HostArray::Borrowed(_)),
            Self::Singles(array) => matches!(array, HostArray::Borrowed(_)),
            Self::Gpu(buffer) => buffer.is_borrowed(),
        }
    }

    /// Where the reals lie, for reading.
    pub(crate) fn address(&self) -> u64 {
        match self {
            Self::Singles(reals) => reals.as_ptr().expose_provenance() as u64,
            Self::Host(reals) => reals.as_ptr().expose_provenance() as u64,
            Self::Gpu(buffer) => buffer.address(),
        }
    }

    /// Where the reals lie, for writing.
    pub(crate) fn address_mut(&mut self) -> u64 {
        match self {
            Self::Singles(reals) => reals.as_mut_ptr().expose_provenance() as u64,
            Self::Host(reals) => reals.as_mut_ptr().expose_provenance() as u64,
            Self::Gpu(buffer) => buffer.address(),
        }
    }
}

fn zeros_on_host<T: Pod>(len: usize, clear: &dyn Fn(&mut [T])) -> Result<HostArray<T>> {
    match spares::take::<HostArray<T>>(spares::Kind::Host(size_of::<T>(), len)) {
        Some(mut spare) => {
            clear(&mut spare);
            Ok(spare)
        }
        None => {
            HostArray::zeros(len).or_else(|error| if spares::free_all() { HostArray::zeros(len) } else { Err(error) })
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        fn offer<T: Pod>(array: &mut HostArray<T>) {
            let (kind, empty) =
                (spares::Kind::Host(size_of::<T>(), array.len()), || HostArray::Own { padded: Vec::new(), used: 0..0 });
            spares::offer(kind, &mut || Box::new(std::mem::replace(array, empty())));
        }
        match self {
            Self::Host(array @ HostArray::Own { .. }) => offer(array),
            Self::Singles(array @ HostArray::Own { .. }) => offer(array),
            _ => {}
        }
    }
}
