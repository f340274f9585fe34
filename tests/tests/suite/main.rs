//! The test suite. It runs on the CPU and the HIP stand-in, or on the device that `CEED_DSL_DEVICE`
//! names.

mod bakeoff;
mod bases;
mod compilers;
mod deterministic;
mod device;
mod discovery;
mod disk_cache;
mod embedding;
mod endless_loops;
mod hard_solves;
mod meshes;
mod multigrid;
mod newton;
mod on_spaces;
mod operators;
mod particles;
mod periodic;
mod programs;
mod ranks;
mod regions;
mod restrictions;
mod safety;
mod solver;
mod stand_in;
mod vector;
