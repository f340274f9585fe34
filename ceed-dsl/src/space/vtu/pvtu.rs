//! The file that lists the ranks' pieces of a picture.

use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::xml::{Xml, array_attributes};
use crate::error::Result;

/// `picture.vtu` or `picture.pvtu` has the pieces `picture_0.vtu` and so on.
pub(super) fn piece_path(path: &Path, rank: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{rank}.vtu"));
    path.with_file_name(name)
}

/// Lists the pieces of `ranks`, whose fields have these names and widths.
pub(super) fn write_index(xml: &mut Xml<'_>, ranks: &[usize], fields: &[(&str, usize)]) -> Result<()> {
    let array = |name, width| format!("<PDataArray {}/>", array_attributes("Float64", name, width));
    xml.start("PUnstructuredGrid", r#" GhostLevel="0""#)?;
    xml.line("<PPointData>")?;
    for &(name, width) in fields {
        xml.line(&array(name, width))?;
    }
    xml.line(&format!("</PPointData>\n<PPoints>\n{}\n</PPoints>", array("Points", 3)))?;
    for &rank in ranks {
        let piece = piece_path(xml.path, rank);
        xml.line(&format!(
            r#"<Piece Source="{}"/>"#,
            escape(&piece.file_name().unwrap_or_default().to_string_lossy())
        ))?;
    }
    xml.finish("PUnstructuredGrid")
}
