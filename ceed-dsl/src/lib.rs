//! Matrix-free finite element operators, written in Rust and run as one fused kernel.

mod backend;
mod basis;
mod engine;
mod error;
mod form;
mod language;
mod mesh;
mod operator;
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
pub use error::*;
pub use language::{QValue, detach};
pub use mesh::{Elements, Group, Mesh, Quadrature, Region, Space};
pub use operator::{Batch, Composite, LinearOperator, MatrixPattern, Operator, Store};
pub use points::Points;
pub use restriction::{Components, Restriction, Strides};
pub use solver::{Cg, Constrained, Convergence, Dirichlet, Gmres, Jacobi, Newton};
pub use tensor::{SMatrix, SVector, SymMatrix};

/// What the macros' output refers to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use ceed_dsl_codegen::signature::{Argument, Evaluation, Field, Role, Signature};

    pub use crate::language::*;
    pub use crate::operator::Definition;
    pub use crate::qfunction::*;
}
