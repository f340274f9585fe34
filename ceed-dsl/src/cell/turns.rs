//! The symmetries of the reference cells: the affine maps that take a cell to itself.

use std::array::from_fn;

use super::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use super::equispaced;

/// `ξ ↦ Mξ + shift`, as the rows of `M`, each followed by its shift. Directions that the cell lacks stay as they are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Symmetry([[f64; 4]; 3]);

impl Symmetry {
    const IDENTITY: Self = Self([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);

    /// Reflections included. The identity is the first.
    pub fn all(topology: Topology) -> Vec<Self> {
        let changed = |change: &dyn Fn(&mut [[f64; 4]; 3])| {
            let mut symmetry = Self::IDENTITY;
            change(&mut symmetry.0);
            symmetry
        };
        let swap = |axis: usize| changed(&|rows| rows.swap(axis, axis + 1));
        let flip = |axis: usize| changed(&|rows| rows[axis][axis] = -1.0);
        let swap_first_corners = |z: f64| changed(&|rows| rows[0] = [-1.0, -1.0, z, 1.0]);
        let generators = match topology {
            Line => vec![flip(0)],
            Quad | Pyramid => vec![flip(0), swap(0)],
            Hex => vec![flip(0), swap(0), swap(1)],
            Triangle => vec![swap_first_corners(0.0), swap(0)],
            Tet => vec![swap_first_corners(-1.0), swap(0), swap(1)],
            Prism => vec![swap_first_corners(0.0), swap(0), flip(2)],
        };
        let (mut all, mut done) = (vec![Self::IDENTITY], 0);
        while let Some(&known) = all.get(done) {
            for product in generators.iter().map(|generator| generator.after(&known)) {
                all.extend((!all.contains(&product)).then_some(product));
            }
            done += 1;
        }
        all
    }

    fn after(&self, first: &Self) -> Self {
        let entry = |row: [f64; 4], k: usize| (0..3).map(|i| row[i] * first.0[i][k]).sum::<f64>();
        Self(self.0.map(|row| from_fn(|k| entry(row, k) + if k == 3 { row[3] } else { 0.0 })))
    }

    pub fn of_point(&self, point: [f64; 3]) -> [f64; 3] {
        let turned = self.of_tangent(point);
        from_fn(|k| turned[k] + self.0[k][3])
    }

    pub fn of_tangent(&self, tangent: [f64; 3]) -> [f64; 3] {
        self.0.map(|row| row[0] * tangent[0] + row[1] * tangent[1] + row[2] * tangent[2])
    }

    /// By the cofactors of `M`, as the cross product of two tangents goes.
    pub fn of_normal(&self, normal: [f64; 3]) -> [f64; 3] {
        from_fn(|row| (0..3).map(|column| self.cofactor(row, column) * normal[column]).sum())
    }

    /// -1 for a reflection, and otherwise 1.
    pub fn det(&self) -> f64 {
        (0..3).map(|column| self.0[0][column] * self.cofactor(0, column)).sum()
    }

    fn cofactor(&self, row: usize, column: usize) -> f64 {
        let entry = |down: usize, right: usize| self.0[(row + down) % 3][(column + right) % 3];
        entry(1, 1) * entry(2, 2) - entry(1, 2) * entry(2, 1)
    }

    /// The corner that each goes to.
    pub fn of_corners(&self, topology: Topology) -> Vec<usize> {
        let padded = |corner: &[f64]| from_fn(|k| corner.get(k).copied().unwrap_or(0.0));
        let corners: Vec<[f64; 3]> = equispaced(topology, 1).chunks(topology.dim()).map(padded).collect();
        let number = |image| corners.iter().position(|&corner| corner == image).expect("corners go to corners");
        corners.iter().map(|&corner| number(self.of_point(corner))).collect()
    }
}
