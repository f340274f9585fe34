//! The names that most programs need: `use ceed_dsl::prelude::*;`.

// Without their names, which a program may have a use of its own for.
pub use crate::{Basis, Components, Device, Restriction, Rule, Topology, Vector};
pub use crate::{Cg, Dirichlet, Gmres, Jacobi, Multigrid, Newton};
pub use crate::{Composite, LinearOperator, Operator, Points, Ranks, Store};
pub use crate::{Elements, Mesh, Quadrature, Space};
pub use crate::{OnFacets as _, OnSpaces as _};
pub use crate::{QValue, SMatrix, SVector, SymMatrix, detach, operator, qfunction};
