//! The meeting point of generated code and the backends.

mod contract;
mod failure;
mod field_value;
mod lanes;
mod param_bytes;

pub use contract::{Dependence, HipQFunction, Linearity, QFunction, Use};
pub use failure::LaneFaults;
pub(crate) use failure::{locate_failure, take_failure};
pub use field_value::{Extents, FieldValue, Members};
pub use lanes::{LaneCount, Point};

pub use crate::error::fault;
pub use param_bytes::ParamBytes;
