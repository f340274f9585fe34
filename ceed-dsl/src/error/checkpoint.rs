//! Why a checkpoint or a Matrix Market file could not be written or read.

use std::path::PathBuf;

/// Why a [`Checkpoint`](crate::Checkpoint), a [`Restart`](crate::Restart) or a [`MatrixMarket`](crate::MatrixMarket) failed.
///
/// What is wrong with a file gives all ranks the same error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// There is no file to read, as before a job's first checkpoint.
    #[error("there is no checkpoint {}", path.display())]
    #[non_exhaustive]
    NotFound {
        /// The file.
        path: PathBuf,
    },
    /// The system could not read or write the file. An earlier file of that name is as it was.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What failed, and the system's reason.
        cause: String,
    },
    /// The file is no checkpoint, or is no longer as it was written.
    #[error("{} is damaged, or is no checkpoint: {cause}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The file is of a later version of the format, or is compressed.
    #[error("{} cannot be read: {cause}", path.display())]
    #[non_exhaustive]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// What this release lacks.
        cause: String,
    },
    /// The checkpoint has no such entry, or has it for another mesh, space, region or rule.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Mismatch {
        /// The file.
        path: PathBuf,
        /// What differs.
        cause: String,
    },
    /// A name, a vector or a matrix cannot be stored as it was given.
    #[error("{cause}")]
    #[non_exhaustive]
    Argument {
        /// Why not.
        cause: String,
    },
}
