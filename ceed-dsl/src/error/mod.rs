//! Everything that can go wrong, one enum for each layer.

mod assertion;
mod basis;
#[cfg(feature = "checkpoint")]
mod checkpoint;
mod conditions;
mod device;
mod mesh;
mod operator;
mod points;
mod ranks;
mod restriction;
mod solver;
mod time;

pub use assertion::{Assertion, FailedAssertion};
pub use basis::BasisError;
#[cfg(feature = "checkpoint")]
pub use checkpoint::CheckpointError;
pub use conditions::ConditionsError;
pub use device::{DeviceError, Fault, fault};
pub use mesh::{FilePlace, MeshError};
pub use operator::OperatorError;
pub use points::PointsError;
pub use ranks::RanksError;
pub use restriction::RestrictionError;
pub use solver::{NewtonHistory, SolverError};
pub use time::TimeError;

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rule or a basis was refused.
    #[error(transparent)]
    Basis(#[from] BasisError),
    /// A checkpoint or a Matrix Market file could not be written or read.
    #[cfg(feature = "checkpoint")]
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// A device, or an operation on its vectors, failed.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// A mesh, a space or a mesh file was refused.
    #[error(transparent)]
    Mesh(#[from] MeshError),
    /// An operator could not be built, applied or assembled.
    #[error(transparent)]
    Operator(#[from] OperatorError),
    /// A set of points was refused.
    #[error(transparent)]
    Points(#[from] PointsError),
    /// The ranks of a parallel job could not work together.
    #[error(transparent)]
    Ranks(#[from] RanksError),
    /// A restriction was refused.
    #[error(transparent)]
    Restriction(#[from] RestrictionError),
    /// A solve was refused or did not succeed.
    #[error(transparent)]
    Solver(#[from] SolverError),
    /// The application's own, as from its [`LinearOperator`](crate::LinearOperator).
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
    /// Conditions on the unknowns were refused.
    #[error(transparent)]
    Conditions(#[from] ConditionsError),
    /// A time step was refused or did not succeed.
    #[error(transparent)]
    Time(#[from] TimeError),
}
