//! The families of elements. Each file gives its shape functions, and the constructor of [`Basis`](super::Basis)
//! that makes them.

mod lagrange;
mod nedelec;
mod raviart_thomas;
mod simplex;
mod tables;

pub use lagrange::Nodes;
