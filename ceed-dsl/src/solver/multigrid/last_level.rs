//! The level that multigrid solves on, with its assembled matrix.

use std::time::Duration;

use super::descent::System;
use super::refined::Refined;
use crate::solver::amg::Amg;
#[cfg(feature = "faer")]
use crate::solver::cholesky::Cholesky;
use crate::{LinearOperator, Preconditioner, Report, Result, Vector};

pub(super) struct LastLevel {
    pub system: System,
    /// Whether its matrix is the low-order-refined one of its system's operator.
    pub is_refined: bool,
    solver: Solver,
    pub setup: Duration,
}

enum Solver {
    Amg(Box<Amg>),
    Refined(Box<Refined>),
    #[cfg(feature = "faer")]
    Cholesky(Box<Cholesky>),
}

impl LastLevel {
    /// One that `is_coarse` has far fewer unknowns than the operator, so a second cycle costs little, and keeps the
    /// iterations from growing with the mesh. Collective.
    pub fn new(system: System, is_refined: bool, is_coarse: bool) -> Result<Self> {
        if is_refined {
            let solver = Solver::Refined(Refined::new(&system)?.into());
            return Ok(Self { system, is_refined, solver, setup: Duration::ZERO });
        }
        let matrix = system.operator.assemble()?;
        let nodes = system.operator.node_layout()?;
        let mut amg = Amg::of_matrix(matrix, system.conditions.as_ref(), &nodes)?;
        if is_coarse {
            amg.cycle_twice()?;
        }
        Ok(Self { system, is_refined, solver: Solver::Amg(amg.into()), setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn cholesky(system: System) -> Result<Self> {
        let solver = Solver::Cholesky(Cholesky::new(&system.operator.assemble()?, system.conditions.as_ref())?.into());
        Ok(Self { system, is_refined: false, solver, setup: Duration::ZERO })
    }

    #[cfg(feature = "faer")]
    pub fn is_exact(&self) -> bool {
        matches!(self.solver, Solver::Cholesky(_))
    }

    /// Takes the numbers of its system, which has been replaced by one with the same terms. Collective.
    pub fn refresh(&mut self) -> Result<()> {
        match &mut self.solver {
            Solver::Refined(refined) => refined.refresh(&self.system),
            Solver::Amg(amg) => amg.refresh(&self.system.operator),
            #[cfg(feature = "faer")]
            Solver::Cholesky(factors) => {
                **factors = Cholesky::new(&self.system.operator.assemble()?, self.system.conditions.as_ref())?;
                Ok(())
            }
        }
    }

    /// Overwrites `x` with an approximate solution that keeps to the conditions.
    pub fn solve(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match &self.solver {
            Solver::Amg(amg) => amg.apply(rhs, x),
            Solver::Refined(refined) => refined.solve(&self.system, rhs, x),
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
            Solver::Refined(refined) => refined.is_fixed_matrix(),
            #[cfg(feature = "faer")]
            Solver::Cholesky(_) => true,
        }
    }

    /// Collective.
    pub fn report(&self) -> Result<Report> {
        let report = match &self.solver {
            Solver::Amg(amg) => amg.report()?,
            Solver::Refined(refined) => refined.report(&self.system, self.setup)?,
            #[cfg(feature = "faer")]
            Solver::Cholesky(_) => {
                Report::of_apply("Cholesky".into(), &self.system.operator, self.setup, &|rhs, x| self.solve(rhs, x))?
            }
        };
        let kind = if self.is_refined { "low-order-refined, " } else { "" };
        Ok(Report { name: format!("{kind}{}", report.name), setup: self.setup, ..report })
    }
}
