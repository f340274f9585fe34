//! What an operator declares, and the checks that need no types.

pub mod assigned;
pub mod header;
pub mod parameters;
