//! Goes through a file's sections, and reads those that all versions share.

use super::contents::Contents;
use super::cursor::{Binary, Cursor, excerpt};
use super::version2;
use super::version4::{self, Entities, Minor};
use crate::error::{Error, MeshError, Result};

#[derive(Clone, Copy)]
enum Version {
    Two,
    Four(Minor),
}

pub(super) fn read(bytes: &[u8]) -> Result<Contents> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        return Err(MeshError::Empty.into());
    }
    let not_gmsh = || {
        let start = excerpt(Cursor::new(bytes.trim_ascii()).line());
        Error::from(MeshError::NotGmsh { start })
    };
    let cursor = &mut Cursor::new(bytes);
    let (mut contents, mut entities, mut version) = (Contents::default(), Entities::default(), None);
    while let word @ [_, ..] = cursor.word() {
        // Like Gmsh, pass over lines of text between sections.
        let is_alone = cursor.is_at_line_end();
        let Some(section) = word.strip_prefix(b"$").filter(|name| is_alone || is_read(name)) else {
            cursor.line();
            continue;
        };
        // The section that ends here was passed over as text, and may have held the mesh.
        if version.is_some() && section.starts_with(b"End") {
            return Err(cursor.unexpected("the start of the next section", excerpt(word)));
        }
        cursor.section = excerpt(section).escape_debug().to_string();
        if cursor.binary.is_some() {
            cursor.line();
        }
        match (section, version) {
            (b"MeshFormat", _) => version = Some(read_format(cursor)?),
            (b"Comments", _) => _ = cursor.skip_section()?,
            (_, None) => return Err(not_gmsh()),
            (b"PhysicalNames", _) => read_names(cursor, &mut contents)?,
            (b"Periodic", Some(version)) => {
                let start = cursor.clone();
                if !is_zero(cursor.skip_section()?) {
                    contents.periodic.read(start, matches!(version, Version::Four(Minor::One)));
                }
            }
            (b"Nodes" | b"ParametricNodes", Some(Version::Two)) => version2::read_nodes(cursor, &mut contents)?,
            (b"Elements", Some(Version::Two)) => version2::read_elements(cursor, &mut contents)?,
            (b"Entities", Some(Version::Four(minor))) => entities.read(cursor, minor, &mut contents)?,
            (b"PartitionedEntities", Some(Version::Four(minor))) => {
                entities.read_partitioned(cursor, minor, &mut contents)?;
            }
            (b"Nodes", Some(Version::Four(minor))) => version4::read_nodes(cursor, minor, &mut contents)?,
            (b"Elements", Some(Version::Four(minor))) => {
                version4::read_elements(cursor, minor, &entities, &mut contents)?;
            }
            _ => _ = cursor.skip_section()?,
        }
        cursor.end_section()?;
    }
    version.ok_or_else(not_gmsh)?;
    contents.periodic.find_unlisted_nodes(&contents.model, &contents.listing)?;
    contents.resolve_nodes()?;
    Ok(contents)
}

/// These start a section even if more follows on their line. Other words, such as `$Id:`, start text then.
fn is_read(section: &[u8]) -> bool {
    let names =
        "MeshFormat Comments PhysicalNames Periodic Entities PartitionedEntities Nodes ParametricNodes Elements";
    names.split(' ').any(|name| name.as_bytes() == section)
}

/// Whether a section holds only a count of 0, in text or in binary.
fn is_zero(section: &[u8]) -> bool {
    section.trim_ascii().iter().all(|byte| matches!(byte, b'0' | 0))
}

fn read_names(cursor: &mut Cursor<'_>, contents: &mut Contents) -> Result<()> {
    for _ in 0..cursor.count_line("names", 3)? {
        let dim = cursor.text("a dimension")?;
        let tag = cursor.text::<i32>("a physical tag")?.unsigned_abs();
        let line = String::from_utf8_lossy(cursor.line());
        let name = unquoted(&line).unwrap_or(&line);
        if !name.is_empty() {
            contents.listing.names.insert((dim, tag), name.into());
        }
        contents.model_dim = contents.model_dim.max(dim);
    }
    Ok(())
}

/// The name in quotes at the start of a line. Gmsh does not escape a quote within one, as in `"6" pipe"`.
fn unquoted(line: &str) -> Option<&str> {
    let line = line.strip_prefix('"')?;
    let (name, rest) = line.split_once('"')?;
    let is_closed = rest.starts_with(char::is_whitespace) && rest.matches('"').count() % 2 == 0;
    if is_closed { Some(name) } else { line.rsplit_once('"').map(|(name, _)| name) }
}

fn read_format(cursor: &mut Cursor<'_>) -> Result<Version> {
    cursor.binary = None;
    let number: f64 = cursor.text("a version number")?;
    let version = match number {
        2.0..=2.2 => Version::Two,
        4.0 => Version::Four(Minor::Zero),
        4.1 => Version::Four(Minor::One),
        _ => {
            return Err(MeshError::Version { version: number.to_string() }.into());
        }
    };
    let expected = "0 for text or 1 for binary";
    let is_binary = match cursor.text(expected)? {
        0 => false,
        1 => true,
        other => return Err(cursor.unexpected(expected, other)),
    };
    let data_size: usize = cursor.text("the data size")?;
    if is_binary {
        // Before version 4.1 it is the size of a real, and tags have 4 bytes.
        let (size_len, tag_len) = match (version, data_size) {
            (Version::Two, 8) => (4, 4),
            (Version::Four(Minor::Zero), 8) => (8, 4),
            (Version::Four(Minor::One), 4 | 8) => (data_size, data_size),
            _ => return Err(cursor.unexpected("a data size of 8", data_size)),
        };
        cursor.line();
        let is_big_endian = match cursor.raw()? {
            [1, 0, 0, 0] => false,
            [0, 0, 0, 1] => true,
            other => return Err(cursor.unexpected("the number 1 in binary", excerpt(&other))),
        };
        cursor.binary = Some(Binary { is_big_endian, size_len, tag_len });
    }
    Ok(version)
}
