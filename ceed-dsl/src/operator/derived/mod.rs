//! Operators that follow from a user's: Jacobians, transposes, diagonals, matrices and coarse levels.
//!
//! Each is another form, with another pointwise map around the user's function. The engines run it like any
//! other. Each file adds its methods to both `Operator` and `Composite`.

mod blocks;
mod child;
mod coarsen;
mod diagonal;
mod injection;
mod jacobian;
mod matrix;
mod qmatrix;
mod sparse;
mod transfer;
mod transpose;

pub use blocks::ElementBlockDiagonal;
pub use matrix::MatrixPattern;
pub use sparse::SparseMatrix;
pub use transfer::Transfer;
