//! The kernels that sum in a fixed order what a deterministic operator's launch has left.

use crate::backend::gpu::Launch;

pub(super) const SOURCE: &str = include_str!("second_launch.hip");
/// As in the source.
pub(super) const THREADS: usize = 256;

pub(super) fn launch(blocks: usize) -> Launch {
    Launch { blocks, threads: THREADS, shared_bytes: 0 }
}
