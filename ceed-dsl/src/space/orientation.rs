//! Makes the cells of a vector space agree on the directions of the unknowns that they share.

use crate::cell::DofLayout;
use crate::error::{MeshError, Result};
use crate::mesh::Mesh;
use crate::mesh::numbering::{Block, Numbering};
use crate::{Halo, Restriction, memory};

/// Gives each block the least that it needs: nothing, signs, or tridiagonal matrices.
pub(super) fn orient(mesh: &Mesh, mut nodes: Numbering, layouts: &[DofLayout]) -> Result<Numbering> {
    for ((block, vertices), layout) in nodes.blocks.iter_mut().zip(&mesh.vertices.blocks).zip(layouts) {
        block.restriction = oriented(mesh, vertices, &block.restriction, layout)?;
    }
    Ok(nodes)
}

fn oriented(mesh: &Mesh, vertices: &Block, nodes: &Restriction, layout: &DofLayout) -> Result<Restriction> {
    let all_rows = || layout.entities.iter().flat_map(|entity| entity.rows.iter().flatten());
    if all_rows().next().is_none() {
        Ok(nodes.clone())
    } else if all_rows().any(|[before, _, after]| (*before, *after) != (0, 0)) {
        nodes.curl_oriented(rows(mesh, vertices, layout, |row| row)?.as_flattened())
    } else {
        let signs = rows(mesh, vertices, layout, |[_, sign, _]| sign)?;
        if signs.contains(&-1) { nodes.oriented(&signs) } else { Ok(nodes.clone()) }
    }
}

/// What is `kept` of the row of each cell's each unknown.
fn rows<T: Copy>(mesh: &Mesh, vertices: &Block, layout: &DofLayout, kept: impl Fn([i8; 3]) -> T) -> Result<Vec<T>> {
    let mut rows = memory::filled(vertices.len() * layout.len, kept([0, 1, 0]))?;
    for (cell, rows) in vertices.cells().zip(rows.chunks_mut(layout.len)) {
        for entity in &layout.entities {
            let symmetry = mesh.key(cell, entity.corners).symmetry;
            for (&dof, &row) in entity.by_symmetry[symmetry].iter().zip(&entity.rows[symmetry]) {
                rows[dof] = kept(row);
            }
        }
    }
    Ok(rows)
}

/// A flux across an edge of a surface means something only if two cells at most meet there, and both
/// face the same way. Collective.
pub(super) fn check_two_sided(mesh: &Mesh, nodes: &Numbering, layouts: &[DofLayout], halo: &Halo) -> Result<()> {
    let mut is_repeated = false;
    for side in 0..2 {
        let mut visits = mesh.ranks().agree(memory::filled(nodes.num_nodes, 0.0))?;
        for ((block, vertices), layout) in nodes.blocks.iter().zip(&mesh.vertices.blocks).zip(layouts) {
            for (dofs, cell) in block.cells().zip(vertices.cells()) {
                let keys = layout.entities.iter().map(|edge| (edge, mesh.key(cell, edge.corners)));
                for (edge, key) in keys.filter(|(_, key)| key.side() == side) {
                    visits[dofs[edge.by_symmetry[key.symmetry][0]] as usize] += 1.0;
                }
            }
        }
        halo.sum_on_host(&mut visits)?;
        is_repeated |= visits.iter().any(|&count| count > 1.0);
    }
    let [count] = mesh.ranks().sum([f64::from(is_repeated)])?;
    if count > 0.0 { Err(MeshError::UnorientedSurface.into()) } else { Ok(()) }
}
