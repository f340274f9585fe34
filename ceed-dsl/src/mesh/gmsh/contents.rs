//! What a file says, whatever its version, before it is checked as a mesh.

use std::collections::BTreeMap;

use super::cursor::{Binary, Cursor, excerpt};
use super::element_type::ElementType;
use super::{version2, version4};
use crate::error::{Error, MeshError, Result};
use crate::memory;

#[derive(Default)]
pub(super) struct Contents {
    /// Tags and positions, sorted by tag once the file is read.
    pub nodes: Vec<(u64, [f64; 3])>,
    pub batches: Vec<Batch>,
    /// By dimension and physical tag.
    pub names: BTreeMap<(usize, u32), String>,
}

/// Elements of one type in the same physical groups.
pub(super) struct Batch {
    pub kind: ElementType,
    pub groups: Vec<u32>,
    pub tags: Vec<u64>,
    /// `[element][i]`: node tags, and once the file is read places in [`Contents::nodes`].
    pub nodes: Vec<u64>,
}

impl Batch {
    pub fn new(kind: ElementType, groups: Vec<u32>) -> Self {
        Self { kind, groups, tags: Vec::new(), nodes: Vec::new() }
    }

    /// Reads the nodes of the element with this tag.
    pub fn read_element(&mut self, tag: u64, cursor: &mut Cursor<'_>) -> Result<()> {
        memory::reserve(&mut self.tags, 1)?;
        memory::reserve(&mut self.nodes, self.kind.num_nodes)?;
        self.tags.push(tag);
        for _ in 0..self.kind.num_nodes {
            self.nodes.push(cursor.size("a node tag")?);
        }
        Ok(())
    }

    pub fn element(&self, element: usize) -> &[u64] {
        &self.nodes[element * self.kind.num_nodes..][..self.kind.num_nodes]
    }
}

#[derive(Clone, Copy)]
enum Version {
    Two,
    Four,
}

impl Contents {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if bytes.trim_ascii().is_empty() {
            return Err(MeshError::Empty.into());
        }
        let not_gmsh = || {
            let start = excerpt(Cursor::new(bytes.trim_ascii()).line());
            Error::from(MeshError::NotGmsh { start })
        };
        let mut cursor = Cursor::new(bytes);
        let mut contents = Self::default();
        let mut entities = version4::Entities::default();
        let mut version = None;
        while let word @ [_, ..] = cursor.word() {
            let Some(section) = word.strip_prefix(b"$") else {
                return Err(match version {
                    Some(_) => cursor.unexpected("the next section", excerpt(word)),
                    None => not_gmsh(),
                });
            };
            cursor.section = excerpt(section).escape_debug().to_string();
            if cursor.binary.is_some() {
                cursor.line();
            }
            match (section, version) {
                (b"MeshFormat", _) => version = Some(read_format(&mut cursor)?),
                (b"Comments", _) => cursor.skip_section()?,
                (_, None) => return Err(not_gmsh()),
                (b"PhysicalNames", _) => contents.read_names(&mut cursor)?,
                (b"Nodes", Some(Version::Two)) => version2::read_nodes(&mut cursor, &mut contents)?,
                (b"ParametricNodes", Some(Version::Two)) => version2::read_nodes(&mut cursor, &mut contents)?,
                (b"Elements", Some(Version::Two)) => version2::read_elements(&mut cursor, &mut contents)?,
                (b"Entities", Some(Version::Four)) => entities.read(&mut cursor)?,
                (b"PartitionedEntities", Some(Version::Four)) => entities.read_partitioned(&mut cursor)?,
                (b"Nodes", Some(Version::Four)) => version4::read_nodes(&mut cursor, &mut contents)?,
                (b"Elements", Some(Version::Four)) => version4::read_elements(&mut cursor, &entities, &mut contents)?,
                _ => cursor.skip_section()?,
            }
            cursor.end_section()?;
        }
        version.ok_or_else(not_gmsh)?;
        contents.resolve_nodes()?;
        Ok(contents)
    }

    fn read_names(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        for _ in 0..cursor.count_line("names", 3)? {
            let dim = cursor.text("a dimension")?;
            let tag = cursor.text::<i32>("a physical tag")?.unsigned_abs();
            let name = String::from_utf8_lossy(cursor.line());
            let unquoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
            let name = unquoted.unwrap_or(&name);
            if !name.is_empty() {
                self.names.insert((dim, tag), name.into());
            }
        }
        Ok(())
    }

    /// Replaces the node tags of the elements by places in `nodes`.
    fn resolve_nodes(&mut self) -> Result<()> {
        let nodes = &mut self.nodes;
        nodes.sort_unstable_by_key(|node| node.0);
        // Gmsh writes the whole mesh again with each view that it appends.
        nodes.dedup();
        if let Some(pair) = nodes.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(MeshError::RepeatedNode { node: pair[0].0 }.into());
        }
        let first = nodes.first().map_or(0, |node| node.0);
        let has_gaps = nodes.last().is_some_and(|node| node.0 - first >= nodes.len() as u64);
        let place = |tag: u64| match has_gaps {
            true => nodes.binary_search_by_key(&tag, |node| node.0).ok().map(|place| place as u64),
            false => tag.checked_sub(first).filter(|&place| place < nodes.len() as u64),
        };
        for batch in &mut self.batches {
            for (&element, tags) in batch.tags.iter().zip(batch.nodes.chunks_mut(batch.kind.num_nodes)) {
                for node in tags {
                    *node = place(*node).ok_or(MeshError::UnknownNode { element, node: *node })?;
                }
            }
        }
        Ok(())
    }
}

fn read_format(cursor: &mut Cursor<'_>) -> Result<Version> {
    cursor.binary = None;
    let number: f64 = cursor.text("a version number")?;
    let version = match number {
        2.0..=2.2 => Version::Two,
        4.1 => Version::Four,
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
        // Version 2 gives the size of a real, and stores its tags in 4 bytes.
        let size_len = match (version, data_size) {
            (Version::Two, 8) | (Version::Four, 4) => 4,
            (Version::Four, 8) => 8,
            _ => return Err(cursor.unexpected("a data size of 8", data_size)),
        };
        cursor.line();
        let is_big_endian = match cursor.raw()? {
            [1, 0, 0, 0] => false,
            [0, 0, 0, 1] => true,
            other => return Err(cursor.unexpected("the number 1 in binary", excerpt(&other))),
        };
        cursor.binary = Some(Binary { is_big_endian, size_len });
    }
    Ok(version)
}
