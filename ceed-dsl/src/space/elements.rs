//! The restrictions of a region's elements.

use super::Space;
use crate::cell::{self, CellNodes};
use crate::element::Family;
use crate::error::{MeshError, Result};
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

impl Space {
    /// All the cells of a mesh that has one shape of them.
    pub fn cells(&self) -> Result<Elements> {
        if let [first, second, ..] = self.mesh.topologies().collect::<Vec<_>>()[..] {
            return Err(MeshError::SeveralShapes { first, second }.into());
        }
        Ok(self.elements(&self.mesh.cells())?.remove(0))
    }

    /// The elements of a region, in one part for each shape. All parts index the same vectors.
    ///
    /// Spaces on one mesh give the same elements in the same order. Only Lagrange spaces have elements on
    /// facets and edges.
    pub fn elements(&self, region: &Region) -> Result<Vec<Elements>> {
        let parts = self.elements_or_empty(region)?;
        // On a part, every rank needs an operator to build and to take part with.
        Ok(if region.num_elem() == 0 && self.mesh.part.is_none() { Vec::new() } else { parts })
    }

    /// Like [`Self::elements`], but an empty region has a part with no elements.
    pub(super) fn elements_or_empty(&self, region: &Region) -> Result<Vec<Elements>> {
        self.check_mesh(region)?;
        self.check_declared()?;
        let is_of_facets = region.dim < self.mesh.dim();
        if region.dim == 0 {
            return Err(MeshError::PointRegion.into());
        } else if is_of_facets && self.family != Family::Lagrange {
            return Err(MeshError::FacetElements { family: self.family.to_string(), dim: region.dim }.into());
        }
        let dofs = restrict(&self.nodes, region)?;
        let nodes = restrict(&self.mesh.geometry.nodes, region)?;
        let part = |(dofs, nodes): (Block, Block)| {
            let rule = self.quadrature.rule(dofs.topology)?;
            nodes.restriction.set_is_of_facets(is_of_facets);
            Ok(Elements {
                dofs: dofs.restriction,
                shape: self.family.basis(self.degree(), &rule)?,
                nodes: nodes.restriction,
                map: Basis::lagrange(self.mesh.geometry_degree(), &rule)?,
            })
        };
        dofs.into_iter().zip(nodes).map(part).collect()
    }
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
    let block = |topology: Topology| {
        if let Some(number) = nodes.blocks.iter().position(|block| block.topology == topology) {
            let restriction = nodes.blocks[number].restriction.of_elements(&region.cells_of(number, 0)?)?;
            return Ok(Block { topology, restriction });
        }
        let members = memory::collect(members.iter().copied().filter(|member| shape(member) == topology))?;
        let all = at_nodes(nodes, region.dim, &members, |block, place| block.offsets()[place])?;
        let size = cell::num_nodes(topology, nodes.degree);
        let cells = &nodes.blocks[0].restriction;
        let mut own =
            Restriction::from_offsets(size, cells.num_comp(), nodes.num_nodes, Components::Interleaved, &all)?;
        // The blocks that have rotations all have the same matrices.
        if let Some(rotations) = nodes.blocks.iter().find_map(|block| block.restriction.rotations()) {
            let index = |block: &Block, place: usize| block.restriction.rotations().map_or(0, |own| own.indices[place]);
            own = own.rotated(rotations.with_indices(at_nodes(nodes, region.dim, &members, index)?));
        }
        Ok(Block { topology, restriction: own.within(cells.addressing().start, cells.l_size())? })
    };
    shapes.into_iter().map(block).collect()
}

/// A `value` for each Lagrange node of some facets or edges, `[member][i]`, from its block and its place in `[cell][i]`.
fn at_nodes<T>(
    nodes: &Numbering,
    dim: usize,
    members: &[Member],
    value: impl Fn(&Block, usize) -> T,
) -> Result<Vec<T>> {
    let mut values = Vec::new();
    // Quadrilaterals and triangles both have lines as facets.
    for members in members.chunk_by(|a, b| a.block == b.block) {
        let block = &nodes.blocks[members[0].block as usize];
        let cell = CellNodes::new(block.topology, nodes.degree);
        let by_entity: Vec<_> = cell::entities(block.topology, dim).iter().map(|entity| cell.on(entity)).collect();
        memory::reserve(&mut values, members.iter().map(|member| by_entity[member.entity as usize].len()).sum())?;
        for member in members {
            let first = member.cell as usize * cell.len();
            values.extend(by_entity[member.entity as usize].iter().map(|&node| value(block, first + node)));
        }
    }
    Ok(values)
}
