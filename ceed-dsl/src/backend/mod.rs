//! Devices, and the vectors that live on them.

pub(crate) mod cpu;
mod device;
mod for_tests;
pub(crate) mod gpu;
pub(crate) mod sparse;
pub(crate) mod vector;

pub use device::Device;
pub(crate) use device::{Backend, Options};
pub use vector::{Indices, Vector};
