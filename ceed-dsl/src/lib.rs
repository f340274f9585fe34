//! Matrix-free finite element operators, written in Rust and run as one fused kernel.

mod error;
mod qfunction;

pub use error::*;

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ceed_dsl_codegen::signature::{Argument, Evaluation, Field, Role, Signature};

    pub use crate::qfunction::*;
}
