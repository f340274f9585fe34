//! What is written from the checked form.

mod call;
pub mod enter;
pub mod flow;
pub mod generics;
pub mod hip;
pub mod names;
pub mod rust;
mod unrolling;
