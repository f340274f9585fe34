//! The solve on multigrid's last level, with that level's assembled matrix.

use super::{Cg, Dirichlet, Jacobi};
use crate::{Composite, Error, Result, SolverError, SparseMatrix, Vector};

/// The smoothers leave more error than this behind.
const TOLERANCE: f64 = 1e-2;

pub(super) enum CoarseSolver {
    Iterative {
        matrix: SparseMatrix,
        jacobi: Jacobi,
    },
    #[cfg(feature = "faer")]
    Cholesky(Box<faer::sparse::linalg::solvers::Llt<usize, f64>>),
}

impl CoarseSolver {
    pub fn iterative(operator: &Composite) -> Result<Self> {
        Ok(Self::Iterative { matrix: operator.assemble()?, jacobi: Jacobi::new(operator.diagonal()?)? })
    }

    #[cfg(feature = "faer")]
    pub fn cholesky(operator: &Composite, conditions: Option<&Dirichlet>) -> Result<Self> {
        use faer::sparse::{SparseColMat, Triplet};

        if crate::LinearOperator::halo(operator).is_some() {
            return Err(crate::RanksError::Serial { what: "the Cholesky coarse solve" }.into());
        }
        // Unknowns that are fixed, or in no element, get the rows of the identity.
        let mut diagonal = operator.diagonal()?;
        conditions.map_or(Ok(()), |conditions| conditions.clear(&mut diagonal))?;
        let (diagonal, pattern) = (diagonal.to_vec()?, operator.matrix_pattern()?);
        let entries = pattern.rows().iter().zip(pattern.cols()).zip(operator.matrix_values()?.to_vec()?);
        let lower = entries.filter(|&((&row, &col), _)| row >= col && diagonal[row] != 0.0 && diagonal[col] != 0.0);
        let mut triplets: Vec<_> = lower.map(|((&row, &col), value)| Triplet::new(row, col, value)).collect();
        let len = diagonal.len();
        triplets.extend((0..len).filter(|&row| diagonal[row] == 0.0).map(|row| Triplet::new(row, row, 1.0)));
        let failed = |cause: &dyn ToString| SolverError::Cholesky { cause: cause.to_string() };
        let matrix = SparseColMat::try_new_from_triplets(len, len, &triplets).map_err(|error| failed(&error))?;
        let factors = matrix.sp_cholesky(faer::Side::Lower).map_err(|error| failed(&error))?;
        Ok(Self::Cholesky(Box::new(factors)))
    }

    /// `rhs` is zero at the fixed unknowns, and so are the conditions.
    pub fn solve(&self, conditions: Option<&Dirichlet>, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match self {
            Self::Iterative { matrix, jacobi } => {
                let cg = Cg::new(matrix).jacobi(jacobi).tolerance(TOLERANCE);
                x.fill(0.0)?;
                match conditions.into_iter().fold(cg, Cg::dirichlet).solve(rhs, x) {
                    // The last iterate still helps, and the outer solver judges the result.
                    Ok(_) | Err(Error::Solver(SolverError::NotConverged { .. })) => Ok(()),
                    Err(error) => Err(error),
                }
            }
            #[cfg(feature = "faer")]
            Self::Cholesky(factors) => {
                use faer::linalg::solvers::Solve;

                let mut values = rhs.to_vec()?;
                factors.solve_in_place(faer::MatMut::from_column_major_slice_mut(&mut values, rhs.len(), 1));
                x.copy_from_slice(&values)
            }
        }
    }
}
