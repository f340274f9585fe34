//! Emits the fused kernel: the qfunction's surroundings at one point, and the sequence of stages.
//!
//! The text depends on the signature alone. At run time it follows a prelude that describes the fields.

mod names;
mod pointwise;
mod stages;
pub mod templates;

pub use names::Names;
pub use pointwise::emit_pointwise;
pub use stages::{emit_stages, emit_stages_in_tiles, stage_name};

use crate::signature::Signature;

/// The HIP text of `Pointwise` and of the kernel that calls it.
pub fn emit(signature: &Signature) -> String {
    format!("{}\n{}", emit_pointwise(signature, &[]), emit_stages(signature))
}
