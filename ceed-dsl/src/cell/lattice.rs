//! The nodes of one degree in a cell, as steps along its axes.

use super::Topology;
use super::entities::entity_shape;

/// Steps along the three axes.
pub(crate) type Position = [usize; 3];

/// The positions of the nodes of a degree, in the order of the Lagrange basis.
pub(crate) fn lattice(topology: Topology, degree: usize) -> Vec<Position> {
    let n = degree + 1;
    (0..n.pow(topology.dim() as u32))
        .map(|index| [index % n, index / n % n, index / (n * n)])
        .filter(|position| topology.is_tensor() || position.iter().sum::<usize>() <= degree)
        .collect()
}

/// The number of nodes of a degree.
pub(crate) fn num_nodes(topology: Topology, degree: usize) -> usize {
    lattice(topology, degree).len()
}

/// How much lower the degree of the lattice inside a shape is than the shape's own.
pub(crate) fn interior_shrink(topology: Topology) -> usize {
    if topology.is_tensor() { 2 } else { topology.dim() + 1 }
}

/// Moves a position of the lattice inside a shape to the shape's own.
pub(crate) fn inset(topology: Topology, position: Position) -> Position {
    std::array::from_fn(|k| position[k] + usize::from(k < topology.dim()))
}

/// The reference coordinates of evenly spaced nodes, `[i][k]`.
pub(crate) fn equispaced(topology: Topology, degree: usize) -> Vec<f64> {
    let (start, length) = if topology.is_tensor() { (-1.0, 2.0) } else { (0.0, 1.0) };
    lattice(topology, degree)
        .into_iter()
        .flat_map(|position| position.into_iter().take(topology.dim()))
        .map(|steps| start + length * steps as f64 / degree as f64)
        .collect()
}

/// The function that is 1 at `node` and 0 at the other evenly spaced nodes: a product with a root on
/// every lattice plane between the node and a side of the cell.
pub(crate) fn equispaced_lagrange(topology: Topology, order: usize, node: Position, point: &[f64]) -> f64 {
    let planes = |steps: usize, share: f64| -> f64 {
        (0..steps).map(|plane| (order as f64 * share - plane as f64) / (steps - plane) as f64).product()
    };
    let axes = node.iter().zip(point);
    if topology.is_tensor() {
        axes.map(|(&steps, x)| planes(steps, (1.0 + x) / 2.0) * planes(order - steps, (1.0 - x) / 2.0)).product()
    } else {
        let slanted = planes(order - node.iter().sum::<usize>(), 1.0 - point.iter().sum::<f64>());
        slanted * axes.map(|(&steps, &x)| planes(steps, x)).product::<f64>()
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
