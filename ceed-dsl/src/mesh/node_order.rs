//! The orders in which file formats list a cell's nodes.

use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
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
            let inside = self.interior(topology, shape, degree);
            positions.extend(inside.into_iter().map(|local| cell.embed(&axes, local)));
        }
        positions.extend(self.interior(topology, topology, degree));
        positions
    }

    /// The nodes inside a `shape` that is a `cell` or one of its edges or faces.
    fn interior(self, cell: Topology, shape: Topology, degree: usize) -> Vec<Position> {
        let Some(inner) = degree.checked_sub(cell::interior_shrink(shape)) else {
            return Vec::new();
        };
        let is_nested = shape != Line && (self == Self::Gmsh || cell.is_simplex());
        let positions = match (shape, is_nested) {
            (Prism, true) => {
                let line = self.positions(Line, inner + 1);
                let column = |[i, j, _]: Position| line.iter().map(move |&[k, ..]| [i, j, k]);
                self.positions(Triangle, inner).into_iter().flat_map(column).collect()
            }
            (Prism, false) => {
                let layer = |k| cell::lattice(Triangle, inner).into_iter().map(move |[i, j, _]| [i, j, k]);
                (0..=inner + 1).flat_map(layer).collect()
            }
            (_, true) => self.positions(shape, inner),
            (_, false) => cell::lattice(shape, inner),
        };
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
            (Self::Gmsh, Prism) => &[
                &[0, 1], &[0, 2], &[0, 3], &[1, 2], &[1, 4], &[2, 5], &[3, 4], &[3, 5], &[4, 5],
                &[0, 2, 1], &[3, 4, 5], &[0, 1, 4, 3], &[0, 3, 5, 2], &[1, 2, 5, 4],
            ],
            // VTK has only the corners.
            (_, Pyramid) => &[
                &[0, 1], &[0, 3], &[0, 4], &[1, 2], &[1, 4], &[2, 3], &[2, 4], &[3, 4],
                &[0, 1, 4], &[3, 0, 4], &[1, 2, 4], &[2, 3, 4], &[0, 3, 2, 1],
            ],
            #[cfg(feature = "vtu")]
            (Self::Vtk, Prism) => &[
                &[0, 1], &[1, 2], &[2, 0], &[3, 4], &[4, 5], &[5, 3], &[0, 3], &[1, 4], &[2, 5],
                &[0, 1, 2], &[3, 4, 5], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5],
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
    let order: &[usize] =
        if matches!(topology, Quad | Hex | Pyramid) { &[0, 1, 3, 2, 4, 5, 7, 6] } else { &[0, 1, 2, 3, 4, 5] };
    &order[..cell::num_corners(topology)]
}
