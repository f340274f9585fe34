//! The coordinates of a mesh, as a continuous Lagrange field.

use super::evaluate::Evaluator;
use super::jacobian::{Jacobians, refuse_inverted};
use super::numbering::Numbering;
use crate::backend::vector::DeviceCopies;
use crate::error::Result;
use crate::memory;

pub(crate) struct Geometry {
    pub space_dim: usize,
    pub nodes: Numbering,
    /// `[node][k]`
    pub coordinates: Vec<f64>,
    /// The coordinates, as operators share them.
    pub on_devices: DeviceCopies,
}

impl Geometry {
    pub fn new(nodes: &Numbering, space_dim: usize, coordinates: Vec<f64>) -> Result<Self> {
        Ok(Self {
            space_dim,
            nodes: nodes.with_components(space_dim)?,
            coordinates,
            on_devices: DeviceCopies::default(),
        })
    }

    /// Replaces `positions` by those of some of the nodes.
    pub fn gather(&self, nodes: &[u32], positions: &mut Vec<[f64; 3]>) {
        let point = |&node: &u32| padded(&self.coordinates[node as usize * self.space_dim..][..self.space_dim]);
        positions.clear();
        positions.extend(nodes.iter().map(point));
    }

    /// Where the nodes of another numbering of the same cells lie, `[node][k]`.
    pub fn positions_of(&self, target: &Numbering) -> Result<Vec<f64>> {
        let dim = self.space_dim;
        let mut positions = memory::filled(target.num_nodes * dim, 0.0)?;
        if target.degree == self.nodes.degree {
            positions.copy_from_slice(&self.coordinates);
            return Ok(positions);
        }
        let mut nodal = Vec::new();
        for (own, block) in self.nodes.blocks.iter().zip(&target.blocks) {
            let mut map = Evaluator::at_nodes(own.topology, self.nodes.degree, target.degree)?;
            for (own_nodes, nodes) in own.cells().zip(block.cells()) {
                self.gather(own_nodes, &mut nodal);
                for (&node, point) in nodes.iter().zip(map.values(&nodal)) {
                    let position = &mut positions[node as usize * dim..][..dim];
                    position.iter_mut().zip(point).for_each(|(to, from)| *to = *from);
                }
            }
        }
        Ok(positions)
    }

    /// Refuses a cell that is tangled, flat or left-handed.
    pub fn check_cells(&self) -> Result<()> {
        let (mut nodal, mut inverted, mut count) = (Vec::new(), Vec::new(), 0);
        for block in &self.nodes.blocks {
            let mut jacobians = Jacobians::for_checks(block.topology, self.nodes.degree)?;
            for nodes in block.cells() {
                count += 1;
                self.gather(nodes, &mut nodal);
                if jacobians.is_mirrored(&nodal, count)? && block.topology.dim() == self.space_dim {
                    inverted.push(count);
                }
            }
        }
        Ok(refuse_inverted(inverted.into_iter(), count as usize)?)
    }
}

/// A point with zeros for the coordinates that it lacks.
#[inline]
pub(crate) fn padded(point: &[f64]) -> [f64; 3] {
    std::array::from_fn(|k| point.get(k).copied().unwrap_or(0.0))
}
