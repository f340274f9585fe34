//! A sparse LU factorisation on the host.

use std::fmt;

use faer::linalg::solvers::Solve;
use faer::sparse::{SparseColMat, Triplet};

use super::checks::check_square;
use super::dirichlet::Dirichlet;
use crate::{Composite, Device, LinearOperator, RanksError, Result, SolverError, Vector, memory};

/// The inverse of a square linear operator, by a sparse LU factorisation on the host. It is for small
/// problems on one rank, and needs the feature `faer`.
///
/// Give it to [`Gmres`](crate::Gmres) as the preconditioner. That takes one or two iterations, and checks
/// the true residual.
pub struct Lu {
    device: Device,
    len: usize,
    factors: faer::sparse::linalg::solvers::Lu<usize, f64>,
}

impl Lu {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, on the unknowns that `conditions`
    /// do not fix. Their constraints are left to the solver, which then needs more iterations.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(&operator.into(), conditions.into())
    }

    fn of(operator: &Composite, conditions: Option<&Dirichlet>) -> Result<Self> {
        check_square(operator)?;
        if operator.halo().is_some() {
            return Err(RanksError::Serial { what: "an LU factorisation" }.into());
        }
        let (device, len) = (operator.device().clone(), operator.input_len());
        let mut is_free = Vector::zeros(&device, len)?;
        is_free.fill(1.0)?;
        if let Some(conditions) = conditions {
            conditions.check(operator)?;
            conditions.clear(&mut is_free)?;
        }
        let (is_free, pattern) = (is_free.to_vec()?, operator.matrix_pattern()?);
        let all = pattern.rows().iter().zip(pattern.cols()).zip(operator.matrix_values()?.to_vec()?);
        let kept = all.filter(|&((&row, &col), value)| is_free[row] * is_free[col] * value != 0.0);
        let mut entries = memory::collect(kept.map(|((&row, &col), value)| Triplet::new(row, col, value)))?;
        // Unknowns that are fixed, or in no element, are left as they are.
        let mut has_row = memory::filled(len, false)?;
        entries.iter().for_each(|entry| has_row[entry.row] = true);
        memory::reserve(&mut entries, len)?;
        entries.extend((0..len).filter(|&row| !has_row[row]).map(|row| Triplet::new(row, row, 1.0)));
        let failure = |cause: &dyn fmt::Debug| SolverError::Lu { cause: format!("{cause:?}") };
        let matrix = SparseColMat::try_new_from_triplets(len, len, &entries).map_err(|cause| failure(&cause))?;
        Ok(Self { device, len, factors: matrix.sp_lu().map_err(|cause| failure(&cause))? })
    }
}

impl LinearOperator for Lu {
    fn device(&self) -> &Device {
        &self.device
    }

    fn input_len(&self) -> usize {
        self.len
    }

    fn output_len(&self) -> usize {
        self.len
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        super::checks::check_part(self, "the input", input.device(), input.len())?;
        let mut values = input.to_vec()?;
        self.factors.solve_in_place(faer::MatMut::from_column_major_slice_mut(&mut values, self.len, 1));
        output.copy_from_slice(&values)
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

impl fmt::Debug for Lu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lu").field("len", &self.len).finish_non_exhaustive()
    }
}
