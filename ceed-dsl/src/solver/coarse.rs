//! The solve on multigrid's last level, with that level's assembled matrix.

use super::cg::Cg;
#[cfg(feature = "faer")]
use super::cholesky::Cholesky;
use super::dirichlet::Dirichlet;
use super::jacobi::Jacobi;
use crate::{Composite, Result, SparseMatrix, Vector};

/// The smoothers leave more error than this behind.
const TOLERANCE: f64 = 1e-2;

pub(super) enum CoarseSolver {
    Iterative {
        matrix: SparseMatrix,
        jacobi: Jacobi,
    },
    #[cfg(feature = "faer")]
    Cholesky(Box<Cholesky>),
}

impl CoarseSolver {
    pub fn iterative(operator: &Composite) -> Result<Self> {
        Ok(Self::Iterative { matrix: operator.assemble()?, jacobi: Jacobi::new(operator.diagonal()?)? })
    }

    #[cfg(feature = "faer")]
    pub fn cholesky(operator: &Composite, conditions: Option<&Dirichlet>) -> Result<Self> {
        Ok(Self::Cholesky(Box::new(Cholesky::new(operator, conditions)?)))
    }

    /// `rhs` has no reactions, and is zero at the ghosts.
    pub fn solve(&self, conditions: Option<&Dirichlet>, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match self {
            Self::Iterative { matrix, jacobi } => {
                let cg = Cg::new(matrix).jacobi(jacobi).tolerance(TOLERANCE);
                conditions.into_iter().fold(cg, Cg::dirichlet).approximate(rhs, x)
            }
            #[cfg(feature = "faer")]
            Self::Cholesky(factors) => factors.solve(rhs, x),
        }
    }
}
