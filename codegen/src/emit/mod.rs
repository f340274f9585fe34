//! The two back ends of the checked form.

pub mod hip;
pub mod names;
pub mod rust;
