//! The preconditioners, each by the iterations that it takes and the true residual that it leaves.

mod assembly;
mod blocks;
mod flows;
mod inner_solvers;
mod levels;
mod null_spaces;
mod saddle_points;
mod sparse;
mod sub_blocks;

mod auxiliary;
mod eigenvalues;
mod stretched_cells;
