//! Takes a vector from one precision to the other, on its device.

use super::{Layout, Storage, Vector, check_len, host, kernels};
use crate::Precision;
use crate::backend::Backend;
use crate::error::Result;

impl Vector {
    /// That of its [device](crate::Device::with_precision).
    pub fn precision(&self) -> Precision {
        self.device.precision()
    }

    /// The same entries in `precision`, rounded if that is the lower. What is too large for it becomes infinite.
    ///
    /// ```
    /// # use ceed_dsl::{Device, Precision, Vector};
    /// let tenth = Vector::from_slice(&Device::cpu(), &[0.1])?.to_precision(Precision::F32)?;
    /// assert_eq!(tenth.to_vec()?, [f64::from(0.1_f32)]);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn to_precision(&self, precision: Precision) -> Result<Self> {
        if precision == self.precision() {
            return Ok(self.clone());
        }
        let mut converted = Self::unset(&self.device.with_precision(precision), self.len)?;
        converted.convert_from(self)?;
        Ok(converted)
    }

    /// Like [`copy_from`](Self::copy_from), for an `other` of either precision. This vector keeps its own.
    pub fn convert_from(&mut self, other: &Self) -> Result<()> {
        if self.precision() == other.precision() {
            return self.copy_from(other);
        }
        self.convert_scaled(1.0, other)
    }

    /// `self[i] = factor * other[i]`, where the two differ in precision.
    pub(crate) fn convert_scaled(&mut self, factor: f64, other: &Self) -> Result<()> {
        assert_ne!(self.precision(), other.precision());
        self.device.check_same_memory("convert_from", &other.device)?;
        check_len("convert_from", self.len, other.len)?;
        if self.is_pinned && other.layout != Layout::Plain {
            return self.convert_scaled(factor, &other.rearranged(Layout::Plain)?);
        }
        match (other.device.backend(), self.storage_for_overwrite()?, other.storage()) {
            (Backend::Cpu(cpu), Storage::Singles(to), from) => host::narrow(cpu, to, factor, from.host()),
            (Backend::Cpu(cpu), to, from) => host::widen(cpu, to.host_mut(), factor, from.singles()),
            (Backend::Gpu(gpu), to, from) => {
                let entry = if other.precision() == Precision::F64 { "vector_narrow" } else { "vector_widen" };
                let (buffers, fold) = ([to.buffer(), from.buffer()], (0.0, (|sum, _| sum) as fn(_, _) -> _));
                kernels::pass(gpu, (entry, Precision::F32), other.len, [factor, 0.0], &buffers, 0, fold)?;
            }
        }
        self.layout = other.layout();
        Ok(())
    }

    /// Whether it holds `f32`s on the CPU. What has only a loop for `f64` then goes [through copies](Self::in_double).
    pub(super) fn has_host_singles(&self) -> bool {
        matches!(*self.storage, Storage::Singles(_))
    }

    /// Lets `work` change a copy in `f64`.
    pub(super) fn in_double(&mut self, work: &dyn Fn(&mut Self) -> Result<()>) -> Result<()> {
        let mut copy = self.to_precision(Precision::F64)?;
        work(&mut copy)?;
        self.convert_from(&copy)
    }
}
