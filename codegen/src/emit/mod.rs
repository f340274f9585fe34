//! What is written from the checked form.

pub mod flow;
pub mod hip;
pub mod names;
pub mod rust;
