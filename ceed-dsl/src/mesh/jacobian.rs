//! The size and the handedness of cells.

use super::evaluate::Evaluator;
use crate::Topology;
use crate::cell::point::{cross, dot};
use crate::error::{MeshError, Result};

/// Jacobians this far below a cell's largest count as zero. Meshers do make quadrilaterals with a
/// straight corner, and those are usable.
const ROUNDING: f64 = 1e-9;

/// Works out at some points of a cell the product of its tangents: a vector whose length is the
/// measure. It lies along the last axis if the cell has the dimension of the space.
#[derive(Clone)]
pub(crate) struct Jacobians {
    geometry: Evaluator<3>,
    dim: usize,
    products: Vec<[f64; 3]>,
}

impl Jacobians {
    pub fn new(geometry: Evaluator<3>, dim: usize) -> Self {
        Self { geometry, dim, products: Vec::new() }
    }

    /// On a grid that takes in the corners, and is finer for a cell that can bend more.
    pub fn for_checks(topology: Topology, degree: usize) -> Result<Self> {
        // The Jacobian of any other straight cell has its extremes at the corners.
        let steps = if degree == 1 && !matches!(topology, Topology::Hex | Topology::Prism) { 1 } else { 2 * degree };
        Ok(Self::new(Evaluator::equispaced(topology, degree, steps)?, topology.dim()))
    }

    fn products(&mut self, nodes: &[[f64; 3]]) -> &[[f64; 3]] {
        self.products.clear();
        self.products.extend(self.geometry.derivatives(nodes, 0));
        if self.dim == 1 {
            self.products.iter_mut().for_each(|tangent| tangent.reverse());
        }
        for direction in 1..self.dim {
            for (a, b) in self.products.iter_mut().zip(self.geometry.derivatives(nodes, direction)) {
                *a = if direction == 1 { cross(a, b) } else { [0.0, 0.0, dot(a, b)] };
            }
        }
        &self.products
    }

    /// Whether a sound cell is left-handed; on a surface, whether it faces down.
    pub fn is_mirrored(&mut self, nodes: &[[f64; 3]], cell: u64) -> Result<bool, MeshError> {
        let reach = |node: &[f64; 3]| (0..3).map(|k| (node[k] - nodes[0][k]).abs()).sum::<f64>();
        let noise = 1e-15 * nodes.iter().map(reach).fold(0.0, f64::max).powi(self.dim as i32);
        let products = self.products(nodes);
        let largest = products.iter().map(|product| dot(product, product)).fold(0.0, f64::max).sqrt();
        let sum = products.iter().fold([0.0; 3], |sum, product| std::array::from_fn(|k| sum[k] + product[k]));
        let length = dot(&sum, &sum).sqrt();
        if !length.is_finite() || largest <= noise {
            return Err(MeshError::Degenerate { cell });
        }
        let floor = -ROUNDING * largest * length;
        if length < ROUNDING * largest || products.iter().any(|product| dot(product, &sum) < floor) {
            return Err(MeshError::Tangled { cell });
        }
        Ok(sum[2] < 0.0)
    }
}

/// Refuses cells of the wrong hand, naming the first.
pub(crate) fn refuse_inverted(mut cells: impl Iterator<Item = u64>, total: usize) -> Result<(), MeshError> {
    match cells.next() {
        Some(cell) => Err(MeshError::Inverted { cell, count: 1 + cells.count(), total }),
        None => Ok(()),
    }
}
