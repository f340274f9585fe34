//! What translated bodies call at run time.
//!
//! The macros rewrite a function into one that is generic over its scalar and reaches operators,
//! methods and indexing only through the traits here, so rustc refuses whatever HIP lacks. That
//! same function can be asked to describe itself instead of running. It then hands over its HIP
//! text with the types that rustc inferred for it, so both languages type every value alike.

pub mod builtin;
mod complex;
mod context;
mod dependence;
mod describe;
mod edit;
mod linearity;
mod number;
mod tangent;
mod value;

pub use ceed_dsl_codegen::flow::{Algebra, Step, Term};
pub use context::*;
pub use describe::{Description, Program, Type};
pub use edit::Edit;
pub use tangent::{__before, __has_tangent, __num_slots, __tangent_of, __with_tangent, detach, seeded, tangents};
pub use value::{Layout, Lifted, Local, QValue};

pub use crate::tensor::{Dual, Flat, Real};
