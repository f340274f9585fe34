//! What `#[operator]` says about an operator, beside its function.

use ceed_dsl_codegen::signature::Signature;

use super::Store;
use crate::qfunction::QFunction;
use crate::{Basis, Restriction, Vector};

/// The struct that `#[operator]` generates. A `field` is a place in [`Signature::fields`].
pub trait Definition: QFunction + Clone + 'static {
    /// The fused kernel, less the prelude that fixes its shapes.
    const KERNEL: &'static str;

    /// The header and the parameters.
    fn signature() -> Signature;
    /// The restriction that a field names.
    fn restriction(&self, field: usize) -> Option<&Restriction>;
    /// The basis that a field names.
    fn basis(&self, field: usize) -> Option<&Basis>;
    /// The vector of a `data` or `geometry` field.
    fn vector(&self, field: usize) -> Option<&Vector>;
    /// The vector of a `data` or `geometry` field.
    fn vector_mut(&mut self, field: usize) -> Option<&mut Vector>;
    /// The vector of a `store` field.
    fn store(&self, field: usize) -> Option<&Store>;
}
