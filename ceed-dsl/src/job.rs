//! Starts a program on however many processes it was launched with.

use std::fmt;

use crate::{Error, Ranks};

impl Ranks {
    /// Runs `work` on all the processes that `mpirun` started or, without the feature `mpi`, on this one alone.
    ///
    /// Unless the application has started MPI, this starts it and finalizes it afterwards, which a process can do
    /// only once. On several ranks, an error or a panic [ends the whole job](Self::abort_on_failure).
    ///
    /// ```
    /// use ceed_dsl::prelude::*;
    ///
    /// fn main() -> ceed_dsl::Result<()> {
    ///     Ranks::run(|ranks| {
    ///         let mesh = Mesh::unit_box(Topology::Quad, &[4, 4])?.partition(ranks)?;
    ///         assert_eq!(ranks.sum([mesh.num_cells() as f64])?, [16.0]);
    ///         Ok(())
    ///     })
    /// }
    /// ```
    pub fn run<T, E: fmt::Display + From<Error>>(work: impl FnOnce(&Self) -> Result<T, E>) -> Result<T, E> {
        let (_running, ranks) = start()?;
        if ranks.size() == 1 { work(&ranks) } else { Ok(ranks.abort_on_failure(|| work(&ranks))) }
    }
}

/// What keeps MPI running, if this started it, and all its processes.
#[cfg(feature = "mpi")]
fn start() -> crate::Result<(Option<(mpi::environment::Universe, mpi::Threading)>, Ranks)> {
    let running = mpi::initialize_with_threading(mpi::Threading::Funneled);
    Ok((running, Ranks::from_mpi(&mpi::topology::SimpleCommunicator::world())?))
}

#[cfg(not(feature = "mpi"))]
fn start() -> crate::Result<((), Ranks)> {
    Ok(((), Ranks::default()))
}
