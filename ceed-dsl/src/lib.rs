//! Matrix-free finite element operators, written in Rust and run as one fused kernel.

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
    Batch, Composite, Description, Distributed, FieldDescription, LinearOperator, MatrixPattern,
    Operator, SparseMatrix, Store, Transfer,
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
