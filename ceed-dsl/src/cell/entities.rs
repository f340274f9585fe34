//! The corners, edges and faces of each cell, and the ways in which they can be turned.

use super::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};

type Entities = &'static [&'static [usize]];

const CORNERS: Entities = &[&[0], &[1], &[2], &[3], &[4], &[5], &[6], &[7]];

pub(crate) fn num_corners(topology: Topology) -> usize {
    match topology {
        Line | Quad | Hex => 1 << topology.dim(),
        Triangle | Tet => topology.dim() + 1,
        Prism => 6,
        Pyramid => 5,
    }
}

/// The cell's entities of a dimension below its own. Facets have outward normals.
#[rustfmt::skip]
pub(crate) fn entities(topology: Topology, dim: usize) -> Entities {
    match (topology, dim) {
        (_, 0) => &CORNERS[..num_corners(topology)],
        (Triangle, 1) => &[&[0, 1], &[1, 2], &[2, 0]],
        (Quad, 1) => &[&[2, 0], &[1, 3], &[0, 1], &[3, 2]],
        (Tet, 1) => &[&[0, 1], &[0, 2], &[0, 3], &[1, 2], &[1, 3], &[2, 3]],
        (Tet, 2) => &[&[0, 2, 1], &[0, 1, 3], &[0, 3, 2], &[1, 2, 3]],
        (Hex, 1) => &[
            &[0, 1], &[2, 3], &[4, 5], &[6, 7],
            &[0, 2], &[1, 3], &[4, 6], &[5, 7],
            &[0, 4], &[1, 5], &[2, 6], &[3, 7],
        ],
        (Hex, 2) => &[
            &[0, 4, 2, 6], &[1, 3, 5, 7],
            &[0, 1, 4, 5], &[2, 6, 3, 7],
            &[0, 2, 1, 3], &[4, 5, 6, 7],
        ],
        (Prism, 1) => &[&[0, 1], &[1, 2], &[2, 0], &[3, 4], &[4, 5], &[5, 3], &[0, 3], &[1, 4], &[2, 5]],
        (Prism, 2) => &[&[0, 2, 1], &[3, 4, 5], &[0, 1, 3, 4], &[1, 2, 4, 5], &[2, 0, 5, 3]],
        (Pyramid, 1) => &[&[0, 1], &[2, 3], &[0, 2], &[1, 3], &[0, 4], &[1, 4], &[2, 4], &[3, 4]],
        (Pyramid, 2) => &[&[0, 2, 1, 3], &[0, 1, 4], &[1, 3, 4], &[3, 2, 4], &[2, 0, 4]],
        _ => &[],
    }
}

/// The shape of a cell's edge or face; none for a corner.
pub(crate) fn entity_shape(corners: &[usize]) -> Option<Topology> {
    match corners.len() {
        2 => Some(Line),
        3 => Some(Triangle),
        4 => Some(Quad),
        _ => None,
    }
}

/// Every way to list an entity's corners. Those at even places keep its orientation.
#[rustfmt::skip]
#[inline(always)]
pub(crate) fn symmetries(num_corners: usize) -> Entities {
    match num_corners {
        1 => &[&[0]],
        2 => &[&[0, 1], &[1, 0]],
        3 => &[&[0, 1, 2], &[0, 2, 1], &[1, 2, 0], &[1, 0, 2], &[2, 0, 1], &[2, 1, 0]],
        _ => &[
            &[0, 1, 2, 3], &[0, 2, 1, 3], &[1, 3, 0, 2], &[1, 0, 3, 2],
            &[3, 2, 1, 0], &[3, 1, 2, 0], &[2, 0, 3, 1], &[2, 3, 0, 1],
        ],
    }
}
