//! hypre's multigrid solvers, for matrices that are spread over the ranks of MPI.
//!
//! `rows` sums the ranks' matrices into the rows that each owns. `objects` hands those to the `library`, where `boomer`
//! or `ams` sets up a solver for them. hypre works on the host, so an apply copies a GPU's vectors there and back.

mod ams;
mod boomer;
mod library;
mod objects;
mod rows;
mod system;

pub(super) use ams::ams;
pub(super) use boomer::{Components, boomer_amg};
pub(super) use system::Hypre;

use crate::Halo;

/// Whether vectors with this halo lie on several ranks of MPI.
pub(super) fn serves(halo: &Halo) -> bool {
    halo.ranks().size() > 1 && halo.ranks().is_mpi()
}
