//! Newton's method, with a predictor for Dirichlet values and a backtracking line search.

mod iterate;
mod kept;
mod predictor;
mod search;
mod stage;
mod step;

use std::cell::RefCell;

pub use iterate::NewtonProgress;
use iterate::{Iterate, Problem};
use kept::Kept;
pub(crate) use stage::{AmongStages, Stage};
pub use step::NewtonStep;
use step::StepSolver;

use super::checks::{check_part, check_tolerance};
use super::dirichlet::Dirichlet;
use super::options::{Options, option_methods};
use crate::{Composite, Krylov, Multigrid, NewtonHistory, NullSpace, Preconditioner, Result, Vector};

/// Newton's method for `F(u) = 0`, where `F` is an operator and its Jacobian is derived from it.
///
/// `Ok` means that the residual meets the tolerance and the last step was small, or that the residual meets
/// the absolute tolerance, or that it has reached the floor that rounding sets. If the start lacks the
/// Dirichlet values, the first step carries them into the interior along the Jacobian.
///
/// The last residual is evaluated at the `u` that is returned, so `store` fields belong to it.
///
/// ```
/// use ceed_dsl::prelude::*;
///
/// #[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
/// fn cube_less_eight(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
///     *v = u * u * u - 8.0;
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// let (device, dofs) = (Device::cpu(), Restriction::from_offsets(1, 1, 1, Components::Blocked, &[0])?);
/// let mut u = Vector::from_slice(&device, &[1.0])?;
/// Newton::new(CubeLessEight { dofs }.build(&device)?).solve(&mut u)?;
/// assert!((u.sum()? - 2.0).abs() < 1e-9);
/// # Ok(())
/// # }
/// ```
#[must_use = "nothing is solved until `solve` is called"]
pub struct Newton<'a> {
    residual: Composite,
    step_solver: Box<StepSolver<'a>>,
    step_tolerance: Option<f64>,
    options: Options<'a>,
}

option_methods!(Newton, relative to "the first residual");

impl<'a> Newton<'a> {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, with Jacobi-preconditioned
    /// GMRES, a tolerance of 1e-10 and at most 50 steps.
    pub fn new(residual: impl Into<Composite>) -> Self {
        Self {
            residual: residual.into(),
            step_solver: Box::new(|system, step, progress| system.by_jacobi_gmres(step, progress)),
            step_tolerance: None,
            options: Options::new(50),
        }
    }

    /// Solves the steps by Jacobi-preconditioned CG, for Jacobians that are symmetric and positive definite.
    pub fn symmetric(self) -> Self {
        Self { step_solver: Box::new(|system, step, progress| system.by_jacobi_cg(step, progress)), ..self }
    }

    /// Like [`symmetric`](Self::symmetric), with a [`Multigrid`] in place of Jacobi, which is
    /// [refreshed](Self::preconditioner) for each Jacobian.
    pub fn multigrid(self) -> Self {
        self.preconditioner(Krylov::Cg, |jacobian, conditions| Multigrid::new(jacobian, conditions))
    }

    /// Solves the steps by an [`Lu`](crate::Lu) factorisation of each Jacobian, with one symbolic factorisation. It is
    /// for small problems on one rank, and needs the feature `faer`.
    #[cfg(feature = "faer")]
    pub fn direct(self) -> Self {
        self.preconditioner(Krylov::Gmres, |jacobian, conditions| crate::Lu::new(jacobian, conditions))
    }

