//! The tables for one way to cut one shape of cell.

use crate::Rule;
use crate::cell::{self, CellNodes, Position, Topology};
use crate::error::Result;
use crate::mesh::evaluate::{Evaluator, lagrange_nodes};
use crate::rule::lobatto_nodes;

pub(super) struct Split {
    pub children: Vec<Child>,
    /// The parent's geometry at the nodes of all its children.
    pub at_nodes: Evaluator<3>,
    /// `[dimension][entity]`: the children, each with an entity of its own, that make up one of the parent's.
    pub pieces: Vec<Vec<Vec<(usize, u8)>>>,
}

pub(super) struct Child {
    pub topology: Topology,
    /// Among the parent's nodes of degree 2.
    pub corners: Vec<usize>,
    /// The nodes of its geometry, among the points of [`Split::at_nodes`].
    pub nodes: Vec<usize>,
}

impl Split {
    /// For a geometry of `degree`.
    pub fn new(parent: Topology, diagonal: usize, degree: usize) -> Result<Self> {
        let (lattice, reference) = (CellNodes::new(parent, 2), cell::equispaced(parent, 2));
        let (mut children, mut points) = (Vec::new(), Vec::new());
        for cell::Child { topology, corners: positions } in cell::children(parent, diagonal) {
            let corners: Vec<_> = positions.iter().map(|&position| lattice.number(position)).collect();
            let nodes = if parent.is_tensor() {
                in_grid(parent, degree, positions[0])
            } else {
                let (dim, first) = (parent.dim(), points.len() / parent.dim());
                let corners: Vec<_> = corners.iter().map(|&corner| &reference[corner * dim..][..dim]).collect();
                points.extend(nodes_between(topology, degree, &corners)?);
                (first..points.len() / dim).collect()
            };
            children.push(Child { topology, corners, nodes });
        }
        let rule = if parent.is_tensor() {
            let half = |shift: f64| lobatto_nodes(degree).into_iter().map(move |x| (x + shift) / 2.0);
            Rule::unweighted_grid(parent.dim(), &half(-1.0).chain(half(1.0).skip(1)).collect::<Vec<_>>())?
        } else {
            Rule::unweighted(parent, &points)?
        };
        let of_dim =
            |dim| cell::entities(parent, dim).iter().map(|entity| tiles(&children, dim, &lattice.on(entity))).collect();
        let whole = vec![(0..children.len()).map(|child| (child, 0)).collect()];
        let pieces = (0..parent.dim()).map(of_dim).chain([whole]).collect();
        Ok(Self { children, at_nodes: Evaluator::on_rule(degree, &rule)?, pieces })
    }
}

/// The nodes of the tensor cell that starts at `origin`, in the grid of those of all the children.
fn in_grid(topology: Topology, degree: usize, origin: Position) -> Vec<usize> {
    let grid = CellNodes::new(topology, 2 * degree);
    let number = |node: Position| grid.number(std::array::from_fn(|k| node[k] + degree * origin[k]));
    cell::lattice(topology, degree).into_iter().map(number).collect()
}

/// The nodes of the cell with these `corners`, `[node][k]`.
fn nodes_between(topology: Topology, degree: usize, corners: &[&[f64]]) -> Result<Vec<f64>> {
    let corners: Vec<_> = corners.iter().map(|corner| crate::mesh::geometry::padded(corner)).collect();
    let mut map = Evaluator::on_rule(1, &Rule::unweighted(topology, &lagrange_nodes(topology, degree)?)?)?;
    Ok(map.values(&corners).iter().flat_map(|point| &point[..topology.dim()]).copied().collect())
}

/// The children's entities of a dimension whose corners are all among the parent's `nodes`. Where children share
/// one it goes to the first, so that half an edge runs as the whole one did.
fn tiles(children: &[Child], dim: usize, nodes: &[usize]) -> Vec<(usize, u8)> {
    let (mut tiles, mut known) = (Vec::new(), Vec::new());
    for (n, child) in children.iter().enumerate() {
        for (entity, corners) in (0..).zip(cell::entities(child.topology, dim)) {
            let mut corners: Vec<_> = corners.iter().map(|&corner| child.corners[corner]).collect();
            corners.sort_unstable();
            if corners.iter().all(|corner| nodes.contains(corner)) && !known.contains(&corners) {
                known.push(corners);
                tiles.push((n, entity));
            }
        }
    }
    tiles
}
