//! One copy of a host's array on each device, for as long as something there uses it.

use std::sync::{Arc, Mutex, Weak};

use super::{Layout, Storage, Vector, next_revision};
use crate::backend::gpu::lock;
use crate::backend::{Backend, Device};
use crate::error::Result;

/// It keeps neither the copies nor their devices alive.
#[derive(Default)]
pub(crate) struct DeviceCopies(Mutex<Vec<(Memory, Weak<Storage>)>>);

/// A GPU's address names no other while a vector on it lives.
#[derive(PartialEq)]
enum Memory {
    Host,
    Gpu(usize),
}

impl DeviceCopies {
    /// The `values` on `device`, in `f64`. They must be the same at every call.
    pub fn on(&self, device: &Device, values: &[f64]) -> Result<Vector> {
        let device = &device.in_double();
        let memory = match device.backend() {
            Backend::Cpu(_) => Memory::Host,
            Backend::Gpu(gpu) => Memory::Gpu(gpu.identity()),
        };
        let mut copies = lock(&self.0);
        copies.retain(|(_, storage)| storage.strong_count() > 0);
        if let Some(storage) = copies.iter().filter(|copy| copy.0 == memory).find_map(|copy| copy.1.upgrade()) {
            let (device, len) = (device.clone(), values.len());
            return Ok(Vector {
                device,
                len,
                layout: Layout::Plain,
                storage,
                is_pinned: false,
                revision: next_revision(),
            });
        }
        let vector = Vector::from_slice(device, values)?;
        copies.push((memory, Arc::downgrade(&vector.storage)));
        Ok(vector)
    }
}
