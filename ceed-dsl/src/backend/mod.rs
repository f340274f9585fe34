//! Devices, and the vectors that live on them.

pub(crate) mod cpu;
mod device;
pub(crate) mod gpu;
pub(crate) mod vector;

pub(crate) use device::{Backend, Options};
pub use device::{Device, DeviceKind};
pub use vector::{Indices, Vector};
