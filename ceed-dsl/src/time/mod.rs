//! Time steppers for `M u' + F(t, u) = 0`.
//!
//! `step` tries steps until one succeeds, with the sizes that `control` chooses. `explicit` and `implicit` make one
//! attempt each, with the coefficients of `scheme`, and change nothing that a failure would have to undo.
//!
//! Every scheme advances `M u` on the free rows, and takes for `u` the vector that has that product and meets the
//! conditions at the stage's time. That is the scheme itself on an ordinary differential equation, so its order holds with
//! moving boundary values, whose derivatives are never needed.

mod control;
mod explicit;
mod implicit;
mod mass;
mod problem;
#[cfg(feature = "checkpoint")]
mod restart;
mod scheme;
mod step;
mod stepper;

pub use mass::MassMatrix;
pub use scheme::Scheme;
pub use stepper::{TimeStep, TimeStepper};
