//! A mesh's cells as VTK lists them.

use vtkio::model::{CellType, Cells, VertexNumbers};

use crate::cell::CellNodes;
use crate::error::Result;
use crate::mesh::node_order::NodeOrder;
use crate::mesh::numbering::Numbering;
use crate::{Topology, memory};

pub(super) fn lagrange_cells(points: &Numbering) -> Result<Cells> {
    let (mut connectivity, mut offsets, mut types) = (Vec::new(), Vec::new(), Vec::new());
    for block in &points.blocks {
        let (kind, pieces) = pieces(block.topology, points.degree);
        memory::reserve(&mut connectivity, block.len() * pieces.concat().len())?;
        memory::reserve(&mut offsets, block.len() * pieces.len())?;
        memory::reserve(&mut types, block.len() * pieces.len())?;
        for cell in block.cells() {
            for piece in &pieces {
                connectivity.extend(piece.iter().map(|&node| u64::from(cell[node])));
                offsets.push(connectivity.len() as u64);
            }
        }
        types.resize(offsets.len(), kind);
    }
    Ok(Cells { cell_verts: VertexNumbers::XML { connectivity, offsets }, types })
}

/// How many numbers describe the cells: their nodes, and an offset and a type for each.
pub(super) fn num_entries(points: &Numbering) -> usize {
    let of_cell = |topology| pieces(topology, points.degree).1.iter().map(|piece| piece.len() + 2).sum::<usize>();
    points.blocks.iter().map(|block| block.len() * of_cell(block.topology)).sum()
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
