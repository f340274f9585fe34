//! Operators that follow from a user's: Jacobians, transposes, diagonals, matrices and coarse levels.
//!
//! Each is another form, with another pointwise map around the user's function. The engines run it like any
//! other. Each file adds its methods to both `Operator` and `Composite`.

mod algebraic;
mod blocks;
mod child;
mod coarse_space;
mod coarsen;
mod collapsed_cells;
mod continuous;
mod cost;
mod de_rham;
mod diagonal;
mod fewer_points;
mod follow;
mod injection;
mod jacobian;
mod kept_entries;
mod matrix;
mod nodes;
mod point_matrices;
mod qmatrix;
mod refined;
mod scaled;
mod sparse;
mod stretch;
mod sub_block;
mod transfer;
mod transfer_matrix;
mod transpose;

pub use blocks::ElementBlockDiagonal;
pub(crate) use coarsen::{Coarsening, Rules};
pub(crate) use de_rham::CellUnknowns;
pub use matrix::MatrixPattern;
pub(crate) use nodes::{NodalField, NodeLayout};
pub use sparse::SparseMatrix;
pub(crate) use sub_block::check_range;
pub use transfer::Transfer;
