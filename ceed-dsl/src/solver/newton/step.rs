//! The linear system of a Newton step, and the solvers that the library has for it.

use crate::solver::free_dofs::FreeDofs;
use crate::solver::krylov::{self, System};
use crate::solver::options::Options;
use crate::{
    Cg, Composite, Convergence, Dirichlet, Gmres, Jacobi, Krylov, LinearOperator, Minres, NullSpace, Result, Vector,
};

/// As the linear solvers have by default.
const MAX_ITERATIONS: usize = 10_000;

/// What a linear solver calls after each iteration.
pub(super) type Progress<'a> = dyn FnMut(Convergence) + 'a;
pub(super) type StepSolver<'a> = dyn Fn(NewtonStep<'_>, &mut Vector, &mut Progress) -> Result<usize> + 'a;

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
    /// In a [time step](crate::TimeStepper), the `a` of the Jacobian `a M + F'`. Otherwise it is 0.
    pub shift: f64,
    /// Whether the preconditioner of the last step needs no refresh.
    pub(super) keeps_preconditioner: bool,
}

impl<'a> NewtonStep<'a> {
    pub(super) fn free(&self) -> FreeDofs<'a> {
        FreeDofs::new(self.jacobian, Some(self.conditions))
    }

    pub(super) fn by_jacobi_gmres(self, step: &mut Vector, progress: &mut Progress) -> Result<usize> {
        // Rows with nothing on the diagonal, such as a pressure's, stay unscaled.
        let mut diagonal = self.jacobian.diagonal()?;
        diagonal.replace_zeros(1.0)?;
        self.by(Krylov::Gmres, &Jacobi::new(diagonal)?, step, progress)
    }

    pub(super) fn by_jacobi_cg(self, step: &mut Vector, progress: &mut Progress) -> Result<usize> {
        let jacobi = Jacobi::new(self.jacobian.diagonal()?)?;
        let cg = Cg::of(self.system(None)).jacobi(&jacobi);
        Ok(krylov::solve(&cg, self.residual, step, progress)?.iterations)
    }

    pub(super) fn by(
        &self,
        method: Krylov,
        inverse: &dyn LinearOperator,
        step: &mut Vector,
        progress: &mut Progress,
    ) -> Result<usize> {
        let system = self.system(Some(inverse));
        let done = match method {
            Krylov::Cg => krylov::solve(&Cg::of(system), self.residual, step, progress),
            Krylov::Minres => krylov::solve(&Minres::of(system), self.residual, step, progress),
            Krylov::Gmres => krylov::solve(&Gmres::of(system), self.residual, step, progress),
        };
        Ok(done?.iterations)
    }

    fn system<'s>(&'s self, preconditioner: Option<&'s dyn LinearOperator>) -> System<'s> {
        let Self { jacobian: operator, conditions, null_space, tolerance, .. } = *self;
        let options = Options { dirichlet: Some(conditions), null_space, tolerance, ..Options::new(MAX_ITERATIONS) };
        System { operator, preconditioner, options }
    }
}
