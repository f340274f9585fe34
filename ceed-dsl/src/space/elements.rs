//! The restrictions of a region's elements.

use crate::cell::{self, CellNodes};
use crate::error::Result;
use crate::mesh::numbering::{Block, Numbering};
use crate::mesh::region::{Member, Region};
use crate::{Basis, Components, Restriction, Topology, memory};

/// Elements of one shape: what an operator binds, besides [`Mesh::coordinates`](crate::Mesh::coordinates).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Elements {
    /// The restriction of the space's vectors.
    pub dofs: Restriction,
    /// The space's basis.
    pub shape: Basis,
    /// The restriction of the coordinates.
    pub nodes: Restriction,
    /// The basis of the coordinates, on the same rule.
    pub map: Basis,
}

/// The nodes of a region's elements, by shape.
pub(super) fn restrict(nodes: &Numbering, region: &Region) -> Result<Vec<Block>> {
    let Some(members) = &region.members else {
        return Ok(nodes.blocks.clone());
    };
    let shape = |member: &Member| {
        let cell = nodes.blocks[member.block as usize].topology;
        let entity = cell::entities(cell, region.dim).get(member.entity as usize);
        entity.and_then(|corners| cell::entity_shape(corners)).unwrap_or(cell)
    };
    let mut shapes = Vec::new();
    let placeholder = members.is_empty().then_some(&Member { block: 0, cell: 0, entity: 0 });
    for shape in members.iter().chain(placeholder).map(shape) {
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    let num_comp = nodes.blocks[0].restriction.num_comp();
    let block = |topology: Topology| {
        let members = memory::collect(members.iter().copied().filter(|member| shape(member) == topology))?;
        let mut all = Vec::new();
        // Quadrilaterals and triangles both have lines as facets.
        for members in members.chunk_by(|a, b| a.block == b.block) {
            let more = offsets(nodes, region.dim, members)?;
            memory::reserve(&mut all, more.len())?;
            all.extend(more);
        }
        let size = cell::num_nodes(topology, nodes.degree);
        let restriction = Restriction::from_offsets(size, num_comp, nodes.num_nodes, Components::Interleaved, &all)?;
        Ok(Block { topology, restriction })
    };
    shapes.into_iter().map(block).collect()
}

/// The nodes of members of one block, `[member][i]`.
pub(super) fn offsets(nodes: &Numbering, dim: usize, members: &[Member]) -> Result<Vec<u32>> {
    let block = &nodes.blocks[members[0].block as usize];
    let cell = CellNodes::new(block.topology, nodes.degree);
    let by_entity: Vec<Vec<usize>> = if dim == block.topology.dim() {
        vec![(0..cell.len()).collect()]
    } else {
        cell::entities(block.topology, dim).iter().map(|entity| cell.on(entity)).collect()
    };
    let mut offsets =
        memory::with_capacity(members.iter().map(|member| by_entity[member.entity as usize].len()).sum())?;
    for member in members {
        let cell = block.cell(member.cell as usize);
        offsets.extend(by_entity[member.entity as usize].iter().map(|&node| cell[node]));
    }
    Ok(offsets)
}
