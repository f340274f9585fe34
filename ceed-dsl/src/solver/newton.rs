//! Newton's method, with a backtracking line search.

use super::free::Free;
use super::{Cg, Dirichlet, Gmres, Jacobi, Multigrid, check_tolerance};
use crate::{Composite, Error, NewtonHistory, Result, SolverError, Vector};

type StepSolver<'a> = dyn Fn(NewtonStep<'_>, &mut Vector) -> Result<usize> + 'a;

/// The linear system of one step, `jacobian step = residual`, for a [step solver](Newton::step_solver).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewtonStep<'a> {
    /// At the current iterate.
    pub jacobian: &'a Composite,
    /// Zero wherever the solution is fixed.
    pub conditions: &'a Dirichlet,
    /// At the current iterate, and zero wherever that is fixed.
    pub residual: &'a Vector,
    /// The relative residual at which to stop.
    pub tolerance: f64,
}

impl NewtonStep<'_> {
    fn by_gmres(self, step: &mut Vector) -> Result<usize> {
        // Rows with nothing on the diagonal, such as a pressure's, stay unscaled.
        let mut diagonal = self.jacobian.diagonal()?;
        diagonal.replace_zeros(1.0)?;
        let jacobi = Jacobi::new(diagonal)?;
        let gmres = Gmres::new(self.jacobian).dirichlet(self.conditions).tolerance(self.tolerance);
        Ok(gmres.preconditioner(&jacobi).solve(self.residual, step)?.iterations)
    }

    fn cg(&self) -> Cg<'_> {
        Cg::new(self.jacobian).dirichlet(self.conditions).tolerance(self.tolerance)
    }
}

/// Newton's method for `F(u) = 0`, where `F` is an operator and its Jacobian is derived from it.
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
    dirichlet: Option<&'a Dirichlet>,
    step_solver: Box<StepSolver<'a>>,
    step_tolerance: Option<f64>,
    tolerance: f64,
    absolute_tolerance: f64,
    max_iterations: usize,
}

/// The share of the decrease that a step promises which it must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_HALVINGS: i32 = 20;
/// A whole step that bends a slender body stretches it too, and the residual rises until the next
/// steps undo that. Cutting each step short would crawl.
const MAX_UPHILL_STEPS: usize = 5;

super::debug_by_stopping_rule!(Newton);

impl<'a> Newton<'a> {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, with Jacobi-preconditioned
    /// GMRES, a tolerance of 1e-10 and at most 50 steps.
    pub fn new(residual: impl Into<Composite>) -> Self {
        Self {
            residual: residual.into(),
            dirichlet: None,
            step_solver: Box::new(|system, step| system.by_gmres(step)),
            step_tolerance: None,
            tolerance: 1e-10,
            absolute_tolerance: 0.0,
            max_iterations: 50,
        }
    }

    /// Solves the steps by Jacobi-preconditioned CG, for Jacobians that are symmetric and positive definite.
    pub fn symmetric(self) -> Self {
        self.step_solver(|system, step| {
            let jacobi = Jacobi::new(system.jacobian.diagonal()?)?;
            Ok(system.cg().jacobi(&jacobi).solve(system.residual, step)?.iterations)
        })
    }

    /// Like [`symmetric`](Self::symmetric), with a [`Multigrid`] of each Jacobian in place of Jacobi.
    pub fn multigrid(self) -> Self {
        self.step_solver(|system, step| {
            let multigrid = Multigrid::new(system.jacobian, system.conditions)?;
            let cg = system.cg().preconditioner(&multigrid);
            Ok(cg.solve(system.residual, step)?.iterations)
        })
    }

    /// Solves the steps by `solver(system, step)`, which is given a `step` of zeros and returns its
    /// number of iterations. After a [`SolverError`] from it, the search may go back and try a
    /// shorter step; any other error ends the solve.
    pub fn step_solver(mut self, solver: impl Fn(NewtonStep<'_>, &mut Vector) -> Result<usize> + 'a) -> Self {
        self.step_solver = Box::new(solver);
        self
    }

    /// Solves every step to this relative residual. By default a step is solved only as far as
    /// quadratic convergence needs.
    ///
    /// What a loose solve leaves behind depends on rounding, and is the next step's right-hand side.
    /// So a tight one gives steadier iteration counts, and may save a step.
    pub fn step_tolerance(mut self, tolerance: f64) -> Self {
        self.step_tolerance = Some(tolerance);
        self
    }

    /// Holds some unknowns at given values, and drops their equations.
    pub fn dirichlet(mut self, conditions: &'a Dirichlet) -> Self {
        self.dirichlet = Some(conditions);
        self
    }

    /// Stops once the residual is this share of the first one.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Also stops once the residual is this small, as a start near the solution needs.
    pub fn absolute_tolerance(mut self, tolerance: f64) -> Self {
        self.absolute_tolerance = tolerance;
        self
    }

    /// The number of steps after which to fail.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.max_iterations = max_iterations;
        self
    }

