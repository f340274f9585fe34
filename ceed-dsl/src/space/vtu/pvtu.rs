//! The file that lists the ranks' pieces of a picture.

use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

use super::files::Section;
use super::xml::{Xml, array_attributes};
use crate::error::Result;

/// `picture.vtu` or `picture.pvtu` has the pieces `picture_0.vtu` and so on.
pub(super) fn piece_path(path: &Path, rank: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{rank}.vtu"));
    path.with_file_name(name)
}

/// Lists the pieces of `ranks`.
pub(super) fn write_index(xml: &mut Xml<'_>, ranks: &[usize], sections: &[Section<'_>]) -> Result<()> {
    let declaration = |name, width| format!("<PDataArray {}/>", array_attributes("Float64", name, width));
    xml.start("PUnstructuredGrid", r#" GhostLevel="0""#)?;
    for Section { tag, arrays } in sections {
        xml.line(&format!("<P{tag}>"))?;
        arrays.iter().try_for_each(|array| xml.line(&declaration(&array.name, array.columns.len())))?;
        xml.line(&format!("</P{tag}>"))?;
    }
    xml.line(&format!("<PPoints>\n{}\n</PPoints>", declaration("Points", 3)))?;
    for &rank in ranks {
        let piece = piece_path(xml.path, rank);
        xml.line(&format!(
            r#"<Piece Source="{}"/>"#,
            escape(&piece.file_name().unwrap_or_default().to_string_lossy())
        ))?;
    }
    xml.finish("PUnstructuredGrid")
}
