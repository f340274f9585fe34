//! Matrix-free finite element operators, written in Rust and run as one fused kernel.
//!
//! You write the physics at one point with [`#[operator]`](macro@operator), and put its fields on
//! [`Space`]s. [`on`](OnSpaces::on) compiles it for a region of a [`Mesh`], on any [`Device`].
//!
//! ```
//! use ceed_dsl::prelude::*;
//!
//! #[operator(input(u, space = s), output(v, space = s))]
//! fn mass(#[interp(u)] u: f64, #[param] density: f64, #[interp(v)] v: &mut f64) {
//!     *v = density * u;
//! }
//!
//! # fn main() -> ceed_dsl::Result<()> {
//! let device = Device::cpu();
//! let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?;
//! let space = Space::new(&mesh, 2, 1)?;
//! let mass = Mass { s: space.clone(), density: 3.0 }.on(&mesh.cells(), &device)?;
//!
//! let ones = Vector::from_slice(&device, &vec![1.0; space.num_dofs()])?;
//! assert!((mass.applied_to(&ones)?.sum()? - 3.0).abs() < 1e-13);
//! # Ok(())
//! # }
//! ```
//!
//! | to | see |
//! |---|---|
//! | apply, assemble or differentiate | [`SpaceOperator`], which is a [`Composite`] of [`Operator`]s |
//! | use your own mesh code or elements | [`Restriction`], [`Basis`], [`Operator`] |
//! | solve | [`Cg`], [`Minres`], [`Gmres`], [`Multigrid`], [`AuxiliarySpace`], [`Newton`], [`Lobpcg`] |
//! | step in time | [`TimeStepper`] |
//! | run on many processes | [`Ranks`], [`Halo`] |
//!
//! | feature | adds |
//! |---|---|
//! | `vtu` | `Mesh::write_vtu`, `Picture` and `TimeSeries` |
//! | `checkpoint` | `Checkpoint` and `Restart`, and `MatrixMarket` |
//! | `mpi` | several ranks in [`Ranks::run`], and `Ranks::from_mpi`; needs an MPI and libclang |
//! | `hypre` | `mpi`, and hypre's multigrid on several ranks, in [`Amg`] and what is built on it |
//! | `faer` | `MatrixPattern::to_faer`, `Multigrid::cholesky`, `Lu` and `Newton::direct` |
//! | `hip-link` | takes ROCm from the linker, for applications that link it themselves |

// The library has operators of its own, and the macros name it.
extern crate self as ceed_dsl;

mod backend;
mod cell;
mod device_kind;
#[cfg(any(feature = "checkpoint", feature = "vtu"))]
mod draft;
mod element;
mod engine;
mod error;
mod facet_rule;
mod form;
mod job;
mod language;
mod memory;
mod mesh;
mod operator;
#[cfg(feature = "mpi")]
mod over_mpi;
mod parallel;
mod points;
mod precision;
pub mod prelude;
mod qfunction;
mod restriction;
mod rule;
mod simd;
mod solver;
mod sort;
mod space;
mod tensor;
mod time;

