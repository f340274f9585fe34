//! The families of elements. Each file gives its shape functions, and the constructor of [`Basis`](super::Basis)
//! that makes them.

mod lagrange;
mod nedelec;
mod prism;
mod pyramid;
mod raviart_thomas;
mod simplex;
mod tables;

pub use lagrange::Nodes;
pub(crate) use pyramid::PyramidLagrange;
