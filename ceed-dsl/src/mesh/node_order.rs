//! The orders in which file formats list a cell's nodes.

use crate::Topology::{self, Hex, Line, Quad, Tet, Triangle};
use crate::cell::{self, CellNodes, Position};

/// Both list the corners, then the nodes inside each edge, each face and the cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeOrder {
    Gmsh,
    #[cfg(feature = "vtu")]
    Vtk,
}

impl NodeOrder {
    /// The position of each node, in the format's order.
    pub fn positions(self, topology: Topology, degree: usize) -> Vec<Position> {
        if degree == 0 {
            return vec![[0; 3]];
        }
        let cell = CellNodes::new(topology, degree);
        let corners = corners(topology);
        let mut positions: Vec<_> = corners.iter().map(|&corner| cell.embed(&[corner], [0; 3])).collect();
        for entity in self.edges_and_faces(topology) {
            // The formats list a face's corners around it, so its second axis ends at the last.
            let (shape, axes) = match **entity {
                [a, b] => (Line, vec![a, b]),
                [a, b, c] => (Triangle, vec![a, b, c]),
                _ => (Quad, vec![entity[0], entity[1], entity[3]]),
            };
            let axes: Vec<_> = axes.into_iter().map(|corner| corners[corner]).collect();
            let inside = self.interior(shape, degree);
            positions.extend(inside.into_iter().map(|local| cell.embed(&axes, local)));
        }
        positions.extend(self.interior(topology, degree));
        positions
    }

    fn interior(self, shape: Topology, degree: usize) -> Vec<Position> {
        let Some(inner) = degree.checked_sub(cell::interior_shrink(shape)) else {
            return Vec::new();
        };
        let is_nested = !shape.is_tensor() || (self == Self::Gmsh && shape != Line);
        let positions = if is_nested { self.positions(shape, inner) } else { cell::lattice(shape, inner) };
        positions.into_iter().map(|position| cell::inset(shape, position)).collect()
    }

    /// In the format's own corner numbers.
    #[rustfmt::skip]
    fn edges_and_faces(self, topology: Topology) -> &'static [&'static [usize]] {
        match (self, topology) {
            (_, Line) => &[],
            (_, Triangle) => &[&[0, 1], &[1, 2], &[2, 0]],
            (Self::Gmsh, Quad) => &[&[0, 1], &[1, 2], &[2, 3], &[3, 0]],
            (Self::Gmsh, Tet) => &[
                &[0, 1], &[1, 2], &[2, 0], &[3, 0], &[3, 2], &[3, 1],
                &[0, 2, 1], &[0, 1, 3], &[0, 3, 2], &[3, 1, 2],
            ],
            (Self::Gmsh, Hex) => &[
                &[0, 1], &[0, 3], &[0, 4], &[1, 2], &[1, 5], &[2, 3],
                &[2, 6], &[3, 7], &[4, 5], &[4, 7], &[5, 6], &[6, 7],
                &[0, 3, 2, 1], &[0, 1, 5, 4], &[0, 4, 7, 3],
                &[1, 2, 6, 5], &[2, 3, 7, 6], &[4, 5, 6, 7],
            ],
            #[cfg(feature = "vtu")]
            (Self::Vtk, Quad) => &[&[0, 1], &[1, 2], &[3, 2], &[0, 3]],
            #[cfg(feature = "vtu")]
            (Self::Vtk, Tet) => &[
                &[0, 1], &[1, 2], &[2, 0], &[0, 3], &[1, 3], &[2, 3],
                &[0, 1, 3], &[2, 3, 1], &[0, 3, 2], &[0, 2, 1],
            ],
            // In a file of version 2.1 or later, VTK would expect the last two edges swapped.
            #[cfg(feature = "vtu")]
            (Self::Vtk, Hex) => &[
                &[0, 1], &[1, 2], &[3, 2], &[0, 3], &[4, 5], &[5, 6],
                &[7, 6], &[4, 7], &[0, 4], &[1, 5], &[3, 7], &[2, 6],
                &[0, 3, 7, 4], &[1, 2, 6, 5], &[0, 1, 5, 4],
                &[3, 2, 6, 7], &[0, 1, 2, 3], &[4, 5, 6, 7],
            ],
        }
    }
}

/// Our number of each of the formats' corners. The map is its own inverse.
pub(crate) fn corners(topology: Topology) -> &'static [usize] {
    let order: &[usize] = if matches!(topology, Quad | Hex) { &[0, 1, 3, 2, 4, 5, 7, 6] } else { &[0, 1, 2, 3] };
    &order[..cell::num_corners(topology)]
}
