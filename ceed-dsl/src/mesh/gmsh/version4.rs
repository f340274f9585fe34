//! The sections of MSH 4.1.

use std::collections::BTreeMap;

use super::contents::{Batch, Contents};
use super::cursor::Cursor;
use super::element_type::ElementType;
use crate::error::{MeshError, Result};
use crate::memory;

/// The physical groups of each point, curve, surface and volume, by dimension and tag.
#[derive(Default)]
pub(super) struct Entities(BTreeMap<(usize, i32), Vec<u32>>);

impl Entities {
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.read_lists(cursor, |_, dim| Ok(dim))
    }

    pub fn read_partitioned(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        cursor.size("the number of partitions")?;
        for _ in 0..2 * cursor.count("ghost entities", 2)? {
            cursor.int("a tag")?;
        }
        self.read_lists(cursor, |cursor, _| {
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
                for _ in 0..if dim == 0 { 3 } else { 6 } {
                    cursor.real("a bounding coordinate")?;
                }
                let groups = read_tags(cursor)?;
                if dim > 0 {
                    read_tags(cursor)?;
                }
                // A cut between partitions can carry the groups of what it cuts.
                if parent_dim == dim {
                    self.0.insert((dim, tag), groups);
                }
            }
        }
        Ok(())
    }
}

/// A count and that many tags, less the signs that give their direction.
fn read_tags(cursor: &mut Cursor<'_>) -> Result<Vec<u32>> {
    (0..cursor.count("tags", 1)?).map(|_| cursor.int("a tag").map(i32::unsigned_abs)).collect()
}

pub(super) fn read_nodes(cursor: &mut Cursor<'_>, contents: &mut Contents) -> Result<()> {
    read_blocks(cursor, "nodes", |cursor, dim, _| {
        let parameters = if cursor.int("0 or 1")? == 0 { 0 } else { dim };
        let count = cursor.count("nodes", 4)?;
        let first = contents.nodes.len();
        memory::reserve(&mut contents.nodes, count)?;
        for _ in 0..count {
            contents.nodes.push((cursor.size("a node tag")?, [0.0; 3]));
        }
        for (_, point) in &mut contents.nodes[first..] {
            *point = cursor.point()?;
            for _ in 0..parameters {
                cursor.real("a parametric coordinate")?;
            }
        }
        Ok(count)
    })
}

pub(super) fn read_elements(cursor: &mut Cursor<'_>, entities: &Entities, contents: &mut Contents) -> Result<()> {
    read_blocks(cursor, "elements", |cursor, dim, entity| {
        let kind = ElementType::read(cursor)?;
        let count = cursor.count("elements", 1 + kind.num_nodes)?;
        let mut batch = Batch::new(kind, entities.0.get(&(dim, entity)).cloned().unwrap_or_default());
        for _ in 0..count {
            let tag = cursor.size("an element tag")?;
            batch.read_element(tag, cursor)?;
        }
        if count > 0 {
            contents.batches.push(batch);
        }
        Ok(count)
    })
}

/// `read_block` gets the dimension and the tag of the block's entity, and gives the block's length.
fn read_blocks(
    cursor: &mut Cursor<'_>,
    items: &'static str,
    mut read_block: impl FnMut(&mut Cursor<'_>, usize, i32) -> Result<usize>,
) -> Result<()> {
    let num_blocks = cursor.count("blocks", 4)?;
    let announced = cursor.count(items, 2)?;
    cursor.size("the lowest tag")?;
    cursor.size("the highest tag")?;
    let mut found = 0;
    for _ in 0..num_blocks {
        let (dim, entity) = (cursor.dimension()?, cursor.int("an entity tag")?);
        found += read_block(cursor, dim, entity)?;
    }
    if found != announced {
        return Err(MeshError::Total { section: cursor.section.clone(), announced, found }.into());
    }
    Ok(())
}
