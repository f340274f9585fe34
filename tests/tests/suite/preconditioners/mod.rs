//! The preconditioners, each by the iterations that it takes and the true residual that it leaves.

mod amg;
mod assembly;
mod blocks;
mod cylinder;
mod flows;
mod ilu;
mod inner_solvers;
mod levels;
mod newton;
mod null_spaces;
mod saddle_points;
mod sparse;
mod sub_blocks;

mod auxiliary;
mod eigenvalues;
mod stretched_cells;
