//! The two ways in which a deterministic operator's results are summed.

use super::kept::Kept;
use super::pairs::Pairs;
use crate::Result;
use crate::backend::gpu::{Gpu, Launch};

pub(super) const SOURCE: &str = include_str!("ordered.hip");
/// As in the source.
pub(super) const THREADS: usize = 256;

pub(super) enum Ordered {
    Pairs(Pairs),
    Kept(Kept),
}

/// What the second launch does with pairs.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    /// Whether it adds to the output, or overwrites it.
    pub adds: bool,
    /// Whether it leaves them at zero.
    pub clears: bool,
}

impl Ordered {
    /// What the first launch adds to, given the output if it is to be overwritten.
    pub fn written(&self, gpu: &Gpu, overwritten: Option<u64>) -> u64 {
        match self {
            Self::Pairs(pairs) => pairs.firsts(gpu, overwritten),
            Self::Kept(kept) => kept.results.address(),
        }
    }

    pub fn can_overwrite(&self) -> bool {
        matches!(self, Self::Pairs(pairs) if pairs.fit_output)
    }

    /// Zeroes all that the first launch adds to.
    ///
    /// # Safety
    /// `written` must be as for [`Self::finish`].
    pub unsafe fn zero(&self, gpu: &Gpu, written: u64) -> Result<()> {
        match self {
            // SAFETY: the caller's promise.
            Self::Pairs(pairs) => unsafe { pairs.zero(gpu, written) },
            Self::Kept(kept) => gpu.zero(&kept.results),
        }
    }

    /// # Safety
    /// `output` must have room for the form's result. `written` must come from [`Self::written`],
    /// which may be given `output` if that [can](Self::can_overwrite) be overwritten.
    pub unsafe fn finish(&self, gpu: &Gpu, written: u64, output: u64, how: Finish) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Pairs(pairs) => pairs.finish(gpu, written, output, how),
                Self::Kept(kept) => kept.finish(gpu, output),
            }
        }
    }
}

pub(super) fn launch(blocks: usize) -> Launch {
    Launch { blocks, threads: THREADS, shared_bytes: 0 }
}
