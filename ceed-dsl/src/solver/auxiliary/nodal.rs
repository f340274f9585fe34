//! The lowest-order problem among the interpolants `Π z` of vectors at the vertices, by algebraic multigrid.

use super::spaces::{SpaceMatrix, fixed};
use crate::backend::sparse::DeviceCsr;
use crate::operator::NodeLayout;
use crate::{Amg, Dirichlet, Halo, LinearOperator, Result, SparseMatrix};

pub(super) struct NodalSolver {
    /// For `Πᵀ A Π`.
    pub amg: Amg,
    /// `Π` without the fixed rows. With the ghosts' rows, each rank's own matrix gives its own share of the product.
    interpolation: DeviceCsr,
    halo: Halo,
}

impl NodalSolver {
    pub fn new(matrix: &SparseMatrix, map: &SpaceMatrix, conditions: &Dirichlet) -> Result<Self> {
        let (device, halo) = (matrix.device(), map.from.clone());
        let interpolation = DeviceCsr::new(device, map.without_rows(&mut fixed(conditions), device)?)?;
        let nodes = NodeLayout::interleaved(halo.local_len() / map.num_comp, map.num_comp);
        let amg = Amg::of_matrix(galerkin(matrix, &interpolation, &halo)?, None, &nodes)?;
        Ok(Self { amg, interpolation, halo })
    }

    pub fn refresh(&mut self, matrix: &SparseMatrix) -> Result<()> {
        self.amg.refresh_matrix(galerkin(matrix, &self.interpolation, &self.halo)?)
    }
}

fn galerkin(matrix: &SparseMatrix, interpolation: &DeviceCsr, halo: &Halo) -> Result<SparseMatrix> {
    SparseMatrix::from(interpolation.transpose()?.product(matrix.own())?.product(interpolation)?).between(halo, halo)
}