    /// Solves from `u`. After [`SolverError::Newton`], `u` and the stores hold the best iterate.
    pub fn solve(&self, u: &mut Vector) -> Result<NewtonHistory> {
        check_tolerance(self.tolerance)?;
        check_tolerance(self.absolute_tolerance)?;
        self.step_tolerance.map_or(Ok(()), check_tolerance)?;
        super::check_part(&self.residual, "the solution", u.device(), u.len())?;
        super::check_part(&self.residual, "the operator's output", u.device(), self.residual.output_len())?;
        let unchanged = match self.dirichlet {
            Some(conditions) => {
                conditions.check(&self.residual)?;
                conditions.impose(u)?;
                conditions.homogeneous()?
            }
            None => Dirichlet::zero(u.device(), u.len(), &[])?,
        };
        let f = Vector::zeros(u.device(), u.len())?;
        Iteration { newton: self, unchanged, u, f, norm: f64::NAN, history: NewtonHistory::default() }.run()
    }
}

/// A solve under way. `f` and `norm` are the residual at `u`.
struct Iteration<'a> {
    newton: &'a Newton<'a>,
    /// The Dirichlet conditions of a step.
    unchanged: Dirichlet,
    u: &'a mut Vector,
    f: Vector,
    norm: f64,
    history: NewtonHistory,
}

/// The best iterate so far, and the step that leads on from it.
struct Anchor {
    u: Vector,
    norm: f64,
    step: Vector,
    steps_since: usize,
}

impl Iteration<'_> {
    fn run(mut self) -> Result<NewtonHistory> {
        self.evaluate()?;
        let first = self.norm;
        let goal = self.newton.absolute_tolerance.max(self.newton.tolerance * first);
        let mut anchor: Option<Anchor> = None;
        self.history.residuals.push(first);
        let cause = loop {
            if !first.is_finite() {
                break "the first residual holds NaN or an infinity".to_owned();
            } else if self.norm <= goal {
                return Ok(self.history);
            } else if self.history.step_lengths.len() == self.newton.max_iterations {
                break "the steps ran out".to_owned();
            }
            // Solving to the share of the residual that is left keeps the convergence quadratic.
            let adaptive = (self.norm / first).min(1e-4).max(0.1 * goal / self.norm).max(1e-12);
            let system = NewtonStep {
                jacobian: &self.newton.residual.linearize(self.u)?,
                conditions: &self.unchanged,
                residual: &self.f,
                tolerance: self.newton.step_tolerance.unwrap_or(adaptive),
            };
            let mut step = Vector::zeros(self.u.device(), self.u.len())?;
            let solved = (self.newton.step_solver)(system, &mut step);
            let iterations = match solved {
                Ok(iterations) => Some(iterations),
                Err(Error::Solver(_)) if anchor.is_some() => None,
                Err(Error::Solver(error)) => break format!("the linear solve failed: {error}"),
                Err(error) => return Err(error),
            };
            let best = match &mut anchor {
                Some(best) => best,
                None => {
                    // A clone would keep a `u` in the application's memory from being written.
                    let mut u = Vector::zeros(self.u.device(), self.u.len())?;
                    u.copy_from(self.u)?;
                    anchor.insert(Anchor { u, norm: self.norm, step: step.clone(), steps_since: 0 })
                }
            };
            let Some(length) = self.advance(best, iterations.map(|_| &step))? else {
                break "no share of the step lowers the residual".to_owned();
            };
            anchor.take_if(|best| best.is_beaten_by(self.norm, length));
            self.history.residuals.push(self.norm);
            self.history.step_lengths.push(length);
            self.history.linear_iterations.push(iterations.unwrap_or(0));
        };
        if let Some(best) = anchor {
            self.u.copy_from(&best.u)?;
            self.evaluate()?;
        }
        Err(SolverError::Newton { cause, history: self.history }.into())
    }

    /// Takes the whole `step` if that is or may yet prove a gain, and otherwise goes back to `best`
    /// and halves its step. Returns the share that was taken.
    fn advance(&mut self, best: &mut Anchor, step: Option<&Vector>) -> Result<Option<f64>> {
        if let Some(step) = step {
            self.u.axpy(-1.0, step)?;
            self.evaluate()?;
            best.steps_since += 1;
            if best.is_beaten_by(self.norm, 1.0) || (self.norm.is_finite() && best.steps_since <= MAX_UPHILL_STEPS) {
                return Ok(Some(1.0));
            }
        }
        for length in (1..=MAX_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
            self.u.copy_from(&best.u)?;
            self.u.axpy(-length, &best.step)?;
            self.evaluate()?;
            if best.is_beaten_by(self.norm, length) {
                return Ok(Some(length));
            }
        }
        Ok(None)
    }

    fn evaluate(&mut self) -> Result<()> {
        let free = Free::new(&self.newton.residual, None);
        free.update_ghosts(self.u)?;
        self.newton.residual.apply(self.u, &mut self.f)?;
        self.unchanged.clear(&mut self.f)?;
        self.norm = free.norm(&self.f)?;
        Ok(())
    }
}

impl Anchor {
    /// NaN, as from an inverted element, beats nothing.
    fn is_beaten_by(&self, norm: f64, length: f64) -> bool {
        norm <= (1.0 - SUFFICIENT_DECREASE * length) * self.norm
    }
}
