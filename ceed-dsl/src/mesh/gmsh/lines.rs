//! Decides whether a file of lines is a 1D mesh.

use super::contents::Contents;
use crate::error::{MeshError, Result};
use crate::memory;
use crate::mesh::Mesh;

/// Refuses lines that are only the boundary of a surface, which is what Gmsh saves when the curves
/// are in physical groups and the surface is not.
pub(super) fn check(contents: &Contents, mesh: &Mesh) -> Result<()> {
    if contents.model_dim > 1 {
        return Err(MeshError::NoCells.into());
    }
    if contents.has_model || mesh.space_dim() == 1 {
        return Ok(());
    }
    // Only their form is left to go by, and boundaries come in loops or in pieces.
    if !is_tree(mesh)? {
        return Err(MeshError::NoCells.into());
    }
    log::warn!(
        "the Gmsh file has only lines, which are read as a curve; if they bound a surface, give it a Physical Surface"
    );
    Ok(())
}

/// Whether the lines are in one piece and close no loop.
fn is_tree(mesh: &Mesh) -> Result<bool> {
    let mut parents = memory::collect(0..mesh.vertices.num_nodes)?;
    for line in mesh.vertices.blocks[0].cells() {
        let [first, second] = [line[0], line[1]].map(|vertex| {
            let mut root = vertex as usize;
            while parents[root] != root {
                parents[root] = parents[parents[root]];
                root = parents[root];
            }
            root
        });
        if first == second {
            return Ok(false);
        }
        parents[first.max(second)] = first.min(second);
    }
    Ok(mesh.vertices.num_nodes == mesh.num_cells() + 1)
}
