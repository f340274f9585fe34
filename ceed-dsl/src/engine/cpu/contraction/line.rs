//! The addresses of the evenly spaced registers of one line.

use std::ptr::with_exposed_provenance_mut;

use crate::simd::opaque;

/// An x86 address can add 0, 1, 2 or 4 strides to a base, and 3 with one more register.
const PLACES_FROM_A_BASE: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Line {
    bases: [*mut f64; 2],
    /// In bytes.
    stride: usize,
}

impl Line {
    /// For a `stride` in reals that the compiler may know.
    #[inline(always)]
    pub fn new(start: *mut f64, stride: usize) -> Self {
        Self { bases: [start, start.wrapping_add(PLACES_FROM_A_BASE * stride)], stride: stride * size_of::<f64>() }
    }

    /// A stride in reals, as [`Self::from_two_bases`] takes it.
    #[inline(always)]
    pub fn stride(reals: usize) -> usize {
        opaque(reals * size_of::<f64>())
    }

    /// The compiler would keep each multiple of an unknown stride on the stack, and load it again for each line. So it
    /// is not told how the bases are related.
    #[inline(always)]
    pub fn from_two_bases(start: *mut f64, stride: usize, len: usize) -> Self {
        let first = opaque(start.expose_provenance());
        let second = if len > PLACES_FROM_A_BASE { opaque(first + PLACES_FROM_A_BASE * stride) } else { first };
        Self { bases: [with_exposed_provenance_mut(first), with_exposed_provenance_mut(second)], stride }
    }

    #[inline(always)]
    pub fn at(self, n: usize) -> *mut f64 {
        match n < PLACES_FROM_A_BASE {
            true => self.bases[0].wrapping_byte_add(n * self.stride),
            false => self.bases[1].wrapping_byte_add((n - PLACES_FROM_A_BASE) * self.stride),
        }
    }
}
