//! Memory that an inner loop asks for ahead of time, a little in each of its turns.

use std::marker::PhantomData;

use crate::simd::{opaque, prefetch};

/// Memory is asked for in blocks of two cache lines, as the processor tends to fetch it.
pub(in crate::engine::cpu) const BLOCK_REALS: usize = 16;

/// The addresses of some blocks.
#[derive(Clone, Copy)]
pub(in crate::engine::cpu) struct Share<'a> {
    next: *const usize,
    /// The addresses before this are due. It may point into the middle of one.
    due: *const usize,
    pace: usize,
    addresses: PhantomData<&'a [usize]>,
}

impl<'a> Share<'a> {
    /// The pace of one block in each turn.
    pub const UNIT: usize = size_of::<usize>();
    pub const NONE: Self = Self { next: std::ptr::null(), due: std::ptr::null(), pace: 0, addresses: PhantomData };

    #[inline(always)]
    pub fn blocks(pace: usize, turns: usize) -> usize {
        (pace * turns).div_ceil(Self::UNIT)
    }

    #[inline(always)]
    pub fn new(addresses: &'a [usize], pace: usize, turns: usize) -> Self {
        let next = addresses[..Self::blocks(pace, turns)].as_ptr();
        Self { next, due: next, pace, addresses: PhantomData }
    }

    /// # Safety
    /// It must not be called more often than the share has turns.
    #[inline(always)]
    pub unsafe fn turn(&mut self) {
        self.due = self.due.wrapping_byte_add(self.pace);
        while self.next < self.due {
            // SAFETY: the caller's promise.
            let block: *const f64 = std::ptr::without_provenance(unsafe { *self.next });
            prefetch(block);
            prefetch(block.wrapping_add(BLOCK_REALS / 2));
            self.next = self.next.wrapping_add(1);
            opaque(0);
        }
    }
}
