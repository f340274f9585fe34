//! The meeting point of generated code and the backends.

mod contract;
mod lanes;

pub use contract::{Dependence, FieldValue, HipQFunction, Linearity, QFunction, Shape, Use};
pub use lanes::{LaneCount, Point};

pub use crate::error::fault;
