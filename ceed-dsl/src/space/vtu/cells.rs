//! A mesh's cells as VTK lists them.

use super::xml::Xml;
use crate::cell::CellNodes;
use crate::error::Result;
use crate::mesh::node_order::NodeOrder;
use crate::mesh::numbering::Numbering;
use crate::{Topology, memory};

/// The VTK cells that show those of a mesh.
pub(super) struct Cells<'a> {
    points: &'a Numbering,
    /// The [`pieces`] of each block.
    pieces: Vec<(CellType, Vec<Vec<usize>>)>,
}

/// VTK's numbers.
#[derive(Clone, Copy)]
enum CellType {
    Pyramid = 14,
    LagrangeCurve = 68,
    LagrangeTriangle = 69,
    LagrangeQuadrilateral = 70,
    LagrangeTetrahedron = 71,
    LagrangeHexahedron = 72,
    LagrangeWedge = 73,
}

impl<'a> Cells<'a> {
    pub fn new(points: &'a Numbering) -> Self {
        Self { points, pieces: points.blocks.iter().map(|block| pieces(block.topology, points.degree)).collect() }
    }

    pub fn len(&self) -> usize {
        self.points.blocks.iter().zip(&self.pieces).map(|(block, (_, pieces))| block.len() * pieces.len()).sum()
    }

    pub fn write(&self, xml: &mut Xml<'_>) -> Result<()> {
        let (mut connectivity, mut offsets) = (Vec::new(), memory::with_capacity(self.len())?);
        let mut types = memory::with_capacity(self.len())?;
        for (block, (kind, pieces)) in self.points.blocks.iter().zip(&self.pieces) {
            memory::reserve(&mut connectivity, block.len() * pieces.len() * pieces[0].len())?;
            for cell in block.cells() {
                for piece in pieces {
                    connectivity.extend(piece.iter().map(|&node| i64::from(cell[node])));
                    offsets.push(connectivity.len() as i64);
                }
            }
            types.resize(offsets.len(), *kind as u8);
        }
        // meshio fails on unsigned numbers of nodes.
        xml.array("Int64", "connectivity", 1, bytemuck::cast_slice(&connectivity))?;
        xml.array("Int64", "offsets", 1, bytemuck::cast_slice(&offsets))?;
        xml.array("UInt8", "types", 1, &types)
    }
}

/// The type of the VTK cells that show one of ours, and the nodes of each.
fn pieces(topology: Topology, degree: usize) -> (CellType, Vec<Vec<usize>>) {
    let nodes = CellNodes::new(topology, degree);
    let kind = match topology {
        Topology::Line => CellType::LagrangeCurve,
        Topology::Quad => CellType::LagrangeQuadrilateral,
        Topology::Hex => CellType::LagrangeHexahedron,
        Topology::Triangle => CellType::LagrangeTriangle,
        Topology::Tet => CellType::LagrangeTetrahedron,
        Topology::Prism => CellType::LagrangeWedge,
        Topology::Pyramid if degree == 1 => CellType::Pyramid,
        // VTK has no Lagrange pyramid, but two tetrahedra have the same nodes.
        Topology::Pyramid => {
            let positions = NodeOrder::Vtk.positions(Topology::Tet, degree);
            let half = |corners: [usize; 4]| {
                positions.iter().map(|&local| nodes.number(nodes.embed(&corners, local))).collect()
            };
            return (CellType::LagrangeTetrahedron, vec![half([0, 1, 3, 4]), half([0, 3, 2, 4])]);
        }
    };
    let positions = NodeOrder::Vtk.positions(topology, degree);
    (kind, vec![positions.into_iter().map(|position| nodes.number(position)).collect()])
}
