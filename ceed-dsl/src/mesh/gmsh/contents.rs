//! What a file says, whatever its version, before it is checked as a mesh.

use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::element_type::ElementType;
use super::periodic;
use crate::error::{MeshError, Result};
use crate::memory;

#[derive(Default)]
pub(super) struct Contents {
    /// Tags and positions, sorted by tag once the file is read.
    pub nodes: Vec<(u64, [f64; 3])>,
    pub batches: Vec<Batch>,
    /// By dimension and physical tag.
    pub names: BTreeMap<(usize, u32), String>,
    /// Whether the file lists the geometry that was meshed, and not only the parts that have elements.
    pub has_model: bool,
    /// The highest dimension of a geometric entity or a named group, whether or not it has elements.
    pub model_dim: usize,
    pub periodic: periodic::Section,
}

/// Membership of a physical group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Physical {
    pub tag: u32,
    /// Whether the group has the elements the other way round than the file lists them.
    pub is_reversed: bool,
}

/// Elements of one type in the same physical groups.
pub(super) struct Batch {
    pub kind: ElementType,
    pub groups: Vec<Physical>,
    pub tags: Vec<u64>,
    /// `[element][i]`: node tags, and once the file is read places in [`Contents::nodes`].
    pub nodes: Vec<u64>,
}

impl Batch {
    pub fn new(kind: ElementType, groups: Vec<Physical>) -> Self {
        Self { kind, groups, tags: Vec::new(), nodes: Vec::new() }
    }

    /// Reads the nodes of the element with this tag.
    pub fn read_element(&mut self, tag: u64, cursor: &mut Cursor<'_>) -> Result<()> {
        memory::reserve(&mut self.tags, 1)?;
        memory::reserve(&mut self.nodes, self.kind.num_nodes)?;
        self.tags.push(tag);
        for _ in 0..self.kind.num_nodes {
            self.nodes.push(cursor.tag("a node tag")?);
        }
        Ok(())
    }

    pub fn element(&self, element: usize) -> &[u64] {
        &self.nodes[element * self.kind.num_nodes..][..self.kind.num_nodes]
    }
}

impl Contents {
    /// Replaces the node tags of the elements by places in `nodes`.
    pub fn resolve_nodes(&mut self) -> Result<()> {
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
