//! The lowest-order problem among the interpolants `Π z` of vectors at the vertices, by algebraic multigrid.

use std::sync::Mutex;

use super::spaces::{SpaceMatrix, fixed};
use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::operator::{CellUnknowns, NodeLayout};
use crate::{Amg, Dirichlet, Halo, LinearOperator, Result, SparseMatrix, Topology, Vector};

pub(super) struct NodalSolver {
    pub amg: Amg,
    matrix: SparseMatrix,
    projection: Projection,
    /// A residual and its correction.
    work: Mutex<[Vector; 2]>,
}

/// The way to the matrix `Πᵀ A Π`.
struct Projection {
    /// `Π` without the fixed rows. With the ghosts' rows, each rank's own matrix gives its own share of the product.
    interpolation: DeviceCsr,
    halo: Halo,
    num_comp: usize,
    adds_laplacian: bool,
}

impl NodalSolver {
    pub fn new(matrix: &SparseMatrix, space: &CellUnknowns, map: &SpaceMatrix, conditions: &Dirichlet) -> Result<Self> {
        let (device, halo, num_comp) = (matrix.device(), map.from.clone(), map.num_comp);
        let interpolation = DeviceCsr::new(device, map.without_rows(&mut fixed(conditions), device)?)?;
        let nodes = NodeLayout::interleaved(halo.local_len() / num_comp, num_comp);
        let projection = Projection { interpolation, halo, num_comp, adds_laplacian: space.has(Topology::Quad) };
        let (matrix, zeros) = (projection.of(matrix)?, || Vector::zeros(device, map.matrix.num_cols));
        let (amg, work) = (Amg::of_matrix(matrix.clone(), None, &nodes)?, [zeros()?, zeros()?].into());
        Ok(Self { amg, matrix, projection, work })
    }

    pub fn refresh(&mut self, matrix: &SparseMatrix) -> Result<()> {
        self.matrix = self.projection.of(matrix)?;
        self.amg.refresh_matrix(self.matrix.clone())
    }

    /// Two cycles. The matrix has many errors of little energy, and one cycle leaves more of them as the mesh grows.
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        /// The second goes further for the errors that are left. An error that one cycle scales by `1 - t` is scaled by
        /// `(1 - t) (1 - WEIGHT t)`, so none grows.
        const WEIGHT: f64 = 2.5;
        self.amg.apply(rhs, x)?;
        if !self.amg.is_fixed_matrix() {
            return Ok(());
        }
        let [residual, correction] = &mut *lock(&self.work);
        self.matrix.apply(x, residual)?;
        residual.axpby(1.0, rhs, -1.0)?;
        self.amg.apply(residual, correction)?;
        x.axpy(WEIGHT, correction)
    }
}

impl Projection {
    fn of(&self, matrix: &SparseMatrix) -> Result<SparseMatrix> {
        let product = self.interpolation.transpose()?.product(matrix.own())?.product(&self.interpolation)?;
        let own = if self.adds_laplacian { with_laplacian(&product, self.num_comp)? } else { product };
        SparseMatrix::from(own).between(&self.halo, &self.halo)
    }
}

/// Adds to each component's own block a share of the sum of all those blocks, which is a Laplacian.
///
/// On quadrilaterals a component is otherwise stiff along one axis alone. Where the mesh does not follow the axes, coarse
/// levels then serve ever less well.
fn with_laplacian(matrix: &DeviceCsr, num_comp: usize) -> Result<DeviceCsr> {
    const SHARE: f64 = 0.2;
    let (device, whole) = (matrix.device(), matrix.to_host()?);
    let sum = Csr::from_rows(&device.host_cpu(), [whole.num_cols; 2], &|number, row| {
        whole.entries(number).for_each(|(column, entry)| row.add(column, entry));
        let own = number % num_comp;
        for comp in 0..num_comp {
            for (column, entry) in whole.entries(number - own + comp).filter(|(column, _)| column % num_comp == comp) {
                row.add(column - comp + own, SHARE * entry);
            }
        }
    })?;
    DeviceCsr::new(device, sum)
}
