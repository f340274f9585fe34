//! Failures of time steppers.

/// Why a time step was refused or did not succeed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// A time, a step size or a tolerance is out of range, or does not go with the scheme.
    #[error("the time stepper cannot step: {cause}")]
    #[non_exhaustive]
    Setting {
        /// What is wrong.
        cause: String,
    },
    /// The mass matrix does not go with the scheme, the conditions or the equations.
    #[error("the time stepper cannot use this mass matrix: {cause}")]
    #[non_exhaustive]
    Mass {
        /// What is wrong.
        cause: &'static str,
    },
    /// Even the shortest step has failed. The solution and the states are still those of `time`.
    #[error("the step from time {time} failed even at a size of {size:.3e}, and none may be shorter: {cause}")]
    #[non_exhaustive]
    StepTooShort {
        /// Where the step started.
        time: f64,
        /// The last size that was tried.
        size: f64,
        /// Why that failed.
        cause: String,
    },
}
