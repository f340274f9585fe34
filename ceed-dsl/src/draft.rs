//! Replaces a file only once its new contents are written in full.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file's new contents, which lie beside it. Dropping the draft removes them.
pub(crate) struct Draft {
    /// The contents and the file that they replace. None for a device or a pipe, which gets them at once.
    pending: Option<(TempPath, PathBuf)>,
}

impl Draft {
    /// With the file to write the contents to.
    pub fn beside(path: &Path) -> io::Result<(File, Self)> {
        // A rename would replace a read-only file too, so ask as a plain write does.
        let old_permissions = match File::options().write(true).open(path) {
            Ok(old) if old.metadata()?.is_file() => Some(old.metadata()?.permissions()),
            Ok(stream) => return Ok((stream, Self { pending: None })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // `fs::canonicalize` cannot follow a link to a file that is yet to be made. The call above refused a loop.
        let mut target = std::path::absolute(path)?;
        while let Ok(link) = fs::read_link(&target) {
            target = target.with_file_name(link);
        }
        // A temporary file would be private to its owner. This one gets the permissions of any new file.
        let draft =
            tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        if let Some(permissions) = old_permissions {
            file.set_permissions(permissions)?;
        }
        Ok((file, Self { pending: Some((draft, target)) }))
    }

    /// Waits until the disk has the contents, since a network file system may report that it is full no sooner.
    pub fn sync(&self, file: &File) -> io::Result<()> {
        if self.pending.is_some() { file.sync_all() } else { Ok(()) }
    }

    pub fn put_in_place(self) -> io::Result<()> {
        let Some((file, target)) = self.pending else {
            return Ok(());
        };
        file.persist(&target)?;
        // Until its folder is on the disk, a power cut brings the old file back. Not every system can wait for that.
        let _ = target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}
