//! Finite elements as data.
//!
//! A [family](families) says what its shape functions are, and an [evaluation](evaluations) which of
//! their derivatives it sums. On a rule the two give a [`Tabulation`]: a sum of terms, each a product
//! of small tables. That is all that the engines know of an element.

mod basis;
mod collapsed;
mod combination;
mod dense;
mod dofs;
mod dual;
mod evaluations;
mod factor;
mod families;
mod monomials;
mod polynomials;
mod shape_functions;
mod subcells;
mod symmetry;
mod tabulation;
mod tensor_product;
mod trace;

pub use basis::Basis;
pub(crate) use collapsed::Collapse;
pub(crate) use dense::inverse;
pub(crate) use dofs::Dof;
pub(crate) use evaluations::{Map, Sobolev};
pub(crate) use factor::Factor;
pub(crate) use families::PyramidLagrange;
pub use families::{Family, Nodes};
pub(crate) use monomials::{AT_APEX, Derivative, MAX_VARIABLES, Monomials, variables};
pub(crate) use polynomials::{MAX_LINE_NODES, Polynomials};
pub(crate) use subcells::num_subdivisions;
pub(crate) use symmetry::Turn;
pub(crate) use tabulation::{Tabulation, Term};
