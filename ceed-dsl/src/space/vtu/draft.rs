//! Replaces a file only once its new contents are written in full.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, MeshError, Result};

/// A file's new contents, which lie beside it. Dropping the draft removes them.
pub(super) struct Draft {
    path: PathBuf,
    /// The contents and the file that `path` leads to. None for a device or a pipe, which has them already.
    pending: Option<(NamedTempFile, PathBuf)>,
}

impl Draft {
    pub fn write(path: &Path, contents: &str) -> Result<Self> {
        let pending = write_beside(path, contents.as_bytes()).map_err(|cause| cannot_write(path, cause))?;
        Ok(Self { path: path.into(), pending })
    }

    pub fn put_in_place(self) -> Result<()> {
        let renamed = self.pending.map(|(file, target)| file.persist(target)).transpose();
        renamed.map(drop).map_err(|failure| cannot_write(&self.path, failure.error))
    }
}

pub(super) fn cannot_write(path: &Path, cause: io::Error) -> Error {
    MeshError::Write { path: path.into(), cause }.into()
}

fn write_beside(path: &Path, contents: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    // A rename would replace a read-only file too, so ask as a plain write does.
    let old_permissions = match File::options().write(true).open(path) {
        Ok(old) if old.metadata()?.is_file() => Some(old.metadata()?.permissions()),
        Ok(mut stream) => return stream.write_all(contents).map(|()| None),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // `fs::canonicalize` cannot follow a link to a file that is yet to be made. The call above refused a loop.
    let mut target = std::path::absolute(path)?;
    while let Ok(link) = fs::read_link(&target) {
        target = target.with_file_name(link);
    }
    // A temporary file would be private to its owner. This one gets the permissions of any new file.
    let draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
    let mut file = draft.as_file();
    if let Some(permissions) = old_permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(contents)?;
    // A network file system may report a full disk no sooner.
    file.sync_all()?;
    Ok(Some((draft, target)))
}
