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

    /// Gives `visit` the values `[point][comp]` of each element of one shape in a vector of a region's points. Only
    /// about a megabyte of them is copied at a time.
    #[cfg(feature = "vtu")]
    pub(crate) fn for_each_element(&self, shape: usize, visit: &mut dyn FnMut(usize, &[f64])) -> Result<()> {
        let Layout::Region { points, num_comp } = self.layout() else {
            unreachable!("the vector is not at the points of cells");
        };
        let (count, num_points) = (points.shapes[shape].0, points.shapes[shape].1.num_points());
        let (start, elem_len) = (points.before(shape) * num_comp, num_points * num_comp);
        let mut in_memory = self.clone();
        in_memory.retag(Layout::Plain);
        // A run of whole batches is laid out as a vector of its own would be, on a CPU too.
        let step = (1_usize << 17).div_ceil(elem_len).next_multiple_of(super::GPU_BATCH);
        for first in (0..count).step_by(step) {
            let num_elem = step.min(count - first);
            let mut run = Self::zeros(&self.device, num_elem * elem_len)?;
            run.copy_range(0, &in_memory, start + first * elem_len..start + (first + num_elem) * elem_len)?;
            run.retag(Layout::Points { num_elem, num_points, num_comp });
            (first..).zip(run.to_vec()?.chunks(elem_len)).for_each(|(elem, values)| visit(elem, values));
        }
        Ok(())
    }
}
