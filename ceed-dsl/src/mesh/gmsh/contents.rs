//! What a file says, whatever its version, before it is checked as a mesh.

use super::cursor::Cursor;
use super::model::Model;
use super::periodic;
use crate::error::{MeshError, Result};
use crate::mesh::listing::{Batch, Listing};
use crate::{memory, sort};

#[derive(Default)]
pub(super) struct Contents {
    pub listing: Listing,
    /// Whether the file lists the geometry that was meshed, and not only the parts that have elements.
    pub has_model: bool,
    /// The highest dimension of a geometric entity or a named group, whether or not it has elements.
    pub model_dim: usize,
    pub model: Model,
    pub periodic: periodic::Section,
}

impl Batch {
    /// Reads the nodes of the element with this tag.
    pub(super) fn read_element(&mut self, tag: u64, cursor: &mut Cursor<'_>) -> Result<()> {
        memory::reserve(&mut self.tags, 1)?;
        memory::reserve(&mut self.nodes, self.kind.num_nodes)?;
        self.tags.push(tag);
        for _ in 0..self.kind.num_nodes {
            self.nodes.push(cursor.tag("a node tag")?);
        }
        Ok(())
    }
}

impl Contents {
    /// Sorts the nodes, and replaces the node tags of the elements by their places.
    pub fn resolve_nodes(&mut self) -> Result<()> {
        let nodes = &mut self.listing.nodes;
        sort::by_key(nodes, |node| node.0)?;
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
        for batch in &mut self.listing.batches {
            for (&element, tags) in batch.tags.iter().zip(batch.nodes.chunks_mut(batch.kind.num_nodes)) {
                for node in tags {
                    *node = place(*node).ok_or(MeshError::UnknownNode { element, node: *node })?;
                }
            }
        }
        Ok(())
    }
}
