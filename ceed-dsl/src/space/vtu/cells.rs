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
        let nodes = CellNodes::new(block.topology, points.degree);
        let positions = NodeOrder::Vtk.positions(block.topology, points.degree);
        let order: Vec<_> = positions.into_iter().map(|position| nodes.number(position)).collect();
        memory::reserve(&mut connectivity, block.offsets().len())?;
        memory::reserve(&mut offsets, block.len())?;
        memory::reserve(&mut types, block.len())?;
        for cell in block.cells() {
            connectivity.extend(order.iter().map(|&node| u64::from(cell[node])));
            offsets.push(connectivity.len() as u64);
        }
        let kind = match block.topology {
            Topology::Line => CellType::LagrangeCurve,
            Topology::Quad => CellType::LagrangeQuadrilateral,
            Topology::Hex => CellType::LagrangeHexahedron,
            Topology::Triangle => CellType::LagrangeTriangle,
            Topology::Tet => CellType::LagrangeTetrahedron,
        };
        types.resize(offsets.len(), kind);
    }
    Ok(Cells { cell_verts: VertexNumbers::XML { connectivity, offsets }, types })
}
