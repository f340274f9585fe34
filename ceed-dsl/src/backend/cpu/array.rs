//! The entries of a vector on the CPU.

use std::ops::{Deref, DerefMut, Range};

use crate::device_kind::DeviceKind;
use crate::error::{DeviceError, Result};
use crate::memory;

const CACHE_LINE: usize = 64;

/// Reals that start on a cache line, or that the application owns.
pub(crate) enum HostArray {
    Own { padded: Vec<f64>, used: Range<usize> },
    Borrowed(RawReals),
}

pub(crate) struct RawReals(*mut [f64]);

// SAFETY: it stands for a `&mut [f64]`, which only `HostArray` hands out.
unsafe impl Send for RawReals {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawReals {}

impl HostArray {
    pub(crate) fn zeros(len: usize) -> Result<Self> {
        // Asking the allocator for the alignment would make it write the zeros, on one thread.
        let padded = memory::zeroed::<f64>(len.saturating_add(CACHE_LINE / size_of::<f64>() - 1))
            .map_err(|_| DeviceError::out_of_memory::<f64>(DeviceKind::Cpu, len))?;
        let start = padded.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        let used = start..start + len;
        Ok(Self::Own { padded, used })
    }

    /// # Safety
    /// `reals` must stay valid for as long as the array lives, and be left alone while it is in use.
    pub(crate) unsafe fn borrowed(reals: *mut [f64]) -> Self {
        Self::Borrowed(RawReals(reals))
    }
}

impl Deref for HostArray {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Own { padded, used } => &padded[used.clone()],
            // SAFETY: the promise made to `borrowed`.
            Self::Borrowed(reals) => unsafe { &*reals.0 },
        }
    }
}

impl DerefMut for HostArray {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Own { padded, used } => &mut padded[used.clone()],
            // SAFETY: the promise made to `borrowed`.
            Self::Borrowed(reals) => unsafe { &mut *reals.0 },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_start_on_a_cache_line() {
        for len in (0..40).chain([1 << 20]) {
            let array = HostArray::zeros(len).unwrap();
            assert_eq!((array.as_ptr().addr() % 64, array.len()), (0, len));
        }
    }
}
