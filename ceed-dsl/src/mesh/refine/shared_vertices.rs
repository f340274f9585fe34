//! Finds which vertices of a refined part other ranks have too.

use crate::cell::DofLayout;
use crate::error::Result;
use crate::mesh::Part;
use crate::mesh::entities::Key;
use crate::mesh::entity_numbers::{Entity, number_entities};
use crate::mesh::numbering::Numbering;
use crate::{memory, sort};

/// The part whose vertices are the `points`, which are the nodes of degree 2 on the coarse `vertices`. It changes the
/// numbers of those that are shared, so that they ascend with their global ones. Collective.
pub(super) fn of_refined(coarse: &Part, vertices: &Numbering, points: &mut Numbering) -> Result<Part> {
    let ranks = &coarse.ranks;
    let candidates = ranks.agree(on_shared_vertices(coarse, vertices, points))?;
    let numbers = number_entities(ranks, candidates.iter().map(|(_, entity)| entity))?;
    let shared = candidates.iter().zip(numbers).filter_map(|(&(point, _), number)| Some((point, number?)));
    let shared_vertices = ranks.agree(memory::collect(shared).and_then(|shared| renumber(points, &shared)))?;
    Ok(Part { ranks: ranks.clone(), shared_vertices })
}

/// The points, ascending, in the middle of an entity whose vertices are all shared. The entity need not be.
fn on_shared_vertices(coarse: &Part, vertices: &Numbering, points: &Numbering) -> Result<Vec<(u32, Entity)>> {
    let number = |vertex: u32| coarse.shared_vertices.get(vertex as usize).copied().flatten();
    let mut candidates = Vec::new();
    for (vertices, points) in vertices.blocks.iter().zip(&points.blocks) {
        let layout = DofLayout::lagrange(vertices.topology, 2);
        for (cell, points) in vertices.cells().zip(points.cells()) {
            for entity in
                layout.entities.iter().filter(|entity| entity.corners.iter().all(|&k| number(cell[k]).is_some()))
            {
                let name = Key::new(cell, entity.corners).vertices.map(|vertex| number(vertex).unwrap_or(u64::MAX));
                memory::reserve(&mut candidates, 1)?;
                candidates.push((points[entity.by_symmetry[0][0]], name));
            }
        }
    }
    sort::by_key(&mut candidates, |candidate| candidate.0.into())?;
    candidates.dedup_by_key(|candidate| candidate.0);
    Ok(candidates)
}

/// Hands the local numbers of the `shared` points out again among them, and gives each point's global number.
fn renumber(points: &mut Numbering, shared: &[(u32, u64)]) -> Result<Vec<Option<u64>>> {
    let mut by_global = memory::copied(shared)?;
    sort::by_key(&mut by_global, |&(_, global)| global)?;
    let (mut locals, mut globals) =
        (memory::collect(0..points.num_nodes as u32)?, memory::filled(points.num_nodes, None)?);
    for (&(old, global), &(new, _)) in by_global.iter().zip(shared) {
        (locals[old as usize], globals[new as usize]) = (new, Some(global));
    }
    let mut offsets = Vec::new();
    for block in &points.blocks {
        offsets.push((block.topology, memory::collect(block.offsets().iter().map(|&point| locals[point as usize]))?));
    }
    *points = Numbering::new(points.degree, points.num_nodes, offsets)?;
    Ok(globals)
}
