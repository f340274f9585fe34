//! The unknowns that lie on a region.

use super::Space;
use crate::error::{MeshError, Result};
use crate::mesh::Region;
use crate::{cell, memory};

impl Space {
    /// The places in a vector of every unknown on a region, ascending. Collective.
    ///
    /// On facets, those of a Nédélec space make up the tangential part of its function, and those of a
    /// Raviart-Thomas space the normal part. A discontinuous space has none there.
    pub fn dofs_on(&self, region: &Region) -> Result<Vec<usize>> {
        let components = |node| self.index(node, 0)..self.index(node + 1, 0);
        memory::collect(self.nodes_on(region)?.into_iter().flat_map(components))
    }

    /// The places in a vector of one component on a region, ascending. Collective.
    ///
    /// It fails where a [periodic rotation](Self::with_vector) mixes that component with others.
    pub fn component_dofs_on(&self, region: &Region, comp: usize) -> Result<Vec<usize>> {
        let num_comp = self.num_comp;
        if self.family.is_vector() {
            return Err(MeshError::VectorComponent { family: self.family.to_string() }.into());
        } else if comp >= num_comp {
            return Err(MeshError::Component { comp, num_comp }.into());
        }
        let nodes = self.nodes_on(region)?;
        self.check_keeps_apart(region, comp)?;
        memory::collect(nodes.into_iter().map(|node| self.index(node, comp)))
    }

    pub(super) fn index(&self, node: usize, comp: usize) -> usize {
        self.start + node * self.num_comp + comp
    }

    fn nodes_on(&self, region: &Region) -> Result<Vec<usize>> {
        self.check_mesh(region)?;
        let Some(members) = &region.members else {
            return memory::collect(0..self.num_nodes());
        };
        let mut nodes = Vec::new();
        for members in members.chunk_by(|a, b| a.block == b.block) {
            let block = &self.nodes.blocks[members[0].block as usize];
            let by_entity = self.local_dofs(members[0].block as usize, region.dim);
            for member in members {
                let (cell, locals) = (block.cell(member.cell as usize), &by_entity[member.entity as usize]);
                memory::reserve(&mut nodes, locals.len())?;
                nodes.extend(locals.iter().map(|&local| cell[local] as usize));
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        if self.mesh.part.is_some() { self.on_any_rank(&nodes) } else { Ok(nodes) }
    }

    /// The unknowns of a block's element on each of its entities of a dimension, or on the cell itself.
    pub(super) fn local_dofs(&self, block: usize, dim: usize) -> Vec<Vec<usize>> {
        let (topology, layout) = (self.nodes.blocks[block].topology, &self.layouts[block]);
        if dim == topology.dim() {
            return vec![(0..layout.len).collect()];
        }
        cell::entities(topology, dim).iter().map(|corners| layout.on(corners)).collect()
    }

    /// The nodes that any rank lists, all ascending. One may have a node of a region and none of its elements.
    fn on_any_rank(&self, nodes: &[usize]) -> Result<Vec<usize>> {
        let is_first =
            |index: &usize| self.range().contains(index) && (index - self.start).is_multiple_of(self.num_comp);
        let own = nodes.iter().map(|&node| self.index(node, 0));
        let mut candidates = memory::collect(own.chain(self.halo.shared().filter(is_first)))?;
        candidates.sort_unstable();
        candidates.dedup();
        let node = |index: &usize| (index - self.start) / self.num_comp;
        let mark = |index| f64::from(nodes.binary_search(&node(index)).is_ok());
        let mut marks = memory::collect(candidates.iter().map(mark))?;
        self.halo.of_entries(&candidates).sum_on_host(&mut marks)?;
        memory::collect(candidates.iter().zip(marks).filter(|&(_, mark)| mark > 0.0).map(|(index, _)| node(index)))
    }
}
