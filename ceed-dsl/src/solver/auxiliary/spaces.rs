//! What the preconditioners ask of a space of the de Rham sequence, and the maps between such spaces.

use std::sync::Mutex;

use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::operator::CellUnknowns;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::multigrid::fixed_below;
use crate::{Device, Halo, LinearOperator, Result, SparseMatrix, Transfer, Vector, memory};

/// A space, with those that it leads to. All but [`unknowns`](Self::unknowns) are collective.
pub(crate) trait DeRhamSpace {
    fn unknowns(&self) -> CellUnknowns;

    /// The space of a lower `degree`, and the transfer from there.
    fn lowered(&self, degree: usize, device: &Device) -> Result<(Box<dyn DeRhamSpace>, Transfer)>;

    /// The space of the potentials, and the derivative from there: the gradient into a Nédélec space, and the curl
    /// into a Raviart-Thomas space.
    fn potentials(&self, device: &Device) -> Result<(Box<dyn DeRhamSpace>, Transfer)>;

    /// The same at degree 1, with the derivative's matrix.
    fn potentials_by_matrix(&self, device: &Device) -> Result<(Box<dyn DeRhamSpace>, SpaceMatrix)>;

    /// At degree 1, the interpolation of vectors that are given at the vertices, with their components interleaved.
    fn interpolation(&self, device: &Device) -> Result<SpaceMatrix>;
}

/// A map from one space into another, on the host.
pub(crate) struct SpaceMatrix {
    /// Each row is whole, a ghost's too, and no conditions are applied.
    pub matrix: Csr,
    pub from: Halo,
    /// The components at a node of the space that it starts from.
    pub num_comp: usize,
    pub into: Halo,
}

impl SpaceMatrix {
    /// The matrix with these rows left empty.
    pub fn without_rows(&self, rows: &mut dyn Iterator<Item = usize>, device: &Device) -> Result<Csr> {
        let shape = [self.matrix.num_rows(), self.matrix.num_cols];
        let mut is_empty = memory::filled(shape[0], false)?;
        rows.for_each(|row| is_empty[row] = true);
        Csr::from_rows(&device.host_cpu(), shape, &|number, row| {
            self.matrix.entries(number).filter(|_| !is_empty[number]).for_each(|(column, x)| row.push(column, x));
        })
    }
}

/// A map from a smaller space into the free unknowns of a larger one, and its transpose.
pub(super) enum Prolongation {
    MatrixFree(Transfer),
    Assembled { up: SparseMatrix, down: SparseMatrix, fine: Mutex<Vector> },
}

/// The constructors are collective. They also fix each unknown of the smaller space that reaches a fixed one.
impl Prolongation {
    pub fn matrix_free(mut transfer: Transfer, conditions: &Dirichlet) -> Result<(Self, Dirichlet)> {
        let below = fixed_below(conditions, &transfer)?;
        transfer.prepare_for_cycles(Some(conditions.indices()))?;
        Ok((Self::MatrixFree(transfer), below))
    }

    pub fn assembled(map: &SpaceMatrix, conditions: &Dirichlet, device: &Device) -> Result<(Self, Dirichlet)> {
        let mut reach = memory::zeroed(map.matrix.num_cols)?;
        fixed(conditions).flat_map(|row| map.matrix.entries(row)).for_each(|(column, _)| reach[column] = 1.0);
        map.from.sum_on_host(&mut reach)?;
        let below = memory::collect((0..reach.len()).filter(|&index| reach[index] > 0.0))?;
        // The ranks' matrices are summed, so only its owner may have a row.
        let up = DeviceCsr::new(device, map.without_rows(&mut map.into.ghosts().chain(fixed(conditions)), device)?)?;
        let down = SparseMatrix::from(up.transpose()?).between(&map.into, &map.from)?;
        let (up, fine) =
            (SparseMatrix::from(up).between(&map.from, &map.into)?, Vector::zeros(device, down.input_len())?);
        Ok((Self::Assembled { up, down, fine: fine.into() }, Dirichlet::zero(device, reach.len(), &below)?))
    }

    pub fn forward(&self) -> &dyn LinearOperator {
        match self {
            Self::MatrixFree(transfer) => transfer,
            Self::Assembled { up, .. } => up,
        }
    }

    /// `coarse = Pᵀ fine`
    pub fn restrict(&self, fine: &Vector, coarse: &mut Vector) -> Result<()> {
        match self {
            Self::MatrixFree(transfer) => transfer.restrict(fine, coarse),
            Self::Assembled { down, .. } => down.apply(fine, coarse),
        }
    }

    /// `coarse = Pᵀ (rhs - operator x)`
    pub fn restrict_residual(
        &self,
        operator: &dyn LinearOperator,
        [rhs, x]: [&Vector; 2],
        coarse: &mut Vector,
    ) -> Result<()> {
        match self {
            Self::MatrixFree(transfer) => transfer.restrict_residual(operator, [rhs, x], coarse),
            Self::Assembled { down, fine, .. } => {
                let residual = &mut *lock(fine);
                operator.apply(x, residual)?;
                residual.axpby(1.0, rhs, -1.0)?;
                down.apply(residual, coarse)
            }
        }
    }

    /// `x += P coarse`
    pub fn prolong_add(&self, coarse: &Vector, x: &mut Vector) -> Result<()> {
        match self {
            Self::MatrixFree(transfer) => transfer.prolong_add(coarse, x),
            Self::Assembled { up, .. } if up.halo().is_none() => up.own().multiply_add(coarse, x),
            Self::Assembled { up, fine, .. } => {
                let correction = &mut *lock(fine);
                up.apply(coarse, correction)?;
                x.axpy(1.0, correction)
            }
        }
    }

    /// Two vectors of the smaller space.
    pub fn work_vectors(&self) -> Result<[Vector; 2]> {
        let zeros = || Vector::zeros(self.forward().device(), self.forward().input_len());
        Ok([zeros()?, zeros()?])
    }
}

/// The unknowns that `conditions` fix, ascending.
pub(super) fn fixed(conditions: &Dirichlet) -> impl Iterator<Item = usize> {
    conditions.indices().places().iter().map(|&index| index as usize)
}
