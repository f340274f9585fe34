//! Iterative solvers, whose vectors stay on the device.
//!
//! Every solver holds the same `options`, and `convergence` alone decides that it has succeeded. A Krylov
//! method supplies only its recurrence to `krylov`. A preconditioner is any `LinearOperator`.
//! `free_dofs` keeps their steps and residuals to the fixed values, to the constraints of `ties`, and off a `null_space`.

mod amg;
mod auxiliary;
mod blocks;
mod cg;
mod chebyshev;
mod checks;
#[cfg(feature = "faer")]
mod cholesky;
mod complex;
mod convergence;
mod dirichlet;
mod free_dofs;
mod gmres;
#[cfg(feature = "hypre")]
mod hypre;
mod ilu;
mod inner;
mod jacobi;
mod krylov;
mod lobpcg;
#[cfg(feature = "faer")]
mod lu;
mod minres;
mod multigrid;
mod newton;
mod null_space;
mod options;
mod preconditioner;
mod report;
mod rounding;
mod smoother;
mod spectrum;
mod subdomain;
mod ties;
mod zero_diagonal;

pub use amg::Amg;
pub use auxiliary::{AuxiliarySpace, Potentials};
pub(crate) use auxiliary::{DeRhamSpace, SpaceMatrix};
pub use blocks::{BlockBuilder, BlockPreconditioner};
pub use cg::Cg;
pub use chebyshev::Chebyshev;
pub(crate) use checks::check_part;
pub use complex::Complexified;
pub use dirichlet::{Constrained, Dirichlet};
pub use gmres::Gmres;
pub use ilu::Ilu;
pub use inner::InnerSolver;
pub use jacobi::Jacobi;
pub use krylov::{Convergence, Krylov};
pub use lobpcg::{Eigenpairs, Lobpcg};
#[cfg(feature = "faer")]
pub use lu::Lu;
pub use minres::Minres;
pub use multigrid::Multigrid;
pub(crate) use newton::{AmongStages, Stage};
pub use newton::{Newton, NewtonProgress, NewtonStep};
pub use null_space::NullSpace;
pub use preconditioner::Preconditioner;
pub use report::Report;
pub use ties::Tie;
pub(crate) use ties::{Constraints, Equation, Kind, LeakyNode};
