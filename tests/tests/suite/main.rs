//! The test suite. It runs on the CPU and the HIP stand-in, or on the device that `CEED_DSL_DEVICE`
//! names.

mod bases;
mod device;
mod discovery;
mod meshes;
mod newton;
mod operators;
mod particles;
mod programs;
mod regions;
mod restrictions;
mod solver;
mod stand_in;
mod vector;
