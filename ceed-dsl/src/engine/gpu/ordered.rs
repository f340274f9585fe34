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
    /// What the first launch adds to, unless it overwrites the output.
    pub fn partial_sums(&self) -> &Buffer {
        match self {
            Self::Pairs(pairs) => &pairs.firsts,
            Self::Kept(kept) => &kept.results,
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
        if let Self::Pairs(pairs) = self {
            gpu.zero(&pairs.extras)?;
        }
        // SAFETY: an output that is overwritten is as long as the partial sums.
        gpu.zero(&unsafe { gpu.borrow(written, self.partial_sums().bytes()) })
    }

    /// # Safety
    /// `output` must have room for the form's result. `written` must be the address of the partial
    /// sums, or be `output` if that [can](Self::can_overwrite) be overwritten.
    pub unsafe fn finish(&self, gpu: &Gpu, written: u64, output: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Pairs(pairs) => pairs.finish(gpu, written, output),
                Self::Kept(kept) => kept.finish(gpu, output),
            }
        }
    }
}

pub(super) fn launch(blocks: usize) -> Launch {
    Launch { blocks, threads: THREADS, shared_bytes: 0 }
}
