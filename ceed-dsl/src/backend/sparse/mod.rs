//! Sparse matrices in compressed rows, on the host and on a device.

mod apply;
mod assembly;
mod csr;
mod for_tests;
mod kernels;
mod on_device;
mod pattern;
mod products;
mod rows;
mod transpose;
mod triangular;

pub(crate) use assembly::{Assembler, Elements};
pub(crate) use csr::Csr;
pub(crate) use on_device::DeviceCsr;
pub(crate) use rows::Row;
pub(crate) use triangular::{FactorPattern, Schedule, TriangularSolver};
