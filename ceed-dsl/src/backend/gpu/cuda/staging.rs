//! Large copies between the host and the card.
//!
//! The driver takes ordinary memory through a pinned buffer on one thread, at a fraction of the bus's speed. Here
//! several threads each do that with a buffer of their own, and so also share the faults of new pages.

use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use super::Cuda;
use crate::backend::cpu::Cpu;
use crate::backend::gpu::driver::{Driver, Handle, Transfer};
use crate::backend::gpu::lock;
use crate::backend::gpu::resource::with_current;
use crate::error::Result;
use crate::memory::HUGE_PAGE;

/// Smaller copies would not make up for the time that pinning takes.
const LEAST_BYTES: usize = 16 * STAGE_BYTES;
const STAGE_BYTES: usize = HUGE_PAGE;
/// These fill any bus.
const MOST_THREADS: usize = 16;

/// Pinned buffers that no copy is using.
#[derive(Default)]
pub(super) struct Stages(Mutex<Vec<Handle>>);

impl Cuda {
    /// # Safety
    /// As for [`Driver::copy`].
    pub(super) unsafe fn copy_in_stages(&self, transfer: Transfer<'_>) -> Result<()> {
        let bytes = match &transfer {
            Transfer::Upload { from, .. } => from.len(),
            Transfer::Download { to, .. } => to.len(),
            Transfer::Within { .. } => 0,
        };
        let Some(cpu) = (bytes >= LEAST_BYTES).then(Cpu::shared).filter(|cpu| cpu.threads() > 1) else {
            // SAFETY: the caller's promise.
            return unsafe { self.copy_directly(transfer) };
        };
        // An application's stream may be its thread's own, which other threads would not wait for.
        // SAFETY: the caller's promise.
        unsafe { self.synchronize()? };
        let (rest, failure) = (Mutex::new(transfer), OnceLock::new());
        cpu.for_each(0..cpu.threads().min(MOST_THREADS), &|_| {
            // SAFETY: the caller's promise, and the GPU is current.
            if let Err(error) = with_current(self, || unsafe { self.copy_pieces(&rest) }) {
                _ = failure.set(error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Copies one piece after another, until none is left.
    ///
    /// # Safety
    /// As for [`Driver::copy`].
    unsafe fn copy_pieces(&self, rest: &Mutex<Transfer<'_>>) -> Result<()> {
        let known = lock(&self.stages.0).pop();
        let mut stage = known.unwrap_or(Handle(null_mut()));
        // SAFETY: the driver writes one value. What it allocates is made plain bytes before anything reads it.
        let mut bytes = unsafe {
            if known.is_none() && (self.api.cuMemAllocHost_v2)(&mut stage.0, STAGE_BYTES) == 0 {
                stage.0.cast::<u8>().write_bytes(0, STAGE_BYTES);
            } else if known.is_none() {
                stage.0 = null_mut();
            }
            std::ptr::slice_from_raw_parts_mut(stage.0.cast::<u8>(), STAGE_BYTES).as_mut()
        };
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some(piece) = next_piece(rest)
        {
            // SAFETY: the caller's promise, for a part of the copy.
            outcome = unsafe {
                match (piece, &mut bytes) {
                    (Transfer::Upload { to, from }, Some(bytes)) => {
                        bytes[..from.len()].copy_from_slice(from);
                        self.copy_directly(Transfer::Upload { to, from: &bytes[..from.len()] })
                    }
                    (Transfer::Download { to, from }, Some(bytes)) => self
                        .copy_directly(Transfer::Download { to: &mut bytes[..to.len()], from })
                        .map(|()| to.copy_from_slice(&bytes[..to.len()])),
                    // The system may refuse to pin memory.
                    (piece, _) => self.copy_directly(piece),
                }
            };
        }
        lock(&self.stages.0).extend(bytes.map(|_| stage));
        outcome
    }

    pub(super) fn free_stages(&self) {
        for stage in lock(&self.stages.0).drain(..) {
            // SAFETY: the GPU is current, and no copy has the buffer.
            let _ = with_current(self, || Ok(unsafe { (self.api.cuMemFreeHost)(stage.0) }));
        }
    }
}

fn next_piece<'a>(rest: &Mutex<Transfer<'a>>) -> Option<Transfer<'a>> {
    let advance = |address: &mut u64| std::mem::replace(address, *address + STAGE_BYTES as u64);
    match &mut *lock(rest) {
        Transfer::Upload { to, from } if !from.is_empty() => {
            Some(Transfer::Upload { to: advance(to), from: from.split_off(..from.len().min(STAGE_BYTES))? })
        }
        Transfer::Download { to, from } if !to.is_empty() => {
            Some(Transfer::Download { from: advance(from), to: to.split_off_mut(..to.len().min(STAGE_BYTES))? })
        }
        _ => None,
    }
}
