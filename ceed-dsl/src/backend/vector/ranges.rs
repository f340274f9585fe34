//! Copies between a vector and a range of a longer one.

use std::ops::Range;

use super::{Layout, Vector, host};
use crate::backend::Backend;
use crate::error::{DeviceError, Result};

impl Vector {
    /// `self[start + k] = from[range.start + k]`, for each entry of the range.
    pub(crate) fn copy_range(&mut self, start: usize, from: &Self, range: Range<usize>) -> Result<()> {
        self.device.check_same("copy_range", &from.device)?;
        for (end, len) in [(start + range.len(), self.len), (range.end, from.len)] {
            if end > len {
                return Err(DeviceError::IndexOutOfRange { index: end - 1, len }.into());
            }
        }
        let from = from.rearranged(Layout::Plain)?;
        self.rearrange(Layout::Plain)?;
        let to = self.storage_mut()?;
        match from.device.backend() {
            Backend::Cpu(_) if from.has_host_singles() => {
                to.singles_mut()[start..][..range.len()].copy_from_slice(&from.storage.singles()[range])
            }
            Backend::Cpu(cpu) => {
                host::copy(cpu, &mut to.host_mut()[start..][..range.len()], &from.storage.host()[range])
            }
            Backend::Gpu(_) => {
                let bytes = |count: usize| count * from.precision().bytes();
                to.buffer().copy_range(bytes(start), from.storage.buffer(), bytes(range.start)..bytes(range.end))?;
            }
        }
        Ok(())
    }
}