pub use backend::{Device, Indices, Vector};
/// Turns the physics at one point into a finite element operator that runs as one kernel.
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// /// The weak form of -div(kappa grad u).
/// #[operator(input(u, space = temperature), output(v, space = temperature))]
/// fn diffusion<const D: usize>(#[grad(u)] du: SVector<D>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<D>) {
///     *dv = kappa * du;
/// }
///
/// # let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Hex, &[1, 1, 1])?);
/// let temperature = Space::new(&mesh, 2, 1)?;
/// let stiffness = Diffusion::<3> { temperature, kappa: 1.0 }.on(&mesh.cells(), &device)?;
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
///
/// | the header declares | which is |
/// |---|---|
/// | `input(f, …)`, `output(f, …)` | read from the vector given to `apply`, or summed into its result |
/// | `data(f, …)`, `store(f, …)` | read from a [`Vector`] of its own, or written to a [`Store`] |
/// | `state(f)` | read from a [`State`] and changed in place; [`commit`](Composite::commit) keeps the change |
/// | `space = s` in a field | its [`Space`]; the function then works in physical space, and weights are applied for it |
/// | `restriction = r, basis = b` in a field | a [`Restriction`] and a [`Basis`] of your own; the struct then has `build` in place of [`on`](OnSpaces::on) |
/// | `geometry(f)`, `geometry(f, restriction = r, basis = b)` | coordinates of your own |
///
/// | a parameter has | and is |
/// |---|---|
/// | `#[interp(f)]`, `#[grad(f)]`, `#[div(f)]`, `#[curl(f)]`, `#[hessian(f)]` | a field through its space or basis; `&mut` if it is written |
/// | `#[value(f)]` | a field that has a value at each point |
/// | `#[position]`, `#[jacobian]` | the point `x`, and the Jacobian of the cell's map there |
/// | `#[weight]`, `#[normal]` | the quadrature weight, or a boundary's unit normal |
/// | `#[param]` | a [`QValue`](trait@QValue) that is the same at every point |
///
/// The body is Rust over numbers, tensors, arrays, tuples, structs and enums, and may call
/// [`#[qfunction]`](macro@qfunction) helpers and methods. `docs/language.md` in the repository has all its forms.
///
pub use ceed_dsl_macros::operator;
pub use ceed_dsl_macros::{QValue, qfunction};
pub use cell::Topology;
pub use device_kind::DeviceKind;
pub use element::{Basis, Family, Nodes};
pub use engine::KernelDescription;
#[cfg(feature = "checkpoint")]
pub use error::CheckpointError;
pub use error::{
    BasisError, ConditionsError, DeviceError, Error, FailedAssertion, Fault, FilePlace, MeshError, NewtonHistory,
    OperatorError, PointsError, RanksError, RestrictionError, Result, SolverError, TimeError,
};
pub use language::{QValue, detach, gradient, implicit_root, local_solve, try_local_solve};
pub use mesh::locate::{Location, Locations, PointLocator};
pub use mesh::{ElementBlock, Group, Mesh, Region};
/// The version of the `mpi` crate that [`Ranks::from_mpi`] takes communicators of.
#[cfg(feature = "mpi")]
pub use mpi;
pub use num_complex::{Complex, Complex64};
pub use operator::{
    Batch, Composite, Definition, Description, Distributed, ElementBlockDiagonal, FieldDescription, LinearOperator,
    MatrixPattern, Operator, SparseMatrix, State, Store, Transfer,
};
pub use parallel::{Halo, Ranks};
pub use points::Points;
pub use precision::Precision;
pub use qfunction::FieldValue;
pub use restriction::{Components, Restriction, Strides};
pub use rule::Rule;
#[cfg(feature = "faer")]
pub use solver::Lu;
pub use solver::{
    Amg, Cg, Chebyshev, Constrained, Convergence, Dirichlet, Gmres, Jacobi, Minres, Multigrid, Newton, NewtonStep,
    Preconditioner, Report, Tie,
};
pub use solver::{AuxiliarySpace, Eigenpairs, Lobpcg, Potentials};
pub use solver::{BlockBuilder, BlockPreconditioner, InnerSolver, NullSpace};
pub use solver::{Complexified, Ilu, Krylov, NewtonProgress};
#[cfg(feature = "checkpoint")]
pub use space::checkpoint::{Checkpoint, MatrixMarket, Restart};
pub use space::conditions::{DirichletBuilder, Place};
pub use space::probes::{MeshTransfer, Outside, Probes};
pub use space::{Elements, Facet, InverseMass, OnFacets, OnSpaces, Quadrature, QuadraturePoint, Space, SpaceOperator};
#[cfg(feature = "vtu")]
pub use space::{Picture, TimeSeries};
pub use tensor::{CMatrix, CVector, Methods, SMatrix, SVector, SymMatrix};
pub use time::{MassMatrix, Scheme, TimeStep, TimeStepper};

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ceed_dsl_codegen::signature::{Argument, Evaluation, Field, FieldId, Role, Signature};

    pub use crate::language::*;
    pub use crate::operator::{Definition, StateVectors};
    pub use crate::parallel::{Message, Reduction, Transport};
    pub use crate::qfunction::*;
    pub use crate::space::BuildsWithoutRegion;
}
