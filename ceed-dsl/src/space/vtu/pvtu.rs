//! The file that lists the ranks' pieces of a picture.

use std::path::{Path, PathBuf};

use quick_xml::escape::escape;

/// `picture.vtu` or `picture.pvtu` has the pieces `picture_0.vtu` and so on.
pub(super) fn piece_path(path: &Path, rank: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{rank}.vtu"));
    path.with_file_name(name)
}

/// The text for the pieces of `ranks`, whose fields have these names and widths.
pub(super) fn index(path: &Path, ranks: &[usize], fields: &[(&str, usize)]) -> String {
    let array = |&(name, width): &(&str, usize)| {
        format!("<PDataArray type=\"Float64\" Name=\"{}\" NumberOfComponents=\"{width}\"/>\n", escape(name))
    };
    let piece = |&rank: &usize| {
        let piece = piece_path(path, rank);
        format!("<Piece Source=\"{}\"/>\n", escape(&piece.file_name().unwrap_or_default().to_string_lossy()))
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>
<VTKFile type=\"PUnstructuredGrid\" version=\"1.0\" byte_order=\"LittleEndian\">
<PUnstructuredGrid GhostLevel=\"0\">
<PPointData>\n{}</PPointData>
<PPoints>\n{}</PPoints>
{}</PUnstructuredGrid>
</VTKFile>
",
        fields.iter().map(array).collect::<String>(),
        array(&("Points", 3)),
        ranks.iter().map(piece).collect::<String>(),
    )
}
