//! Gmsh's element types and their shape functions.

use super::cursor::Cursor;
use crate::Topology::{self, Hex, Line, Quad, Tet, Triangle};
use crate::cell::{self, Position};
use crate::error::{MeshError, Result};
use crate::mesh::evaluate::lagrange_nodes;
use crate::mesh::node_order::NodeOrder;

const POINT: i32 = 15;

/// The type numbers of orders 1 to 8.
const COMPLETE: [(Topology, [i32; 8]); 5] = [
    (Line, [1, 8, 26, 27, 28, 62, 63, 64]),
    (Triangle, [2, 9, 21, 23, 25, 42, 43, 44]),
    (Quad, [3, 10, 36, 37, 38, 47, 48, 49]),
    (Tet, [4, 11, 29, 30, 31, 71, 72, 73]),
    (Hex, [5, 12, 92, 93, 94, 95, 96, 97]),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ElementType {
    /// None for a point.
    pub topology: Option<Topology>,
    pub order: usize,
    pub num_nodes: usize,
}

impl ElementType {
    /// Reads a type's number.
    pub fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let code = cursor.int("an element type")?;
        Ok(Self::from_code(code).ok_or_else(|| MeshError::ElementType {
            place: cursor.place(),
            code,
            name: match code {
                6 | 13 | 18 | 90 | 91 | 106..=117 => "prism",
                7 | 14 | 19 | 118..=132 => "pyramid",
                45 | 46 | 50 | 51 | 65 | 66 | 74 | 75 | 98 => "order above 8",
                20 | 22 | 24 | 32 | 33 | 39..=41 | 52..=61 | 79..=83 | 99..=105 | 137 => "incomplete, of order above 2",
                _ => "unknown",
            },
        })?)
    }

    fn from_code(code: i32) -> Option<Self> {
        let (topology, order, num_nodes) = match code {
            POINT => (None, 1, 1),
            16 => (Some(Quad), 2, 8),
            17 => (Some(Hex), 2, 20),
            _ => COMPLETE.iter().find_map(|&(topology, codes)| {
                let order = 1 + codes.iter().position(|&known| known == code)?;
                Some((Some(topology), order, cell::num_nodes(topology, order)))
            })?,
        };
        Some(Self { topology, order, num_nodes })
    }

    pub fn dim(self) -> usize {
        self.topology.map_or(0, Topology::dim)
    }
}

/// Takes the positions of an element's nodes in the file, which are evenly spaced in the reference
/// cell, to those of our nodes. The map that they describe stays the same.
pub(super) struct NodeConversion {
    /// For each of our nodes, the file's nodes that matter and their factors.
    rows: Vec<Vec<(usize, f64)>>,
}

impl NodeConversion {
    pub fn new(topology: Topology, kind: ElementType, degree: usize) -> Result<Self> {
        let positions = NodeOrder::Gmsh.positions(topology, kind.order);
        let is_complete = kind.num_nodes == positions.len();
        let row = |point: &[f64]| {
            let factors = positions[..kind.num_nodes].iter().map(|&node| match is_complete {
                true => cell::equispaced_lagrange(topology, kind.order, node, point),
                false => serendipity(node, point),
            });
            factors.enumerate().filter(|(_, factor)| factor.abs() > 1e-15).collect()
        };
        Ok(Self { rows: lagrange_nodes(topology, degree)?.chunks(topology.dim()).map(row).collect() })
    }

    /// Replaces `ours` by our nodes' positions.
    pub fn apply(&self, in_file: impl Fn(usize) -> [f64; 3], ours: &mut Vec<[f64; 3]>) {
        ours.clear();
        ours.extend(self.rows.iter().map(|row| {
            row.iter().fold([0.0; 3], |sum, &(node, factor)| {
                let point = in_file(node);
                std::array::from_fn(|k| sum[k] + factor * point[k])
            })
        }));
    }
}

/// The function of the 8-node quadrilateral or the 20-node hexahedron that is 1 at `node`.
fn serendipity(node: Position, point: &[f64]) -> f64 {
    let (mut product, mut corner_term, mut is_corner) = (1.0, 1.0, true);
    for (&steps, x) in node.iter().zip(point) {
        let towards = (steps as f64 - 1.0) * x;
        is_corner &= steps != 1;
        product *= if steps == 1 { 1.0 - x * x } else { (1.0 + towards) / 2.0 };
        corner_term += towards - 1.0;
    }
    if is_corner { product * corner_term } else { product }
}
