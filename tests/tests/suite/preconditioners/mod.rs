//! The preconditioners, each by the iterations that it takes and the true residual that it leaves.

mod levels;
mod sparse;
