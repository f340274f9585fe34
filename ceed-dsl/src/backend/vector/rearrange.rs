//! Moving a vector's entries from one layout to another.

use super::layout::{Layout, Stretch, Toward};
use super::{Vector, host, kernels};
use crate::Precision;
use crate::backend::Backend;
use crate::error::{DeviceError, Result};

impl Vector {
    pub(crate) fn layout(&self) -> Layout {
        self.layout.clone()
    }

    /// Declares the order that the memory is in, or is about to be written in.
    pub(crate) fn retag(&mut self, layout: Layout) {
        // The kernels that permute a vector stay inside it only if this holds.
        assert!(layout.fits(self.len), "{layout:?} does not fit the vector");
        assert!(!self.is_pinned || layout == Layout::Plain);
        self.layout = layout;
    }

    /// Changes the layout in place.
    pub(crate) fn rearrange(&mut self, layout: Layout) -> Result<()> {
        if self.layout == layout {
            return Ok(());
        } else if self.is_pinned {
            let cause = "a `store` with no restriction, which the library lays out";
            return Err(DeviceError::Borrowed { cause }.into());
        }
        *self = self.rearranged(layout)?;
        Ok(())
    }

    /// Lets `write` work on the entries in `layout`, at the address that it is given. They keep their values
    /// until then, unless it `overwrites` them all.
    pub(crate) fn write_in_layout(
        &mut self,
        layout: Layout,
        overwrites: bool,
        write: impl FnOnce(u64) -> Result<()>,
    ) -> Result<()> {
        // The application's memory stays plain, so it takes its results through a copy.
        let mut copy = (self.is_pinned && layout != Layout::Plain).then(|| self.duplicate()).transpose()?;
        let written = copy.as_mut().unwrap_or(self);
        if overwrites {
            written.storage_for_overwrite()?;
            written.retag(layout.clone());
        }
        written.rearrange(layout)?;
        write(written.storage_mut()?.address_mut())?;
        copy.map_or(Ok(()), |copy| self.copy_from(&copy))
    }

    /// The same vector in another layout.
    pub(crate) fn rearranged(&self, layout: Layout) -> Result<Self> {
        let (toward, permuted) = match (&self.layout, &layout) {
            (from, to) if from == to => return Ok(self.clone()),
            (Layout::Plain | Layout::Visits { .. }, Layout::Plain | Layout::Visits { .. }) => {
                let mut same = if self.storage().is_borrowed() { self.duplicate()? } else { self.clone() };
                same.retag(layout);
                return Ok(same);
            }
            (from, Layout::Plain) => (Toward::Plain, from),
            (Layout::Plain, to) => (Toward::Points, to),
            _ => return self.rearranged(Layout::Plain)?.rearranged(layout),
        };
        if self.has_host_singles() {
            return self.to_precision(Precision::F64)?.rearranged(layout.clone())?.to_precision(Precision::F32);
        }
        let mut result = Self::unset(&self.device, self.len)?;
        result.retag(layout.clone());
        let (to, from) = (result.storage_for_overwrite()?, self.storage());
        for stretch in permuted.stretches().into_iter().filter(|stretch| !stretch.entries.is_empty()) {
            match self.device.backend() {
                Backend::Cpu(cpu) => {
                    let Stretch { entries, num_points, num_comp } = stretch;
                    let (to, from) = (&mut to.host_mut()[entries.clone()], &from.host()[entries]);
                    host::permute(cpu, toward, num_points * num_comp, to, from);
                }
                Backend::Gpu(gpu) => {
                    kernels::permute(gpu, self.precision(), toward, stretch, [to.buffer(), from.buffer()])?
                }
            }
        }
        Ok(result)
    }
}

/// For this project's tests. Not part of the API.
#[doc(hidden)]
impl Vector {
    /// The same vector, laid out as an operator lays out values at points.
    pub fn in_point_layout(&self, [num_elem, num_points, num_comp]: [usize; 3]) -> Result<Self> {
        self.rearranged(Layout::Points { num_elem, num_points, num_comp })
    }

    /// The entries as they lie in memory.
    pub fn to_vec_in_memory_order(&self) -> Result<Vec<f64>> {
        let mut raw = self.clone();
        raw.retag(Layout::Plain);
        raw.to_vec()
    }
}
