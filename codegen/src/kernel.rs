//! Emits the fused kernel: the sequence of stages around the qfunction.

use crate::signature::Signature;

/// The kernel's HIP text.
pub fn emit(signature: &Signature) -> String {
    format!("// The operator `{}`.\n", signature.name)
}
