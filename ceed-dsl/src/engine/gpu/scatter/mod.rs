//! The ways of summing the elements' results into an L-vector.
//!
//! [`Scatter`] says which way an operator takes, and so what its kernel looks like. [`Sums`] holds the memory
//! of that way, and does what comes before and after the launch.

mod e_vector;
mod exclusive;
mod pair_numbering;
mod pairs;
mod second_launch;
mod sums;
mod way;
mod zeroing;
mod zeroing_order;

pub(super) use e_vector::EVectorLayout;
pub(super) use pairs::Pairs;
pub(super) use sums::Sums;
pub(super) use way::Scatter;
pub(super) use zeroing::Blocks;
