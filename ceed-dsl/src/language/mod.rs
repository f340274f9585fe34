//! What translated bodies call at run time.
//!
//! The macros rewrite a function into one that is generic over its scalar and reaches operators,
//! methods and indexing only through the traits here, so rustc refuses whatever HIP lacks. That
//! same function can be asked to describe itself instead of running. It then hands over its HIP
//! text with the types that rustc inferred for it, so both languages type every value alike.

mod assertion;
pub mod builtin;
mod by_name;
mod calculus;
mod choice;
mod closure;
mod complex;
mod context;
mod dependence;
mod describe;
mod edit;
mod eigen;
mod linearity;
pub mod methods;
mod number;
mod overload;
mod shadowed;
mod tangent;
mod unrolled;
mod value;

pub use assertion::{Assertion, Build};
pub use by_name::{FromMembers, ParamSource, ParamValue};
pub use calculus::{gradient, implicit_root, local_solve, lowered, run_plainly, try_local_solve};
pub use ceed_dsl_codegen::flow::{Algebra, Step, Term};
pub use choice::{BareVariants, Matched, Optional};
pub use closure::{Callable, Closure, Over};
pub use context::*;
pub use describe::{Description, NO_TYPE, Program, Type};
pub use edit::Edit;
pub use overload::{Assigning, HasMarkedMethod, Making, Native, Overload, operate, operator_describer};
pub use shadowed::{LastResort, Unshadowed, is_last_resort, is_unhidden};
pub use tangent::{__before, __has_tangent, __num_slots, __tangent_of, __with_tangent, detach, seeded, tangents};
pub use value::{Layout, Lifted, Local, QValue};

pub use crate::tensor::{Dual, Flat, Real};
