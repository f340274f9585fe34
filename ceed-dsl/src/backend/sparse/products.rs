//! Transposes and products of the sparse matrices on a device. A GPU leaves those with very long rows to the host.

use std::sync::Arc;

use super::on_device::{DeviceCsr, Entries, GpuCsr};
use super::pattern::{GpuPattern, Transposed};
use crate::backend::gpu::Buffer;
use crate::error::Result;

impl DeviceCsr {
    pub fn transpose(&self) -> Result<Self> {
        if let Entries::Gpu(own, _) = &self.entries
            && let Some(Transposed { pattern, values, .. }) = own.pattern.transpose(Some(&own.values))?
        {
            return Ok(Self::on_gpu(&self.device, pattern.into(), values));
        }
        Self::new(&self.device, self.to_host()?.transpose(&self.device.host_cpu())?)
    }

    /// `self · right`. Entries that come to zero are kept, so its pattern follows from theirs.
    pub fn product(&self, right: &Self) -> Result<Self> {
        self.device.check_same("multiply", &right.device)?;
        if let (Entries::Gpu(own, _), Entries::Gpu(other, _)) = (&self.entries, &right.entries)
            && let Some(pattern) = own.pattern.product(&other.pattern)?
        {
            return self.with_pattern(pattern.into(), [own, other]);
        }
        self.product_on_host(right)
    }

    /// Makes this the product of two matrices with the patterns of those whose [product](Self::product) it is.
    pub fn refresh_product(&mut self, left: &Self, right: &Self) -> Result<()> {
        assert!(self.shape() == (left.shape().0, right.shape().1) && left.shape().1 == right.shape().0);
        [left, right].into_iter().try_for_each(|factor| self.device.check_same("multiply", &factor.device))?;
        *self = match [&*self, left, right].map(|matrix| &matrix.entries) {
            [Entries::Gpu(own, _), Entries::Gpu(left, _), Entries::Gpu(right, _)]
                if own.pattern.suits_kernels(left.pattern.longest_row) =>
            {
                self.with_pattern(own.pattern.clone(), [left, right])?
            }
            // The host finds a column no faster in a known pattern than in a new one.
            _ => left.product_on_host(right)?,
        };
        Ok(())
    }

    fn product_on_host(&self, right: &Self) -> Result<Self> {
        Self::new(&self.device, self.to_host()?.product(&self.device.host_cpu(), &*right.to_host()?)?)
    }

    /// The product of two `factors`, whose pattern is known.
    fn with_pattern(&self, pattern: Arc<GpuPattern>, factors: [&GpuCsr; 2]) -> Result<Self> {
        let values = pattern.zero_values()?;
        let factors = factors.map(|it| [&it.pattern.starts, &it.pattern.columns, &it.values].map(Buffer::address));
        // SAFETY: the callers have checked that the three shapes fit.
        unsafe { pattern.add_to(&values, "sparse_product_values", factors.as_flattened())? };
        Ok(Self::on_gpu(&self.device, pattern, values))
    }
}
