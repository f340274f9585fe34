//! Gives the nodes on the borders between ranks their global numbers.

use std::collections::HashMap;

use crate::cell::DofLayout;
use crate::error::Result;
use crate::mesh::Mesh;
use crate::mesh::Part;
use crate::mesh::numbering::Numbering;
use crate::{Halo, Ranks};

/// A corner, an edge or a face, by its vertices' global numbers in the order that all agree on.
type Entity = [u64; 4];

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
        let places = nodes.iter().flat_map(|&node| node as usize * num_comp..(node as usize + 1) * num_comp);
        shared.extend(places.zip(number * stride..));
    }
    Halo::new(&part.ranks, len, &shared)
}

/// The entities that other ranks may have too, each with the nodes inside it: those whose vertices other ranks all
/// have, and those on the joined sides of a periodic mesh.
fn border_entities(mesh: &Mesh, part: &Part, nodes: &Numbering, layouts: &[DofLayout]) -> Vec<(Entity, Vec<u32>)> {
    const MASTERS: u64 = 1 << 63;
    let (mut entities, mut is_listed) = (Vec::new(), std::collections::HashSet::new());
    let number = |vertex: u32| match (vertex as usize).checked_sub(part.shared_vertices.len()) {
        Some(of_master) => Some(MASTERS | of_master as u64),
        None => part.shared_vertices[vertex as usize],
    };
    let is_on_border = |vertex: u32| number(vertex).is_some() || mesh.joined().is_some_and(|joined| joined.has(vertex));
    for ((vertices, block), layout) in mesh.vertices.blocks.iter().zip(&nodes.blocks).zip(layouts) {
        let cells = vertices.cells().zip(block.cells());
        for (cell, cell_nodes) in cells.filter(|(cell, _)| cell.iter().any(|&vertex| is_on_border(vertex))) {
            for entity in layout.entities.iter().filter(|entity| entity.corners.iter().all(|&k| is_on_border(cell[k])))
            {
                let key = mesh.key(cell, entity.corners);
                let (corners, inside) = (&key.vertices[..entity.corners.len()], &entity.by_symmetry[key.symmetry]);
                if corners.iter().all(|&vertex| number(vertex).is_some()) && is_listed.insert(cell_nodes[inside[0]]) {
                    let name =
                        std::array::from_fn(|k| corners.get(k).and_then(|&vertex| number(vertex)).unwrap_or(u64::MAX));
                    entities.push((name, inside.iter().map(|&node| cell_nodes[node]).collect()));
                }
            }
        }
    }
    entities
}

/// A number for each entity that is the same on all ranks. The rank that its first vertex hashes to
/// hands it out.
fn number_entities<'a>(ranks: &Ranks, entities: impl Iterator<Item = &'a Entity> + Clone) -> Result<Vec<u64>> {
    let home = |entity: &Entity| (entity[0].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % ranks.size();
    let mut asked = vec![Vec::new(); ranks.size()];
    entities.clone().for_each(|entity| asked[home(entity)].extend(entity));
    let (mut known, mut answers) = (HashMap::<Entity, u64>::new(), Vec::new());
    for list in ranks.all_to_all(asked)? {
        let number = |entity: &Entity| {
            let next = (known.len() * ranks.size() + ranks.rank()) as u64;
            *known.entry(*entity).or_insert(next)
        };
        answers.push(list.as_chunks().0.iter().map(number).collect());
    }
    let mut answers: Vec<_> = ranks.all_to_all(answers)?.into_iter().map(Vec::into_iter).collect();
    Ok(entities.filter_map(|entity| answers[home(entity)].next()).collect())
}
