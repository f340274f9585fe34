//! The sections of MSH 4.0 and 4.1.

use std::collections::{HashMap, HashSet};

use super::contents::Contents;
use super::cursor::Cursor;
use super::element_type;
use crate::error::{MeshError, Result};
use crate::memory;
use crate::mesh::listing::{Batch, Physical};

/// The second number of the version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Minor {
    Zero,
    One,
}

/// The points, curves, surfaces and volumes that elements belong to.
#[derive(Default)]
pub(super) struct Entities {
    /// By dimension and tag.
    groups: HashMap<(usize, i32), Vec<Physical>>,
    /// The tags of those that hold copies of another partition's cells.
    ghosts: HashSet<i32>,
}

impl Entities {
    pub fn read(&mut self, cursor: &mut Cursor<'_>, minor: Minor, contents: &mut Contents) -> Result<()> {
        self.read_lists(cursor, minor, contents, |_, dim| Ok(dim))
    }

    pub fn read_partitioned(&mut self, cursor: &mut Cursor<'_>, minor: Minor, contents: &mut Contents) -> Result<()> {
        cursor.size("the number of partitions")?;
        for _ in 0..cursor.count("ghost entities", 2)? {
            self.ghosts.insert(cursor.int("an entity tag")?);
            cursor.int("a partition")?;
        }
        self.read_lists(cursor, minor, contents, |cursor, _| {
            let parent_dim = cursor.int("a dimension")?;
            cursor.int("an entity tag")?;
            read_tags(cursor)?;
            Ok(parent_dim as usize)
        })
    }

    /// `read_parent` gives the dimension of the entity that this one was cut from.
    fn read_lists(
        &mut self,
        cursor: &mut Cursor<'_>,
        minor: Minor,
        contents: &mut Contents,
        read_parent: impl Fn(&mut Cursor<'_>, usize) -> Result<usize>,
    ) -> Result<()> {
        let mut counts = [0; 4];
        for count in &mut counts {
            *count = cursor.count("entities", 5)?;
        }
        for (dim, count) in counts.into_iter().enumerate() {
            for _ in 0..count {
                let tag = cursor.int("an entity tag")?;
                let parent_dim = read_parent(cursor, dim)?;
                for _ in 0..if dim == 0 && minor == Minor::One { 3 } else { 6 } {
                    cursor.real("a bounding coordinate")?;
                }
                let physical = |tag: i32| Physical { tag: tag.unsigned_abs(), is_reversed: tag < 0 };
                let groups = read_tags(cursor)?.into_iter().map(physical).collect();
                let boundary = if dim > 0 { read_tags(cursor)? } else { Vec::new() };
                // Entities that were made up to convert a mesh have no boundaries.
                contents.has_model |= !boundary.is_empty();
                contents.model.boundaries.insert((dim, tag), boundary);
                contents.model_dim = contents.model_dim.max(dim);
                // A cut between partitions can carry the groups of what it cuts.
                self.groups.insert((dim, tag), if parent_dim == dim { groups } else { Vec::new() });
            }
        }
        Ok(())
    }

    /// None for a ghost entity. The file does not give its dimension, but lists all the others.
    fn groups_of(&self, dim: usize, tag: i32) -> Option<Vec<Physical>> {
        self.groups.get(&(dim, tag)).cloned().or_else(|| (!self.ghosts.contains(&tag)).then(Vec::new))
    }
}

/// A count and that many tags.
fn read_tags(cursor: &mut Cursor<'_>) -> Result<Vec<i32>> {
    (0..cursor.count("tags", 1)?).map(|_| cursor.int("a tag")).collect()
}

pub(super) fn read_nodes(cursor: &mut Cursor<'_>, minor: Minor, contents: &mut Contents) -> Result<()> {
    read_blocks(cursor, minor, "nodes", |cursor, dim, entity| {
        let parameters = if cursor.int("0 or 1")? == 0 { 0 } else { dim };
        let count = cursor.count("nodes", 4)?;
        let first = contents.listing.nodes.len();
        memory::reserve(&mut contents.listing.nodes, count)?;
        contents.listing.nodes.resize(first + count, (0, [0.0; 3]));
        contents.model.node_blocks.entry((dim, entity)).or_default().push(first..first + count);
        let nodes = &mut contents.listing.nodes[first..];
        if minor == Minor::One {
            for (tag, _) in nodes.iter_mut() {
                *tag = cursor.tag("a node tag")?;
            }
        }
        for (tag, point) in nodes {
            if minor == Minor::Zero {
                *tag = cursor.tag("a node tag")?;
            }
            *point = cursor.point()?;
            for _ in 0..parameters {
                cursor.real("a parametric coordinate")?;
            }
        }
        Ok(count)
    })
}

pub(super) fn read_elements(
    cursor: &mut Cursor<'_>,
    minor: Minor,
    entities: &Entities,
    contents: &mut Contents,
) -> Result<()> {
    read_blocks(cursor, minor, "elements", |cursor, dim, entity| {
        let kind = element_type::read(cursor)?;
        let count = cursor.count("elements", 1 + kind.num_nodes)?;
        let mut batch = Batch::new(kind, Vec::new());
        for _ in 0..count {
            let tag = cursor.tag("an element tag")?;
            batch.read_element(tag, cursor)?;
        }
        if let Some(groups) = entities.groups_of(dim, entity).filter(|_| count > 0) {
            contents.listing.batches.push(Batch { groups, ..batch });
        }
        Ok(count)
    })
}

/// `read_block` gets the dimension and the tag of the block's entity, and gives the block's length.
fn read_blocks(
    cursor: &mut Cursor<'_>,
    minor: Minor,
    items: &'static str,
    mut read_block: impl FnMut(&mut Cursor<'_>, usize, i32) -> Result<usize>,
) -> Result<()> {
    let num_blocks = cursor.count("blocks", 4)?;
    let announced = cursor.count(items, 2)?;
    if minor == Minor::One {
        cursor.size("the lowest tag")?;
        cursor.size("the highest tag")?;
    }
    let mut found = 0;
    for _ in 0..num_blocks {
        let (dim, entity);
        match minor {
            Minor::Zero => (entity, dim) = (cursor.int("an entity tag")?, cursor.dimension()?),
            Minor::One => (dim, entity) = (cursor.dimension()?, cursor.int("an entity tag")?),
        }
        found += read_block(cursor, dim, entity)?;
    }
    if found != announced {
        return Err(MeshError::Total { section: cursor.section.clone(), announced, found }.into());
    }
    Ok(())
}
