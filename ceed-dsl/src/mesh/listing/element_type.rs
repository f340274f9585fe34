//! The kinds of element that can be listed, and their shape functions.

use crate::Topology::{self, Pyramid};
use crate::cell::{self, CellNodes, Position};
use crate::element::PyramidLagrange;
use crate::error::Result;
use crate::mesh::evaluate::lagrange_nodes;
use crate::mesh::node_order::NodeOrder;

pub(in crate::mesh) const MAX_ORDER: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mesh) struct ElementType {
    /// None for a point.
    pub topology: Option<Topology>,
    pub order: usize,
    pub num_nodes: usize,
}

impl ElementType {
    pub const POINT: Self = Self { topology: None, order: 1, num_nodes: 1 };

    pub fn complete(topology: Topology, order: usize) -> Self {
        Self { topology: Some(topology), order, num_nodes: cell::num_nodes(topology, order) }
    }

    /// The one of order 2 with nodes only on its edges, if the complete one has others.
    pub fn incomplete(topology: Topology) -> Option<Self> {
        let complete = Self::complete(topology, 2);
        let num_nodes = cell::num_corners(topology) + cell::entities(topology, 1).len();
        (topology.dim() > 1 && num_nodes < complete.num_nodes).then_some(Self { num_nodes, ..complete })
    }

    pub fn all(topology: Topology) -> impl Iterator<Item = Self> {
        (1..=MAX_ORDER).map(move |order| Self::complete(topology, order)).chain(Self::incomplete(topology))
    }

    pub fn dim(self) -> usize {
        self.topology.map_or(0, Topology::dim)
    }
}

/// Takes the positions of an element's listed nodes, which are evenly spaced in the reference
/// cell, to those of our nodes. The map that they describe stays the same.
pub(super) struct NodeConversion {
    /// For each of our nodes, the listed nodes that matter and their factors.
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
    pub fn apply(&self, listed: impl Fn(usize) -> [f64; 3], ours: &mut Vec<[f64; 3]>) {
        ours.clear();
        ours.extend(self.rows.iter().map(|row| {
            row.iter().fold([0.0; 3], |sum, &(node, factor)| {
                let point = listed(node);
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
