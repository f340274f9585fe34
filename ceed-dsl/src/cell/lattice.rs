//! The nodes of one degree in a cell, as steps along its axes.

use super::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use super::entities::entity_shape;

/// Steps along the three axes. A pyramid's third axis runs from its first corner to its apex.
pub(crate) type Position = [usize; 3];

/// The positions of the nodes of a degree, in the order of the Lagrange basis.
pub(crate) fn lattice(topology: Topology, degree: usize) -> Vec<Position> {
    let n = degree + 1;
    (0..n.pow(topology.dim() as u32))
        .map(|index| [index % n, index / n % n, index / (n * n)])
        .filter(|&[i, j, k]| match topology {
            Line | Quad | Hex => true,
            Triangle | Tet => i + j + k <= degree,
            Prism => i + j <= degree,
            Pyramid => i.max(j) + k <= degree,
        })
        .collect()
}

/// How many steps a node lies from each side of the cell. A pyramid's base comes last.
pub(crate) fn steps_to_sides(topology: Topology, degree: usize, position: Position) -> Vec<usize> {
    let ([i, j, k], steps) = (position, &position[..topology.dim()]);
    match topology {
        Line | Quad | Hex => steps.iter().flat_map(|&steps| [steps, degree - steps]).collect(),
        Triangle | Tet => [steps, &[degree - i - j - k]].concat(),
        Prism => vec![i, j, degree - i - j, k, degree - k],
        Pyramid => vec![i, degree - i - k, j, degree - j - k, k],
    }
}

/// The number of nodes of a degree.
pub(crate) fn num_nodes(topology: Topology, degree: usize) -> usize {
    lattice(topology, degree).len()
}

/// How much lower the degree of the lattice inside a shape is than the shape's own. Of a prism that holds for the
/// triangles, and there is one more layer of them.
pub(crate) fn interior_shrink(topology: Topology) -> usize {
    match topology {
        Line | Quad | Hex => 2,
        Triangle | Prism | Pyramid => 3,
        Tet => 4,
    }
}

/// Moves a position of the lattice inside a shape to the shape's own.
pub(crate) fn inset(topology: Topology, position: Position) -> Position {
    std::array::from_fn(|k| position[k] + usize::from(k < topology.dim()))
}

/// The reference coordinates of evenly spaced nodes, `[i][k]`.
pub(crate) fn equispaced(topology: Topology, degree: usize) -> Vec<f64> {
    let point = |position: Position| {
        let [x, y, z] = position.map(|steps| steps as f64 / degree as f64);
        match topology {
            Line | Quad | Hex => [x, y, z].map(|share| 2.0 * share - 1.0),
            Triangle | Tet => [x, y, z],
            Prism => [x, y, 2.0 * z - 1.0],
            Pyramid => [2.0 * x + z - 1.0, 2.0 * y + z - 1.0, z],
        }
    };
    lattice(topology, degree)
        .into_iter()
        .flat_map(|position| point(position).into_iter().take(topology.dim()))
        .collect()
}

/// The function that is 1 at `node` and 0 at the other evenly spaced nodes: a product with a root on
/// every lattice plane between the node and a side of the cell. Pyramids have no such functions.
pub(crate) fn equispaced_lagrange(topology: Topology, order: usize, node: Position, point: &[f64]) -> f64 {
    let planes = |steps: usize, share: f64| -> f64 {
        (0..steps).map(|plane| (order as f64 * share - plane as f64) / (steps - plane) as f64).product()
    };
    let axes = node.iter().zip(point);
    match topology {
        Line | Quad | Hex => {
            axes.map(|(&steps, x)| planes(steps, (1.0 + x) / 2.0) * planes(order - steps, (1.0 - x) / 2.0)).product()
        }
        Triangle | Tet => {
            let slanted = planes(order - node.iter().sum::<usize>(), 1.0 - point.iter().sum::<f64>());
            slanted * axes.map(|(&steps, &x)| planes(steps, x)).product::<f64>()
        }
        Prism => {
            equispaced_lagrange(Triangle, order, [node[0], node[1], 0], &point[..2])
                * equispaced_lagrange(Line, order, [node[2], 0, 0], &point[2..])
        }
        Pyramid => unreachable!("a pyramid's functions are no products of planes"),
    }
}

/// The nodes of one degree in a cell.
pub(crate) struct CellNodes {
    degree: usize,
    corners: Vec<Position>,
    positions: Vec<Position>,
}

impl CellNodes {
    pub fn new(topology: Topology, degree: usize) -> Self {
        Self { degree, corners: lattice(topology, 1), positions: lattice(topology, degree) }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The number of the node at a position.
    pub fn number(&self, [i, j, k]: Position) -> usize {
        self.positions.partition_point(|&[a, b, c]| [c, b, a] < [k, j, i])
    }

    /// The position in the cell of the node at `local` on the axes of an edge or a face.
    pub fn embed(&self, entity: &[usize], local: Position) -> Position {
        let origin = self.corners[entity[0]];
        std::array::from_fn(|k| {
            let axes = entity[1..].iter().zip(local);
            axes.fold(self.degree * origin[k], |sum, (&end, steps)| {
                sum + steps * self.corners[end][k] - steps * origin[k]
            })
        })
    }

    /// The nodes on an entity, in the order of that entity's own basis.
    pub fn on(&self, entity: &[usize]) -> Vec<usize> {
        let positions = match entity_shape(entity) {
            Some(shape) => lattice(shape, self.degree),
            None => vec![[0; 3]],
        };
        positions.into_iter().map(|local| self.number(self.embed(entity, local))).collect()
    }

    /// The nodes of an entity that lie on no smaller one.
    pub fn inside(&self, entity: &[usize]) -> Vec<usize> {
        let Some(shape) = entity_shape(entity) else {
            return self.on(entity);
        };
        let inner = self.degree.checked_sub(interior_shrink(shape));
        inner
            .into_iter()
            .flat_map(|degree| lattice(shape, degree))
            .map(|local| self.number(self.embed(entity, inset(shape, local))))
            .collect()
    }

    /// Where each node goes when the first two axes swap, or a line is reversed, which turns the
    /// cell inside out.
    pub fn mirrored(&self) -> Vec<usize> {
        let is_line = self.corners.len() == 2;
        let image = |&[i, j, k]: &Position| if is_line { [self.degree - i, j, k] } else { [j, i, k] };
        self.positions.iter().map(|position| self.number(image(position))).collect()
    }
}
