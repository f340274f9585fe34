//! Transposes and products of the sparse matrices on a device.

use super::on_device::DeviceCsr;
use crate::error::Result;

impl DeviceCsr {
    pub fn transpose(&self) -> Result<Self> {
        Self::new(&self.device, self.to_host()?.transpose(&self.device.host_cpu())?)
    }

    /// `self · right`. Entries that come to zero are kept, so its pattern follows from theirs.
    pub fn product(&self, right: &Self) -> Result<Self> {
        self.device.check_same("multiply", &right.device)?;
        Self::new(&self.device, self.to_host()?.product(&self.device.host_cpu(), &*right.to_host()?)?)
    }

    /// Makes this the product of two matrices with the patterns of those whose [product](Self::product) it is.
    pub fn refresh_product(&mut self, left: &Self, right: &Self) -> Result<()> {
        *self = left.product(right)?;
        Ok(())
    }
}
