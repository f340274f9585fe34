//! An XML file that replaces another only once it is written in full.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::xml::{Xml, cannot_write};
use crate::draft;
use crate::error::Result;

/// A file's new contents, which lie beside it. Dropping the draft removes them.
pub(super) struct Draft {
    path: PathBuf,
    file: BufWriter<File>,
    pending: draft::Draft,
}

impl Draft {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, pending) = draft::Draft::beside(path).map_err(|cause| cannot_write(path, cause))?;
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

    /// Waits until the disk has the contents.
    pub fn finish(&mut self) -> Result<()> {
        let synced = self.file.flush().and_then(|()| self.pending.sync(self.file.get_ref()));
        synced.map_err(|cause| cannot_write(&self.path, cause))
    }

    /// For a draft that is finished.
    pub fn put_in_place(self) -> Result<()> {
        self.pending.put_in_place().map_err(|cause| cannot_write(&self.path, cause))
    }
}
