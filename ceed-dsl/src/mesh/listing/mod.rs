//! Checks a list of nodes and elements, from a file or from the user's arrays, and makes a mesh of it.

mod cells;
mod element_type;
mod groups;
mod space_dim;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use cells::Cells;
pub(super) use element_type::{ElementType, MAX_ORDER};

use super::{Mesh, hanging, overlap};
use crate::error::{MeshError, Result};

/// Errors name its nodes and elements by their tags.
#[derive(Default)]
pub(super) struct Listing {
    /// Tags and positions, sorted by tag.
    pub nodes: Vec<(u64, [f64; 3])>,
    pub batches: Vec<Batch>,
    /// By dimension and physical tag.
    pub names: BTreeMap<(usize, u32), String>,
    /// None if the last coordinates are to be dropped where they are constant.
    pub space_dim: Option<usize>,
    /// Whether cells and vertices stay in the order of their tags, and are not sorted for locality.
    pub keeps_order: bool,
}

/// Membership of a physical group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Physical {
    pub tag: u32,
    /// Whether the group has the elements the other way round than they are listed.
    pub is_reversed: bool,
}

/// Elements of one type in the same physical groups.
pub(super) struct Batch {
    pub kind: ElementType,
    pub groups: Vec<Physical>,
    pub tags: Vec<u64>,
    /// `[element][i]`: places in [`Listing::nodes`], in Gmsh's order. While a file is being read they are tags.
    pub nodes: Vec<u64>,
}

impl Batch {
    pub fn new(kind: ElementType, groups: Vec<Physical>) -> Self {
        Self { kind, groups, tags: Vec::new(), nodes: Vec::new() }
    }

    pub fn element(&self, element: usize) -> &[u64] {
        &self.nodes[element * self.kind.num_nodes..][..self.kind.num_nodes]
    }
}

impl Listing {
    /// The mesh, and where its cells and vertices came from.
    pub fn mesh(&self) -> Result<(Mesh, Cells<'_>)> {
        let cells = Cells::new(self)?;
        let (boundary, groups) = groups::find(self, &cells)?;
        let geometry = Arc::new(cells.geometry()?);
        let (vertices, periodicity) = (cells.vertices.clone(), Default::default());
        let given_places = cells.given_places()?.into();
        let mesh = Mesh { geometry, vertices, boundary, groups: groups.into(), periodicity, given_places, part: None };
        check_conformity(&mesh, &cells)?;
        Ok((mesh, cells))
    }
}

fn check_conformity(mesh: &Mesh, cells: &Cells<'_>) -> Result<()> {
    if let Some(hanging::HangingNode { vertex, position, large, small }) = hanging::find(mesh)? {
        let (node, position) = (cells.node_tag(vertex), position[..mesh.space_dim()].to_vec());
        return Err(MeshError::HangingNode { node, position, large: cells.tag(large), small: cells.tag(small) }.into());
    }
    // A cell of the other hand may be listed so, or may have been pushed through its own face.
    if cells.has_tetrahedra_of_both_hands()
        && let Some([first, second]) = overlap::find(mesh)?
    {
        return Err(MeshError::Overlap { first: cells.tag(first), second: cells.tag(second) }.into());
    }
    Ok(())
}
