//! The greatest and the least entry.

use super::{Vector, kernels};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::error::Result;

/// The entries that one thread takes at a time.
const CHUNK: usize = 1 << 14;
/// The maxima that run side by side in a chunk.
const LANES: usize = 8;

impl Vector {
    /// The greatest entry, or NaN if any entry is NaN. That of an empty vector is `-∞`, so a rank with no entries
    /// does not change the result of [`Ranks::max`](crate::Ranks::max).
    ///
    /// Ghosts count, and an apply leaves them zero, so [update](crate::Halo::update_ghosts) them first.
    ///
    /// ```
    /// # use ceed_dsl::{Device, Vector};
    /// let speeds = Vector::from_slice(&Device::cpu(), &[3.0, -4.0, 1.0])?;
    /// assert_eq!((speeds.min()?, speeds.max()?), (-4.0, 3.0));
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn max(&self) -> Result<f64> {
        self.greatest(1.0)
    }

    /// The least entry, or NaN if any entry is NaN. That of an empty vector is `∞`. Ghosts count, as in [`max`](Self::max).
    pub fn min(&self) -> Result<f64> {
        Ok(-self.greatest(-1.0)?)
    }

    /// Of the entries times `sign`.
    fn greatest(&self, sign: f64) -> Result<f64> {
        match self.device.backend() {
            Backend::Cpu(cpu) if self.has_host_singles() => Ok(on_host(cpu, self.storage().singles(), sign)),
            Backend::Cpu(cpu) => Ok(on_host(cpu, self.storage().host(), sign)),
            Backend::Gpu(gpu) => {
                let (read, fold) = ([self.storage().buffer()], (f64::NEG_INFINITY, greater as fn(_, _) -> _));
                Ok(kernels::pass(gpu, ("vector_max", self.precision()), self.len, [sign, fold.0], &read, 1, fold)?[0])
            }
        }
    }
}

/// Unlike `f64::max`, it keeps a NaN.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if (b > a) | b.is_nan() { b } else { a }
}

fn on_host<T: Copy + Into<f64> + Sync>(cpu: &Cpu, entries: &[T], sign: f64) -> f64 {
    if entries.len() > CHUNK {
        let (front, back) = entries.split_at((entries.len() / 2).next_multiple_of(CHUNK));
        let (mut first, mut second) = (0.0, 0.0);
        cpu.join(&mut || first = on_host(cpu, front, sign), &mut || second = on_host(cpu, back, sign));
        return greater(first, second);
    }
    let (groups, rest) = entries.as_chunks::<LANES>();
    let mut lanes = [f64::NEG_INFINITY; LANES];
    for group in groups {
        lanes = std::array::from_fn(|lane| greater(lanes[lane], sign * group[lane].into()));
    }
    rest.iter().map(|&x| sign * x.into()).chain(lanes).fold(f64::NEG_INFINITY, greater)
}
