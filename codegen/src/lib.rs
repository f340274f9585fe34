//! The compiler behind `ceed-dsl`'s macros: it parses and checks a function, and emits HIP and Rust.
//!
//! It is internal to `ceed-dsl`, which depends on one exact version. Any release may change all of it.

#![doc(hidden)]

pub mod flow;
pub mod kernel;
pub mod namespaces;
pub mod signature;
pub mod tangent;
pub mod template;

#[cfg(feature = "expand")]
mod builtins;
#[cfg(feature = "expand")]
mod check;
#[cfg(feature = "expand")]
mod emit;
#[cfg(feature = "expand")]
mod errors;
#[cfg(feature = "expand")]
pub mod expand;
#[cfg(feature = "expand")]
mod ir;
#[cfg(feature = "expand")]
mod lower;
