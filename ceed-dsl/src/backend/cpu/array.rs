//! The entries of a vector on the CPU.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

use crate::device_kind::DeviceKind;
use crate::error::{DeviceError, Result};
use crate::memory;

const CACHE_LINE: usize = 64;

/// Reals that start on a cache line, or that the application owns.
pub(crate) enum HostArray<T = f64> {
    Own { padded: Vec<T>, used: Range<usize> },
    Borrowed(RawReals<T>),
}

pub(crate) struct RawReals<T>(*mut [T]);

// SAFETY: it stands for a `&mut [T]`, which only `HostArray` hands out.
unsafe impl<T: Send> Send for RawReals<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for RawReals<T> {}

impl<T: Pod> HostArray<T> {
    pub(crate) fn zeros(len: usize) -> Result<Self> {
        // Asking the allocator for the alignment would make it write the zeros, on one thread.
        let padded = memory::zeroed::<T>(len.saturating_add(CACHE_LINE / size_of::<T>() - 1))
            .map_err(|_| DeviceError::out_of_memory::<T>(DeviceKind::Cpu, len))?;
        let start = padded.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        let used = start..start + len;
        Ok(Self::Own { padded, used })
    }

    /// # Safety
    /// `reals` must stay valid for as long as the array lives, and be left alone while it is in use.
    pub(crate) unsafe fn borrowed(reals: *mut [T]) -> Self {
        Self::Borrowed(RawReals(reals))
    }
}

impl<T> Deref for HostArray<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Own { padded, used } => &padded[used.clone()],
            // SAFETY: the promise made to `borrowed`.
            Self::Borrowed(reals) => unsafe { &*reals.0 },
        }
    }
}

impl<T> DerefMut for HostArray<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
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
            let array = HostArray::<f64>::zeros(len).unwrap();
            assert_eq!((array.as_ptr().addr() % 64, array.len()), (0, len));
        }
    }
}
