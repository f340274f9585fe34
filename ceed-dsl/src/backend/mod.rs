//! Devices, and the vectors that live on them.

pub(crate) mod cpu;
mod device;
pub(crate) mod faults;
mod for_tests;
pub(crate) mod gpu;
mod spares;
pub(crate) mod sparse;
pub(crate) mod vector;

pub use device::Device;
pub(crate) use device::{Backend, Options};
pub(crate) use spares::Spares;
pub use vector::{Indices, Vector};
