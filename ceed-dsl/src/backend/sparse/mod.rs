//! Sparse matrices in compressed rows, on the host and on a device.

#![allow(dead_code, reason = "the preconditioners that use the rest are being written")]

mod apply;
mod csr;
mod for_tests;
mod kernels;
mod on_device;
mod products;
mod rows;

pub(crate) use apply::Relaxation;
pub(crate) use csr::Csr;
pub(crate) use on_device::DeviceCsr;
pub(crate) use rows::Row;
