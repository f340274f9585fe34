//! Algebraic multigrid.

mod interface;
mod problems;
mod scalar;
mod systems;