    /// Solves the steps by `method`, with the preconditioner that `make` builds from the first Jacobian and the steps'
    /// conditions. It is [refreshed](Preconditioner::refresh) for each later Jacobian, in later solves too.
    ///
    /// It is made anew if other unknowns are fixed, or if a linear solve with a refreshed one fails.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// # use ceed_dsl::{Ilu, Krylov};
    /// # fn solve(navier_stokes: &Composite, walls: &Dirichlet, state: &mut Vector) -> ceed_dsl::Result<()> {
    /// Newton::new(navier_stokes)
    ///     .dirichlet(walls)
    ///     .preconditioner(Krylov::Gmres, |jacobian, conditions| Ilu::multigrid(jacobian, conditions))
    ///     .solve(state)?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn preconditioner<P: Preconditioner + 'a>(
        self,
        method: Krylov,
        make: impl Fn(&Composite, &Dirichlet) -> Result<P> + 'a,
    ) -> Self {
        self.keeping(Kept::new(method, Box::new(move |jacobian, conditions| Ok(Box::new(make(jacobian, conditions)?)))))
    }

    fn keeping(self, kept: Kept<'a>) -> Self {
        Self { step_solver: Box::new(move |system, step, progress| kept.solve(&system, step, progress)), ..self }
    }

    /// Solves the steps by `method` with a preconditioner that you keep, as over load steps or time steps. It is
    /// refreshed for each Jacobian, so make it from one of them, with conditions that fix the same unknowns.
    pub fn refreshing(self, method: Krylov, inverse: &'a mut dyn Preconditioner) -> Self {
        let inverse = RefCell::new(inverse);
        let step_solver: Box<StepSolver> = Box::new(move |system, step, progress| {
            let mut inverse = inverse.borrow_mut();
            if !system.keeps_preconditioner {
                inverse.refresh(system.jacobian)?;
            }
            system.by(method, &**inverse, step, progress)
        });
        Self { step_solver, ..self }
    }

    /// Solves the steps by `solver(system, step)`, which is given a `step` of zeros and returns its
    /// number of iterations. After a [`SolverError`](crate::SolverError) from it, the search may go back and try a
    /// shorter step; any other error ends the solve.
    pub fn step_solver(mut self, solver: impl Fn(NewtonStep<'_>, &mut Vector) -> Result<usize> + 'a) -> Self {
        self.step_solver = Box::new(move |system, step, _| solver(system, step));
        self
    }

    /// Solves every step to this relative residual. By default a step is solved only as far as
    /// quadratic convergence needs.
    ///
    /// What a loose solve leaves behind depends on rounding, and is the next step's right-hand side.
    /// So a tight one gives steadier iteration counts, and may save a step. A step that only confirms a
    /// residual that meets the tolerance is always solved loosely.
    pub fn step_tolerance(mut self, tolerance: f64) -> Self {
        self.step_tolerance = Some(tolerance);
        self
    }

    /// Solves from `u`. After [`SolverError::Newton`](crate::SolverError::Newton), `u` and the stores hold
    /// the best iterate.
    pub fn solve(&self, u: &mut Vector) -> Result<NewtonHistory> {
        self.run(None, u, &|_| ())
    }

    /// Like [`solve`](Self::solve), and calls `progress` before each linear solve and after each of its iterations.
    pub fn solve_with_progress(&self, u: &mut Vector, progress: impl FnMut(NewtonProgress)) -> Result<NewtonHistory> {
        let progress = RefCell::new(progress);
        self.run(None, u, &|state| progress.borrow_mut()(state))
    }

    fn run(&self, stage: Option<Stage>, u: &mut Vector, progress: &dyn Fn(NewtonProgress)) -> Result<NewtonHistory> {
        let (residual, conditions) =
            stage.map_or((&self.residual, self.options.dirichlet), |stage| (stage.residual, stage.conditions));
        self.options.check()?;
        self.step_tolerance.map_or(Ok(()), check_tolerance)?;
        check_part(residual, "the solution", u.device(), u.len())?;
        check_part(residual, "the operator's output", u.device(), residual.output_len())?;
        // With empty conditions in place of none, all ranks make the same collective calls.
        let conditions = conditions.cloned().map_or_else(|| Dirichlet::zero(u.device(), u.len(), &[]), Ok)?;
        conditions.check(residual)?;
        let null_space = self.options.null_space;
        null_space.map_or(Ok(()), |null_space| null_space.check(residual, Some(&conditions)))?;
        let problem = Problem {
            null_space: null_space.map(NullSpace::unchecked),
            residual,
            stage,
            step_conditions: conditions.homogeneous()?,
            conditions,
            step_solver: &*self.step_solver,
            progress,
            step_tolerance: self.step_tolerance,
            options: self.options,
            stores_are_stale: false.into(),
        };
        let mut iterate = Iterate::new(&problem, u)?;
        let start = predictor::impose(&mut iterate)?;
        let history = search::solve(iterate, start)?;
        if let (Some(null_space), &[first, .., last] | &[first @ last]) = (null_space, &history.residuals[..]) {
            let accepted = self.options.absolute_tolerance.max(self.options.tolerance * first).max(last);
            let (mut left, jacobian) = (residual.applied_to(u)?, residual.linearize(u)?);
            stage.map_or(Ok(()), |stage| left.axpy(-1.0, stage.load))?;
            null_space.check_balance(left, [accepted, first], &jacobian, Some(&problem.conditions))?;
        }
        Ok(history)
    }
}
