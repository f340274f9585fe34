//! The linear system of a Newton step, and the solvers that the library has for it.

use crate::solver::cg::Cg;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::gmres::Gmres;
use crate::solver::jacobi::Jacobi;
use crate::solver::multigrid::Multigrid;
use crate::{Composite, LinearOperator, NullSpace, Result, Vector};

pub(super) type StepSolver<'a> = dyn Fn(NewtonStep<'_>, &mut Vector) -> Result<usize> + 'a;

/// The linear system of one step, `jacobian step = residual`, for a [step solver](crate::Newton::step_solver).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewtonStep<'a> {
    /// At the current iterate.
    pub jacobian: &'a Composite,
    /// Zero wherever the solution is fixed, and with its constraints less their constants.
    pub conditions: &'a Dirichlet,
    /// The one that was [declared](crate::Newton::null_space), to pass on to the linear solver.
    pub null_space: Option<&'a NullSpace>,
    /// At the current iterate, and zero wherever that is fixed. In a step that moves the fixed values, it
    /// includes what the Jacobian makes of that move.
    pub residual: &'a Vector,
    /// The relative residual at which to stop.
    pub tolerance: f64,
}

impl NewtonStep<'_> {
    pub(super) fn by_gmres(self, step: &mut Vector) -> Result<usize> {
        // Rows with nothing on the diagonal, such as a pressure's, stay unscaled.
        let mut diagonal = self.jacobian.diagonal()?;
        diagonal.replace_zeros(1.0)?;
        self.by_gmres_with(&Jacobi::new(diagonal)?, step)
    }

    pub(super) fn by_gmres_with(&self, inverse: &dyn LinearOperator, step: &mut Vector) -> Result<usize> {
        let gmres =
            Gmres::new(self.jacobian).dirichlet(self.conditions).null_space(self.null_space).tolerance(self.tolerance);
        Ok(gmres.preconditioner(inverse).solve(self.residual, step)?.iterations)
    }

    pub(super) fn by_cg(self, step: &mut Vector) -> Result<usize> {
        let jacobi = Jacobi::new(self.jacobian.diagonal()?)?;
        Ok(self.cg().jacobi(&jacobi).solve(self.residual, step)?.iterations)
    }

    pub(super) fn by_multigrid(self, step: &mut Vector) -> Result<usize> {
        let multigrid = Multigrid::new(self.jacobian, self.conditions)?;
        Ok(self.cg().preconditioner(&multigrid).solve(self.residual, step)?.iterations)
    }

    fn cg(&self) -> Cg<'_> {
        Cg::new(self.jacobian).dirichlet(self.conditions).null_space(self.null_space).tolerance(self.tolerance)
    }
}
