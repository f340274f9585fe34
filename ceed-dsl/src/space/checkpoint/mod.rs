//! Files whose order is that of the mesh as the user gave it: checkpoints, and matrices in Matrix Market's format.

mod archive;
mod cells;
mod fault;
mod fingerprint;
mod format;
mod matrix_market;
mod npy;
mod points;
mod restart;
mod runs;
mod unknowns;
mod write;

pub use matrix_market::MatrixMarket;
pub use restart::Restart;
pub use write::Checkpoint;
