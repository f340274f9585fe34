//! Finds the boundary, and the cells' entities that the physical groups name.

use std::collections::BTreeMap;

use super::cells::Cells;
use super::{Batch, Listing};
use crate::cell;
use crate::error::{MeshError, Result};
use crate::mesh::entities::{EntityMap, Key};
use crate::mesh::limit::UNSET;
use crate::mesh::node_order;
use crate::mesh::region::{Group, Member, Region};

/// The cells around an entity.
#[derive(Clone, Copy, Default)]
struct Neighbours {
    /// The first to see it from each side.
    by_side: [Option<Member>; 2],
    count: u8,
}

impl Neighbours {
    /// The cell that sees the entity from this side, or else one that does not.
    fn member(&self, side: usize) -> Option<Member> {
        self.by_side[side].or(self.by_side[1 - side])
    }
}

/// The boundary and the groups.
pub(super) fn find(listing: &Listing, cells: &Cells<'_>) -> Result<(Region, Vec<Group>)> {
    let group = |dim, tag, members, stray| Group {
        tag,
        name: listing.names.get(&(dim, tag)).cloned(),
        region: Region::new(&cells.vertices, dim, members),
        stray,
    };
    let facet_dim = cells.dim() - 1;
    let mut groups: Vec<_> =
        cells.groups.iter().map(|(&tag, members)| group(cells.dim(), tag, members.clone(), None)).collect();
    let mut boundary = Vec::new();
    for dim in (0..=facet_dim).rev() {
        let batches = listing.batches.iter().filter(|batch| batch.kind.dim() == dim && !batch.groups.is_empty());
        if dim < facet_dim && batches.clone().next().is_none() {
            continue;
        }
        let entities = neighbours(cells, dim)?;
        if dim == facet_dim {
            boundary.extend(entities.values().filter(|around| around.count == 1).filter_map(|around| around.member(0)));
            refuse_triangles_on_quadrilaterals(cells, &boundary, &entities)?;
        }
        let located = locate(batches, cells, &entities).into_iter();
        groups.extend(located.map(|(tag, (members, stray))| group(dim, tag, members, stray)));
    }
    Ok((Region::new(&cells.vertices, facet_dim, boundary), groups))
}

/// Every entity of a dimension. Two cells on the same side of a facet are refused.
fn neighbours(cells: &Cells<'_>, dim: usize) -> Result<EntityMap<Neighbours>> {
    let has_two_sides = dim + 1 == cells.dim() && !cells.is_embedded();
    let mut entities = EntityMap::new(cells.vertices.num_nodes)?;
    for (block, vertices) in (0..).zip(&cells.vertices.blocks) {
        for (cell, corners) in (0..).zip(vertices.cells()) {
            for (entity, local) in (0..).zip(cell::entities(vertices.topology, dim)) {
                let (key, member) = (Key::new(corners, local), Member { block, cell, entity });
                let around = entities.get_or_insert(key, Neighbours::default())?;
                around.count = around.count.saturating_add(1);
                // A point has no direction, so its side is the end of the line that it is.
                let side = if cells.dim() == 1 { usize::from(entity) } else { key.side() };
                let first = *around.by_side[side].get_or_insert(member);
                if has_two_sides && first != member {
                    return Err(MeshError::Overlap { first: cells.tag(first), second: cells.tag(member) }.into());
                }
            }
        }
    }
    Ok(entities)
}

/// A quadrilateral face that meets triangles has one cell, so it would pass for a slit.
fn refuse_triangles_on_quadrilaterals(
    cells: &Cells<'_>,
    boundary: &[Member],
    facets: &EntityMap<Neighbours>,
) -> Result<(), MeshError> {
    for member in boundary {
        let block = &cells.vertices.blocks[member.block as usize];
        let &[a, b, c, d] = cell::entities(block.topology, cells.dim() - 1)[member.entity as usize] else { continue };
        for half in [[a, b, c], [a, b, d], [a, c, d], [b, c, d]] {
            let triangle = facets.get(Key::new(block.cell(member.cell as usize), &half));
            if let Some(other) = triangle.and_then(|around| around.member(0)) {
                let reason = "its triangular face lies on a quadrilateral one, as a tetrahedron cannot meet a \
                              hexahedron face to face; put a pyramid between them";
                return Err(MeshError::Nonconforming { cell: cells.tag(other), reason });
            }
        }
    }
    Ok(())
}

/// For each physical tag, its members and the first of its elements that lies on no cell.
fn locate<'a>(
    batches: impl Iterator<Item = &'a Batch>,
    cells: &Cells<'_>,
    entities: &EntityMap<Neighbours>,
) -> BTreeMap<u32, (Vec<Member>, Option<u64>)> {
    let mut groups = BTreeMap::<_, (Vec<_>, _)>::new();
    for batch in batches {
        let corners = batch.kind.topology.map_or(&[0][..], node_order::corners);
        for (element, &element_tag) in batch.tags.iter().enumerate() {
            let nodes = &batch.element(element)[..corners.len()];
            let vertices: Vec<_> = nodes.iter().map(|&node| cells.vertex_of_node[node as usize]).collect();
            let key = Key::new(&vertices, corners);
            let around = entities.get(key).filter(|_| !vertices.contains(&UNSET));
            for physical in &batch.groups {
                let (members, stray) = groups.entry(physical.tag).or_insert((Vec::new(), None));
                match around.and_then(|around| around.member(key.side() ^ usize::from(physical.is_reversed))) {
                    Some(member) => members.push(member),
                    None => *stray = stray.or(Some(element_tag)),
                }
            }
        }
    }
    groups
}
