//! Gmsh's element types and their shape functions.

use super::cursor::Cursor;
use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use crate::cell::{self, CellNodes, Position};
use crate::element::PyramidLagrange;
use crate::error::{MeshError, Result};
use crate::mesh::evaluate::lagrange_nodes;
use crate::mesh::node_order::NodeOrder;

const POINT: i32 = 15;

/// The type numbers of orders 1 to 8.
const COMPLETE: [(Topology, [i32; 8]); 7] = [
    (Line, [1, 8, 26, 27, 28, 62, 63, 64]),
    (Triangle, [2, 9, 21, 23, 25, 42, 43, 44]),
    (Quad, [3, 10, 36, 37, 38, 47, 48, 49]),
    (Tet, [4, 11, 29, 30, 31, 71, 72, 73]),
    (Hex, [5, 12, 92, 93, 94, 95, 96, 97]),
    (Prism, [6, 13, 90, 91, 106, 107, 108, 109]),
    (Pyramid, [7, 14, 118, 119, 120, 121, 122, 123]),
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
                45 | 46 | 50 | 51 | 65 | 66 | 74 | 75 | 98 | 110 | 124 => "order above 8",
                20 | 22 | 24 | 32 | 33 | 39..=41 | 52..=61 | 79..=83 | 99..=105 | 111..=117 | 125..=131 | 137 => {
                    "incomplete, of order above 2"
                }
                140 => "trihedron",
                _ => "unknown",
            },
        })?)
    }

    fn from_code(code: i32) -> Option<Self> {
        let (topology, order, num_nodes) = match code {
            POINT => (None, 1, 1),
            16 => (Some(Quad), 2, 8),
            17 => (Some(Hex), 2, 20),
            18 => (Some(Prism), 2, 15),
            19 => (Some(Pyramid), 2, 13),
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
        let (given, missing) = positions.split_at(kind.num_nodes);
        let lattice = CellNodes::new(topology, kind.order);
        let pyramid =
            (topology == Pyramid).then(|| PyramidLagrange::on_nodes(kind.order, cell::equispaced(Pyramid, kind.order)));
        let row = |point: &[f64]| {
            let rational = pyramid.as_ref().map(|functions| functions.at([0; 3], point));
            let function = |node: Position| match &rational {
                Some(values) => values[lattice.number(node)],
                None => cell::equispaced_lagrange(topology, kind.order, node, point),
            };
            let factors = given.iter().map(|&node| {
                let through_missing = missing.iter().map(|&centre| function(centre) * serendipity(given, node, centre));
                function(node) + through_missing.sum::<f64>()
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

/// The factor of `node` in the `centre` of a quadrilateral or a hexahedron, which an incomplete element of order 2
/// lacks. That face or cell has those of the `given` nodes whose mirror image in the centre is given too.
fn serendipity(given: &[Position], node: Position, centre: Position) -> f64 {
    let is_around = |a: &Position| given.iter().any(|b| (0..3).all(|k| a[k] + b[k] == 2 * centre[k]));
    let is_corner = |a: &Position| a.iter().all(|steps| steps % 2 == 0);
    match (is_around(&node), is_corner(&node)) {
        (false, _) => 0.0,
        (true, true) => -0.25,
        (true, false) => 2.0 / given.iter().filter(|a| is_corner(a) && is_around(a)).count() as f64,
    }
}
