//! The compiler behind `ceed-dsl`'s macros: it parses and checks a function, and emits HIP and Rust.

pub mod kernel;
pub mod signature;
