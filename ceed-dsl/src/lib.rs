//! Matrix-free finite element operators, written in Rust and run as one fused kernel.
//!
//! An operator is `A = Rᵀ Bᵀ D B R`. A [`Restriction`] `R` gathers each element's unknowns, a
//! [`Basis`] `B` evaluates them at points, and `D` is a function that you write with
//! [`#[operator]`](macro@operator). It runs on any [`Device`].
//!
//! ```
//! use ceed_dsl::prelude::*;
//!
//! #[operator(
//!     input(u, restriction = dofs, basis = shape),
//!     output(v, restriction = dofs, basis = shape),
//!     geometry(x, restriction = nodes, basis = map),
//! )]
//! fn mass(#[interp(u)] u: f64, #[param] density: f64, #[interp(v)] v: &mut f64) {
//!     *v = density * u;
//! }
//!
//! # fn main() -> ceed_dsl::Result<()> {
//! let device = Device::cpu();
//! let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?;
//! let space = Space::new(&mesh, 2, 1)?;
//! let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
//! let x = Vector::from_slice(&device, mesh.coordinates())?;
//! let mass = Mass { dofs, shape, nodes, map, x, density: 3.0 }.build(&device)?;
//!
//! let ones = Vector::from_slice(&device, &vec![1.0; space.num_dofs()])?;
//! assert!((mass.applied_to(&ones)?.sum()? - 3.0).abs() < 1e-13);
//! # Ok(())
//! # }
//! ```
//!
//! | to | see |
//! |---|---|
//! | apply, assemble or differentiate | [`Operator`], and [`Composite`] for sums |
//! | get restrictions and bases from a mesh | [`Mesh`], [`Space`] |
//! | solve | [`Cg`], [`Gmres`], [`Multigrid`], [`Newton`] |
//! | run on many processes | [`Ranks`], [`Halo`] |
//!
//! | feature | adds |
//! |---|---|
//! | `vtu` | `Mesh::write_vtu` |
//! | `mpi` | `Ranks::from_mpi` and `Mesh::partition`; needs an MPI and libclang |
//! | `faer` | `MatrixPattern::to_faer` and `Multigrid::cholesky` |
//! | `hip-link` | takes ROCm from the linker, for applications that link it themselves |

mod backend;
mod basis;
mod engine;
mod error;
mod form;
mod language;
mod mesh;
mod operator;
#[cfg(feature = "mpi")]
mod over_mpi;
mod parallel;
mod points;
pub mod prelude;
mod qfunction;
mod restriction;
mod simd;
mod solver;
mod tensor;

pub use backend::{Device, DeviceKind, Indices, Vector};
pub use basis::{Basis, Rule, Topology};
pub use ceed_dsl_macros::{QValue, operator, qfunction};
pub use engine::KernelDescription;
pub use error::*;
pub use language::{QValue, detach};
pub use mesh::{Elements, Group, Mesh, Quadrature, Region, Space};
/// The version of the `mpi` crate that [`Ranks::from_mpi`] takes communicators of.
#[cfg(feature = "mpi")]
pub use mpi;
pub use operator::{
    Batch, Composite, Definition, Description, Distributed, FieldDescription, LinearOperator,
    MatrixPattern, Operator, SparseMatrix, Store, Transfer,
};
pub use parallel::{Halo, Ranks};
pub use points::Points;
pub use restriction::{Components, Restriction, Strides};
pub use solver::{
    Cg, Chebyshev, Constrained, Convergence, Dirichlet, Gmres, Jacobi, Multigrid, Newton,
};
pub use tensor::{SMatrix, SVector, SymMatrix};

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ceed_dsl_codegen::signature::{Argument, Evaluation, Field, Role, Signature};

    pub use crate::language::*;
    pub use crate::operator::Definition;
    pub use crate::parallel::{Message, Transport};
    pub use crate::qfunction::*;
}
