//! The level that multigrid solves on, with its assembled matrix.

use std::time::Duration;

use super::descent::System;
use crate::solver::amg::Amg;
#[cfg(feature = "faer")]
use crate::solver::cholesky::Cholesky;
use crate::{LinearOperator, Preconditioner, Report, Result, Vector};

pub(super) struct LastLevel {
    pub system: System,
    solver: Solver,
    pub setup: Duration,
}

enum Solver {
    Amg(Box<Amg>),
    #[cfg(feature = "faer")]
    Cholesky(Box<Cholesky>),
}

impl LastLevel {
    /// Collective.
    pub fn new(system: System) -> Result<Self> {
        let solver = Solver::Amg(Amg::new(&system.operator, system.conditions.as_ref())?.into());
        Ok(Self { system, solver, setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn cholesky(system: System) -> Result<Self> {
        let solver = Solver::Cholesky(Cholesky::new(&system.operator, system.conditions.as_ref())?.into());
        Ok(Self { system, solver, setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn is_exact(&self) -> bool {
        matches!(self.solver, Solver::Cholesky(_))
    }

    /// Takes the numbers of its system, which has been replaced by one with the same terms. Collective.
    pub fn refresh(&mut self) -> Result<()> {
        match &mut self.solver {
            Solver::Amg(amg) => amg.refresh(&self.system.operator),
            #[cfg(feature = "faer")]
            Solver::Cholesky(factors) => {
                **factors = Cholesky::new(&self.system.operator, self.system.conditions.as_ref())?;
                Ok(())
            }
        }
    }

    /// Overwrites `x` with an approximate solution that keeps to the conditions.
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match &self.solver {
            Solver::Amg(amg) => amg.apply(rhs, x),
            #[cfg(feature = "faer")]
            Solver::Cholesky(factors) => {
                let (free, mut rhs) = (self.system.free(), rhs.clone());
                free.remove_reactions(&mut rhs)?;
                factors.solve(&rhs, x)?;
                free.keep(x)
            }
        }
    }

    pub fn is_fixed_matrix(&self) -> bool {
        match &self.solver {
            Solver::Amg(amg) => amg.is_fixed_matrix(),
            #[cfg(feature = "faer")]
            Solver::Cholesky(_) => true,
        }
    }

    /// Collective.
    pub fn report(&self) -> Result<Report> {
        match &self.solver {
            Solver::Amg(amg) => Ok(Report { setup: self.setup, ..amg.report()? }),
            #[cfg(feature = "faer")]
            Solver::Cholesky(_) => {
                Report::of_apply("Cholesky".into(), &self.system.operator, self.setup, &|rhs, x| self.solve(rhs, x))
            }
        }
    }
}
