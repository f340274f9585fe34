//! The meeting point of generated code and the backends.

mod contract;
mod lanes;

pub use contract::{FieldValue, HipQFunction, QFunction, Shape, fault};
pub use lanes::{LaneCount, Point};
