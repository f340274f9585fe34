//! A mesh's cells as VTK lists them.

use std::io;
use std::iter::repeat_n;

use super::xml::{Xml, array_attributes};
use crate::Topology;
use crate::cell::CellNodes;
use crate::error::Result;
use crate::mesh::node_order::NodeOrder;
use crate::mesh::numbering::Numbering;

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
        self.counts().sum()
    }

    /// For each of our cells, how many show it.
    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.points.blocks.iter().zip(&self.pieces).flat_map(|(block, (_, pieces))| repeat_n(pieces.len(), block.len()))
    }

    pub fn write(&self, xml: &mut Xml<'_>) -> Result<()> {
        let mut num_nodes = 0;
        for (block, (_, pieces)) in self.points.blocks.iter().zip(&self.pieces) {
            num_nodes += block.len() * pieces.len() * pieces[0].len();
        }
        // meshio fails on unsigned numbers of nodes.
        xml.array(&array_attributes("Int64", "connectivity", 1), 8 * num_nodes, &|bytes| {
            self.for_each(&mut |_, cell, piece| {
                piece.iter().try_for_each(|&node| bytes.write_all(&i64::from(cell[node]).to_ne_bytes()))
            })
        })?;
        xml.array(&array_attributes("Int64", "offsets", 1), 8 * self.len(), &|bytes| {
            let mut end = 0;
            self.for_each(&mut |_, _, piece| {
                end += piece.len() as i64;
                bytes.write_all(&end.to_ne_bytes())
            })
        })?;
        xml.array(&array_attributes("UInt8", "types", 1), self.len(), &|bytes| {
            self.for_each(&mut |kind, _, _| bytes.write_all(&[kind as u8]))
        })
    }

    fn for_each(&self, visit: &mut Visitor<'_>) -> io::Result<()> {
        for (block, (kind, pieces)) in self.points.blocks.iter().zip(&self.pieces) {
            for cell in block.cells() {
                pieces.iter().try_for_each(|piece| visit(*kind, cell, piece))?;
            }
        }
        Ok(())
    }
}

/// It gets a VTK cell's type, the points of our cell, and which of those the VTK cell has.
type Visitor<'a> = dyn FnMut(CellType, &[u32], &[usize]) -> io::Result<()> + 'a;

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
