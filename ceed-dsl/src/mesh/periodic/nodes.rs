//! The Lagrange nodes of a periodic mesh. Each lies on its master, and a cell may have a moved copy of it.

use super::Joined;
use super::motion::RigidMotion;
use crate::cell::DofLayout;
use crate::error::Result;
use crate::memory;
use crate::mesh::Mesh;
use crate::mesh::geometry::padded;
use crate::mesh::numbering::{Block, Numbering};

impl Joined {
    /// Tells `visit` of each node on a joined side, as its place in `[cell][i]` and its
    /// [placement](Self::placements). The cells have these `vertices`.
    pub fn for_each_node(&self, vertices: &Block, degree: usize, mut visit: impl FnMut(usize, usize)) {
        let layout = DofLayout::lagrange(vertices.topology, degree);
        for (n, cell) in vertices.cells().enumerate().filter(|(_, cell)| cell.iter().any(|&vertex| self.has(vertex))) {
            for entity in &layout.entities {
                if let Some((_, placement)) = self.master(cell, entity.corners) {
                    entity.by_symmetry[0].iter().for_each(|node| visit(n * layout.len + node, placement));
                }
            }
        }
    }
}

impl Mesh {
    /// Where the Lagrange `nodes` that [`number`](Self::number) gave lie, `[node][k]`. One on a joined side lies on
    /// the master, even if that is another rank's.
    pub(crate) fn positions_of(&self, nodes: &Numbering) -> Result<Vec<f64>> {
        let Some(joined) = self.joined() else {
            return self.geometry.positions_of(nodes);
        };
        let (dim, unjoined) = (self.space_dim(), self.vertices.raised_to(nodes.degree)?);
        let mut of_copies = self.geometry.positions_of(&unjoined)?;
        let mut is_moved = memory::filled(unjoined.num_nodes, false)?;
        let back: Vec<_> = joined.placements().iter().map(|placement| placement.motion.inverse()).collect();
        for (vertices, copies) in self.vertices.blocks.iter().zip(&unjoined.blocks) {
            joined.for_each_node(vertices, nodes.degree, |place, placement| {
                let copy = copies.offsets()[place] as usize;
                if back[placement] != RigidMotion::NONE && !std::mem::replace(&mut is_moved[copy], true) {
                    let position = &mut of_copies[copy * dim..][..dim];
                    position.copy_from_slice(&back[placement].apply(&padded(position))[..dim]);
                }
            });
        }
        let mut positions = memory::filled(nodes.num_nodes * dim, 0.0)?;
        // A master's own position comes last, since it has no rounding from the motion.
        for takes_moved in [true, false] {
            for (block, copies) in nodes.blocks.iter().zip(&unjoined.blocks) {
                let pairs =
                    block.offsets().iter().zip(copies.offsets()).map(|(&node, &copy)| (node as usize, copy as usize));
                for (node, copy) in pairs.filter(|&(_, copy)| is_moved[copy] == takes_moved) {
                    positions[node * dim..][..dim].copy_from_slice(&of_copies[copy * dim..][..dim]);
                }
            }
        }
        Ok(positions)
    }
}
