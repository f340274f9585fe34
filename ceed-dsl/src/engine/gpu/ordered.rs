//! The two ways in which a deterministic operator's results are summed.

use super::kept::Kept;
use super::pairs::Pairs;
use crate::Result;
use crate::backend::gpu::{Buffer, Gpu, Launch};

pub(super) const SOURCE: &str = include_str!("ordered.hip");
/// As in the source.
pub(super) const THREADS: usize = 256;

pub(super) enum Ordered {
    Pairs(Pairs),
    Kept(Kept),
}

impl Ordered {
    /// What the first launch adds to, in place of the output.
    pub fn partial_sums(&self) -> &Buffer {
        match self {
            Self::Pairs(pairs) => &pairs.sums,
            Self::Kept(kept) => &kept.results,
        }
    }

    pub fn can_overwrite(&self) -> bool {
        matches!(self, Self::Pairs(pairs) if pairs.fill_output)
    }

    /// # Safety
    /// `output` must have room for the form's result.
    pub unsafe fn finish(&self, gpu: &Gpu, output: u64, overwrites: bool) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Pairs(pairs) => pairs.finish(gpu, output, overwrites),
                Self::Kept(kept) => kept.finish(gpu, output),
            }
        }
    }
}

pub(super) fn launch(blocks: usize) -> Launch {
    Launch {
        blocks,
        threads: THREADS,
        shared_bytes: 0,
    }
}
