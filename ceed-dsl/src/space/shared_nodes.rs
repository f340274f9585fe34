//! Gives the nodes on the borders between ranks their global numbers.

use crate::cell::DofLayout;
use crate::error::Result;
use crate::mesh::Mesh;
use crate::mesh::Part;
use crate::mesh::entity_numbers::{Entity, number_entities};
use crate::mesh::numbering::Numbering;
use crate::{Halo, Ranks};

/// The halo of the space that has `nodes` on `mesh`. Collective.
pub(super) fn halo(mesh: &Mesh, nodes: &Numbering, layouts: &[DofLayout], num_comp: usize) -> Result<Halo> {
    let len = nodes.num_nodes * num_comp;
    let Some(part) = &mesh.part else {
        return Halo::new(&Ranks::default(), len, &[]);
    };
    let entities = border_entities(mesh, part, nodes, layouts);
    let numbers = number_entities(&part.ranks, entities.iter().map(|(entity, _)| entity))?;
    let sizes = layouts.iter().flat_map(|layout| &layout.entities).map(|entity| entity.by_symmetry[0].len());
    let stride = (sizes.max().unwrap_or(0) * num_comp) as u64;
    let mut shared = Vec::new();
    for ((_, nodes), number) in entities.iter().zip(numbers) {
        let Some(number) = number else { continue };
        let places = nodes.iter().flat_map(|&node| node as usize * num_comp..(node as usize + 1) * num_comp);
        shared.extend(places.zip(number * stride..));
    }
    Halo::new(&part.ranks, len, &shared)
}

/// The entities that other ranks may have too, each with the nodes inside it: those whose vertices other ranks all
/// have, and those on the joined sides of a periodic mesh.
fn border_entities(mesh: &Mesh, part: &Part, nodes: &Numbering, layouts: &[DofLayout]) -> Vec<(Entity, Vec<u32>)> {
    let (mut entities, mut is_listed) = (Vec::new(), std::collections::HashSet::new());
    let is_on_border =
        |vertex: u32| part.name(&[vertex]).is_some() || mesh.joined().is_some_and(|joined| joined.has(vertex));
    for ((vertices, block), layout) in mesh.vertices.blocks.iter().zip(&nodes.blocks).zip(layouts) {
        let cells = vertices.cells().zip(block.cells());
        for (cell, cell_nodes) in cells.filter(|(cell, _)| cell.iter().any(|&vertex| is_on_border(vertex))) {
            for entity in layout.entities.iter().filter(|entity| entity.corners.iter().all(|&k| is_on_border(cell[k])))
            {
                let key = mesh.key(cell, entity.corners);
                let (corners, inside) = (&key.vertices[..entity.corners.len()], &entity.by_symmetry[key.symmetry]);
                if let Some(name) = part.name(corners).filter(|_| is_listed.insert(cell_nodes[inside[0]])) {
                    entities.push((name, inside.iter().map(|&node| cell_nodes[node]).collect()));
                }
            }
        }
    }
    entities
}
