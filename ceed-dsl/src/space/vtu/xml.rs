//! The text of a VTK file, written as it is made, so that only one array is in memory at a time.

use std::io::{self, BufWriter, Write};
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

    /// An array of tuples of `width` reals.
    pub fn reals(&mut self, name: &str, width: usize, values: &[f64]) -> Result<()> {
        let attributes = array_attributes("Float64", name, width);
        self.array(&attributes, size_of_val(values), &|bytes| bytes.write_all(bytemuck::cast_slice(values)))
    }

    /// An array of `num_bytes`, which `contents` writes in pieces of any size.
    pub fn array(
        &mut self,
        attributes: &str,
        num_bytes: usize,
        contents: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut write = || {
            write!(self.file, r#"<DataArray {attributes} format="binary">"#)?;
            let mut encoder = EncoderWriter::new(&mut *self.file, &STANDARD);
            encoder.write_all(&(num_bytes as u64).to_ne_bytes())?;
            let mut buffered = BufWriter::new(&mut encoder as &mut dyn Write);
            contents(&mut buffered)?;
            buffered.flush()?;
            drop(buffered);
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

/// Whether an attribute with this text reads back the same.
pub(super) fn can_hold(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
}
