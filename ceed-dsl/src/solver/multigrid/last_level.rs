//! The level that multigrid solves on, with its assembled matrix.

use std::time::Duration;

use super::descent::System;
use crate::solver::coarse::CoarseSolver;
use crate::solver::report::Report;
use crate::{Result, Vector};

pub(super) struct LastLevel {
    pub system: System,
    solver: CoarseSolver,
    pub setup: Duration,
}

impl LastLevel {
    /// Collective.
    pub fn new(system: System) -> Result<Self> {
        Ok(Self { solver: CoarseSolver::iterative(&system.operator)?, system, setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn cholesky(system: System) -> Result<Self> {
        let solver = CoarseSolver::cholesky(&system.operator, system.conditions.as_ref())?;
        Ok(Self { system, solver, setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn is_exact(&self) -> bool {
        matches!(self.solver, CoarseSolver::Cholesky(_))
    }

    /// Takes the numbers of its system, which has been replaced by one with the same terms. Collective.
    pub fn refresh(&mut self) -> Result<()> {
        let system = self.system.clone();
        *self = match self.solver {
            CoarseSolver::Iterative { .. } => Self::new(system)?,
            #[cfg(feature = "faer")]
            CoarseSolver::Cholesky(_) => Self::cholesky(system)?,
        };
        Ok(())
    }

    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let (free, mut rhs) = (self.system.free(), rhs.clone());
        free.remove_reactions(&mut rhs)?;
        self.solver.solve(free.conditions, &rhs, x)?;
        free.keep(x)
    }

    pub fn is_fixed_matrix(&self) -> bool {
        !matches!(self.solver, CoarseSolver::Iterative { .. })
    }

    /// Collective.
    pub fn report(&self) -> Result<Report> {
        Report::of_apply("last level".into(), &self.system.operator, self.setup, &|rhs, x| self.solve(rhs, x))
    }
}
