//! Only rank 0 touches a file. This tells the others how that went.

use std::fmt::Display;
use std::path::Path;

use crate::error::{CheckpointError, Error, Result};
use crate::{Ranks, memory};

/// A [`CheckpointError`] without its path.
pub(super) struct Fault {
    kind: Kind,
    cause: String,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    NotFound,
    Io,
    Damaged,
    Unsupported,
    Mismatch,
}

impl Kind {
    const ALL: [Self; 5] = [Self::NotFound, Self::Io, Self::Damaged, Self::Unsupported, Self::Mismatch];

    pub fn because(self, cause: impl Display) -> Fault {
        Fault { kind: self, cause: cause.to_string() }
    }
}

impl Fault {
    pub fn reading(cause: impl Display) -> Self {
        Kind::Io.because(format!("it cannot be read: {cause}"))
    }

    pub fn writing(cause: impl Display) -> Self {
        Kind::Io.because(format!("it cannot be written: {cause}"))
    }

    pub fn at(self, path: &Path) -> Error {
        let (path, cause) = (path.to_owned(), self.cause);
        Error::Checkpoint(match self.kind {
            Kind::NotFound => CheckpointError::NotFound { path },
            Kind::Io => CheckpointError::Io { path, cause },
            Kind::Damaged => CheckpointError::Damaged { path, cause },
            Kind::Unsupported => CheckpointError::Unsupported { path, cause },
            Kind::Mismatch => CheckpointError::Mismatch { path, cause },
        })
    }
}

pub(super) fn bad_argument(cause: String) -> Error {
    CheckpointError::Argument { cause }.into()
}

/// The `outcome` that rank 0 has, and the others lack, unless it is a fault. Then all get that. Collective.
pub(super) fn share<T>(ranks: &Ranks, path: &Path, outcome: Option<Result<T, Fault>>) -> Result<Option<T>> {
    let (value, message) = match outcome.transpose() {
        Ok(value) => (value, Vec::new()),
        Err(fault) => (None, [&[fault.kind as u8], fault.cause.as_bytes()].concat()),
    };
    match broadcast(ranks, message)?.split_first() {
        Some((&kind, cause)) => Err(Kind::ALL[usize::from(kind)].because(String::from_utf8_lossy(cause)).at(path)),
        None => Ok(value),
    }
}

/// The `bytes` of rank 0. Collective.
pub(super) fn broadcast(ranks: &Ranks, bytes: Vec<u8>) -> Result<Vec<u8>> {
    let [len] = ranks.sum([if ranks.rank() == 0 { bytes.len() as f64 } else { 0.0 }])?.map(|len| len as usize);
    if ranks.size() == 1 || len == 0 {
        return Ok(bytes);
    }
    let mut words = ranks.agree(memory::zeroed::<u32>(len.div_ceil(4)))?;
    if ranks.rank() == 0 {
        bytemuck::cast_slice_mut(&mut words)[..len].copy_from_slice(&bytes);
    }
    ranks.broadcast(&mut words)?;
    ranks.agree(memory::copied(&bytemuck::cast_slice(&words)[..len]))
}
