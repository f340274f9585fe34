//! Replaces a file only once its new contents are written in full.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::xml::{Xml, cannot_write};
use crate::error::Result;

/// A file's new contents, which lie beside it. Dropping the draft removes them.
pub(super) struct Draft {
    path: PathBuf,
    file: BufWriter<File>,
    /// The contents and the file that `path` leads to. None for a device or a pipe, which has them already.
    pending: Option<(TempPath, PathBuf)>,
}

impl Draft {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, pending) = open_beside(path).map_err(|cause| cannot_write(path, cause))?;
        Ok(Self { path: path.into(), file: BufWriter::new(file), pending })
    }

    /// A finished draft with these contents.
    pub fn write(path: &Path, contents: &dyn Fn(&mut Xml<'_>) -> Result<()>) -> Result<Self> {
        let mut draft = Self::open(path)?;
        contents(&mut draft.xml())?;
        draft.finish().map(|()| draft)
    }

    pub fn xml(&mut self) -> Xml<'_> {
        Xml { path: &self.path, file: &mut self.file }
    }

    /// Waits until the disk has the contents, since a network file system may report that it is full no sooner.
    pub fn finish(&mut self) -> Result<()> {
        let sync = |file: &File| if self.pending.is_some() { file.sync_all() } else { Ok(()) };
        self.file.flush().and_then(|()| sync(self.file.get_ref())).map_err(|cause| cannot_write(&self.path, cause))
    }

    /// For a draft that is finished.
    pub fn put_in_place(self) -> Result<()> {
        let renamed = self.pending.map(|(file, target)| file.persist(target)).transpose();
        renamed.map(drop).map_err(|failure| cannot_write(&self.path, failure.error))
    }
}

/// Where to write, and what is then pending.
fn open_beside(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // A rename would replace a read-only file too, so ask as a plain write does.
    let old_permissions = match File::options().write(true).open(path) {
        Ok(old) if old.metadata()?.is_file() => Some(old.metadata()?.permissions()),
        Ok(stream) => return Ok((stream, None)),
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
    let (file, draft) = draft.into_parts();
    if let Some(permissions) = old_permissions {
        file.set_permissions(permissions)?;
    }
    Ok((file, Some((draft, target))))
}
