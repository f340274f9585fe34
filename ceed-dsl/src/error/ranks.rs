//! Why the ranks of a parallel job could not work together.

/// Why [`Ranks`](crate::Ranks) or a [`Halo`](crate::Halo) could not be made or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RanksError {
    /// Another rank's part of a collective call failed.
    #[error("on rank {rank}: {message}")]
    #[non_exhaustive]
    Elsewhere {
        /// The lowest rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
    /// MPI cannot be called here or now.
    #[error("MPI cannot be used: {cause}")]
    #[non_exhaustive]
    Mpi {
        /// What stands in the way.
        cause: &'static str,
    },
    /// A list of shared entries or of ghosts is not consistent.
    #[error("the entry with the global number {number} {cause}")]
    #[non_exhaustive]
    Entry {
        /// Its global number.
        number: u64,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A rank that the job does not have.
    #[error("there is no rank {rank} in a job of {size}")]
    #[non_exhaustive]
    NoSuchRank {
        /// The rank that was named.
        rank: usize,
        /// How many there are.
        size: usize,
    },
    /// Only some ranks gave a solver Dirichlet conditions.
    #[error("only some ranks have Dirichlet conditions; give the others empty ones")]
    Conditions,
    /// What was asked for works on one rank only.
    #[error("{what} works on one rank only")]
    #[non_exhaustive]
    Serial {
        /// What was asked for.
        what: &'static str,
    },
    /// hypre could not be loaded, or has failed.
    #[error("hypre cannot be used: {cause}")]
    #[non_exhaustive]
    Hypre {
        /// What stands in the way.
        cause: String,
    },
}
