//! The text of a VTK file, written as it is made, so that only one array is in memory at a time.

use std::io::{self, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use quick_xml::escape::escape;

use crate::error::{Error, MeshError, Result};

pub(super) struct Xml<'a> {
    /// For messages.
    pub path: &'a Path,
    pub file: &'a mut dyn Write,
}

impl Xml<'_> {
    /// Opens the root, and in it the data set of this `kind`.
    pub fn start(&mut self, kind: &str, attributes: &str) -> Result<()> {
        let order = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };
        self.line(r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        // The newest version that meshio reads. The order of a hexahedron's nodes depends on it.
        self.line(&format!(r#"<VTKFile type="{kind}" version="1.0" byte_order="{order}" header_type="UInt64">"#))?;
        self.line(&format!("<{kind}{attributes}>"))
    }

    pub fn finish(&mut self, kind: &str) -> Result<()> {
        self.line(&format!("</{kind}>\n</VTKFile>"))
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        writeln!(self.file, "{text}").map_err(|cause| cannot_write(self.path, cause))
    }

    /// An array of tuples of `width` numbers, whose type VTK calls `kind`.
    pub fn array(&mut self, kind: &str, name: &str, width: usize, bytes: &[u8]) -> Result<()> {
        let mut write = || {
            write!(self.file, r#"<DataArray {} format="binary">"#, array_attributes(kind, name, width))?;
            let mut encoder = EncoderWriter::new(&mut *self.file, &STANDARD);
            encoder.write_all(&(bytes.len() as u64).to_ne_bytes())?;
            encoder.write_all(bytes)?;
            writeln!(encoder.finish()?, "</DataArray>")
        };
        write().map_err(|cause| cannot_write(self.path, cause))
    }
}

pub(super) fn array_attributes(kind: &str, name: &str, width: usize) -> String {
    format!(r#"type="{kind}" Name="{}" NumberOfComponents="{width}""#, escape(name))
}

pub(super) fn cannot_write(path: &Path, cause: io::Error) -> Error {
    MeshError::Write { path: path.into(), cause }.into()
}
